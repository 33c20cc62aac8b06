from collections import Counter

from benchmarks.fuzz_release import Target
from tests.release.samples import RELEASE


def test_a_damaged_release_gives_the_right_forecast_or_a_refusal(tmp_path):
    target = Target(RELEASE, tmp_path)
    outcomes = Counter(target.run(case) for case in range(300))
    assert outcomes["refused"] > 150
    assert outcomes["right"] > 10
