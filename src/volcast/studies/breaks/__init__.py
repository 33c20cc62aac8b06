"""Structural breaks: series to learn from, the candidate detectors, and their comparison."""
