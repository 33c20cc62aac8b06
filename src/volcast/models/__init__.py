"""Keras architectures and losses. Importing this package picks the jax backend, unless one is set."""

import os

os.environ.setdefault("KERAS_BACKEND", "jax")
# With one thread per fit, the weights do not depend on the number of cores.
os.environ.setdefault("PJRT_NPROC", "1")
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")  # Else TensorFlow announces it on every import.
