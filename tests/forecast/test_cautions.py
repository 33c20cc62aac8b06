"""Bars that still give a forecast, but a different one, never do so in silence."""

from dataclasses import replace

import pandas as pd
import pytest

from tests.forecast.bars import bars, forecaster, vix

BARS = bars()
DAYS = [str(day.date()) for day in BARS.index]


@pytest.mark.parametrize(
    ("frame", "caution"),
    [
        (BARS.drop(columns="Open"), "The last 60 bars have no open."),
        (BARS.assign(Volume=0), "The last 60 bars have no volume."),
        (BARS.assign(High=BARS.High[:-1], Low=BARS.Low[:-1]), f"The bar of {DAYS[-1]} has no range."),
        (BARS.drop(BARS.index[-4]).asfreq("B").ffill(), f"as the bar before ({DAYS[-4]})."),
        (BARS[::2], "The last 60 bars span 119 weekdays"),
        (BARS.drop(BARS.index[-10:-4]), f"The 6 weekdays after {DAYS[-11]} have no bar."),
    ],
    ids=["no open", "no volume", "no last range", "filled holiday", "every other day", "lost week"],
)
def test_what_the_latest_bars_lack_is_noted(frame, caution):
    (note,) = forecaster().predict(frame).notes
    assert caution in note


def test_holidays_and_old_defects_get_no_caution():
    assert forecaster().predict(BARS.drop(BARS.index[[-3, -4, -20, *range(100, 106)]])).notes == ()
    assert forecaster().predict(BARS.drop(BARS.index[-10:-4]), as_of=DAYS[-11]).notes == ()


def test_a_vix_file_that_covers_little_of_the_deciding_bars_is_noted():
    model = forecaster("pooled-vix")
    assert model.predict(BARS, vix=vix()).notes == ()
    coins = BARS.set_axis(pd.date_range(end=DAYS[-1], periods=len(BARS)))
    assert not any("VIX" in note for note in model.predict(coins, vix=vix()).notes)
    (note,) = model.predict(BARS, vix=vix()[-21:]).notes
    assert note.startswith(f"VIX has 20 closes for the 299 weekdays since {DAYS[-300]}")


@pytest.mark.parametrize(
    ("output", "sign"), [("rms_10", "an rms below its median,"), ("var95_21", "a VaR that falls")]
)
def test_outputs_that_contradict_each_other_are_noted(output, sign):
    model = forecaster()
    factors = [0.5 if name == output else 1 for name in model.entry.outputs]
    (note,) = replace(model, network=lambda inputs: model.network(inputs) * factors).predict(BARS).notes
    assert note.startswith(f"The model gives {sign}")
