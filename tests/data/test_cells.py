"""Single numbers and dates, against values worked out by hand."""

import numpy as np
import pytest

from volcast.data.parsing.dates import parse_days
from volcast.data.parsing.numbers import UNREADABLE, parse_numbers
from volcast.data.parsing.sheets import TEXT

NUMBERS = {
    ".": {
        "57,77,575": 5_777_575, " $273.36 ": 273.36, "-$3": -3, "−3": -3, "28.51M": 28_510_000,
        "1.2万": 12_000, "1.5E+03": 1500, "CHF 1'234.50": 1234.5, '="12.5"': 12.5,
        "９９７．３２": 997.32, ".5": 0.5, "1.5 bn": 1.5e9,
        "": np.nan, "null": np.nan, "-": np.nan, "0.82 Dividend": np.nan,
        "12,5": UNREADABLE, "5%": UNREADABLE, "1.2.3": UNREADABLE, "1e308": UNREADABLE, "#DIV/0!": UNREADABLE,
    },
    ",": {
        "6.845,50": 6845.5, "1 234,5 zł": 1234.5, "2,5 Mio.": 2_500_000, "12 kr": 12, "1.234": 1234,
        "12.5": UNREADABLE,
    },
}  # fmt: skip


@pytest.mark.parametrize("mark", NUMBERS)
def test_numbers_are_read_as_people_write_them(mark):
    for cell, value in NUMBERS[mark].items():
        np.testing.assert_equal(parse_numbers(np.array([cell], dtype=TEXT), mark), [value], cell)


@pytest.mark.parametrize(
    "cell",
    [
        *(
            "2024-03-15T23:30:00-08:00",
            "2024/3/15",
            "20240315",
            "20240315 000000",
            "2024年3月15日",
            "15032024",
        ),
        *("March 15th, 2024", "15MAR2024", "vendredi 15 mars 2024", "15 de marzo de 2024", "15. Mrz 24"),
        *("Fri Mar 15 00:00:00 EDT 2024", "Fri Mar 15 2024 09:30:00 GMT+0900 (Japan Standard Time)"),
        *("1710509400", "1710509400000", "1710509400000000000", "45366", "45366.75", "3/15/2024 4:00 PM"),
    ],
)
def test_a_date_is_the_one_written(cell):
    assert str(parse_days(np.array([cell], dtype=TEXT), None)[0]) == "2024-03-15"


def test_two_digit_years_reach_back_to_the_sixties():
    days = parse_days(np.array(["26-Jul-62", "26-Jul-00"], dtype=TEXT), None)
    assert days.astype(str).tolist() == ["1962-07-26", "2000-07-26"]
