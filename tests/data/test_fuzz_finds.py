"""What benchmarks/fuzz_reader.py has found, and a short seeded run of it."""

import numpy as np

from benchmarks.fuzz_reader import run_case
from tests.data.forms import Form, assert_same_bars, clean_bars, write
from volcast.data import read_bars, to_asset


def test_damaged_files_are_read_right_or_refused():
    assert {run_case(number) for number in range(60)} == {"read", "refused"}


def test_utf8_with_a_currency_sign_is_not_taken_for_a_code_page():
    form = Form(header="joined", separator=";", currency="{} €", suffixes=True, order=(4, 5, 0, 1, 3, 2))
    assert_same_bars(read_bars(write(clean_bars(), form)), clean_bars())


def test_a_range_without_a_low_is_widened_too():
    bars = clean_bars().assign(Low=np.nan)
    bars.loc["2021-12-27", "Close"] = close = bars.loc["2021-12-27", "High"] * 1.002
    assert to_asset(bars).bars.loc["2021-12-27", "High"] == close


def test_a_chinese_header_is_not_taken_for_cyrillic():
    form = Form("chinese", "european", "swiss", currency="${}", encoding="legacy", order=(0, 2, 3, 5, 1, 4))
    assert_same_bars(read_bars(write(clean_bars(), form)), clean_bars())
