"""The sizes past which input is refused."""

MAX_BYTES = 1_000_000_000  # After decompression.
MAX_ROWS = 30_000_000
MAX_COLUMNS = 100_000
TOO_LARGE = (
    "The data is larger than volcast reads: 1 GB unpacked, 30 million rows or 100,000 columns. "
    "Split it, or keep fewer columns."
)
