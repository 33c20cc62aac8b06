"""Where a fitted Transformer looks."""

from collections.abc import Sequence

import numpy as np

from volcast.training.jobs import FitJob, FitResult

_BLOCK_ROWS = 256  # One shape, so one compilation.


def mean_attention(jobs: Sequence[FitJob], results: Sequence[FitResult]) -> np.ndarray:
    """(heads, lookback) The last bar's attention to each bar, oldest first, over each job's last inputs."""
    from volcast.training.fit import build

    # isort: split
    import keras

    from volcast.models.encoders import ATTENTION_LAYER

    model = build(jobs[0].network, jobs[0].shapes, jobs[0].seed)
    layer = model.get_layer(ATTENTION_LAYER)
    # Keras lets a layer have only one number of outputs, so a twin gives the scores.
    twin = keras.layers.MultiHeadAttention(layer.num_heads, layer.key_dim)
    probe = keras.Model(model.inputs[0], twin(*layer.input, return_attention_scores=True)[1])
    scores = []
    for job, result in zip(jobs, results, strict=True):
        model.set_weights(result.weights)
        twin.set_weights(layer.get_weights())
        (windows,) = job.predict[-1]
        for start in range(0, len(windows), _BLOCK_ROWS):
            block = windows[start : start + _BLOCK_ROWS]
            padded = np.resize(block, (_BLOCK_ROWS, *block.shape[1:]))
            scores.append(probe.predict_on_batch(padded)[: len(block), :, 0])
    return np.concatenate(scores).mean(axis=0, dtype=float)
