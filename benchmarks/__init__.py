"""Timings of volcast beside the stock way. Run `python -m benchmarks --help`."""
