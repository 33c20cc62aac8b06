"""Protocols, splits, the one fit loop, selection and freezing."""

import volcast.models  # noqa: F401  (it picks the Keras backend, before any module here imports Keras)
