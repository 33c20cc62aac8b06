import numpy as np
import pytest

from volcast.report.activations import activation_figure
from volcast.studies.activations import LearnedActivation


def line(layer, seed, slope):
    return LearnedActivation(layer, seed, slope, 0, (0, 1), (0,))


def test_each_layer_has_a_panel_with_its_seeds_over_the_starting_shape():
    learned = [
        line("forward_1", 0, 2),
        line("reverse_1", 0, 3),
        line("forward_1", 1, 4),
        line("reverse_1", 1, 5),
    ]
    panels = activation_figure(learned, line("forward_1", 0, 1)).axes
    slopes = [[np.polyfit(*curve.get_data(), 1)[0] for curve in panel.lines] for panel in panels]
    assert [panel.get_title() for panel in panels] == ["forward layer 1", "reverse layer 1"]
    assert np.array(slopes) == pytest.approx(np.array([[1, 2, 4], [1, 3, 5]]))
