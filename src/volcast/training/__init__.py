"""Protocols, splits, the one fit loop, selection and freezing."""
