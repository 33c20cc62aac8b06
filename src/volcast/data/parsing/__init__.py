"""From a file or a DataFrame to each ticker's dated rows, as written. No price is judged here."""
