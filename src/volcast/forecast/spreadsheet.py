"""Text that a spreadsheet will show, and never run as a formula."""

_FORMULA_STARTS = ("=", "+", "-", "@", "＝", "＋", "－", "＠")


def spreadsheet_text(text: str) -> str:
    """A CSV cell for text from a user's file: on one line, with a leading ' if it could be a formula."""
    plain = "".join(letter if letter.isprintable() else " " for letter in text)
    return f"'{plain}" if plain.lstrip().startswith(_FORMULA_STARTS) else plain
