"""`volcast report` and the walk-forward page, as files that Chromium opens with no network."""

import pandas as pd
import plotly.graph_objects as go
import pytest
from playwright.sync_api import expect

from tests.forecast.bars import bars, forecaster
from tests.release.samples import RELEASE
from tests.report.browsing import traces, visiting
from volcast.cli import main
from volcast.data import to_asset
from volcast.report.walkforward import diagnostics, walkforward_page
from volcast.studies.walkforward.market import Market
from volcast.studies.walkforward.options import Options
from volcast.studies.walkforward.run import run_task
from volcast.studies.walkforward.tasks import TASKS

MARKUP = "</script><b id=bold>A&B"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    monkeypatch.chdir(tmp_path)
    bars().to_csv("abc.csv")
    (tmp_path / "empty.csv").write_text("Date,Open,High,Low,Close,Volume\n")
    return tmp_path


def report(*arguments):
    return main(["report", "--release", str(RELEASE), *arguments])


def test_the_samples_report_draws_every_figure_offline_and_answers_the_mouse(browser, folder):
    assert report("--sample", "--model", "pooled") == 0
    with visiting(browser, (folder / "report.html").as_uri()) as page:
        expect(page.locator(".vc-figure .cartesianlayer")).to_have_count(6)
        expect(page.locator(".vc-banner").first).to_contain_text("In-sample")
        history = page.get_by_role("img", name="Forecast against outcome")
        history.hover()
        expect(history.locator(".hoverlayer")).to_contain_text("pooled, median")
        history.locator(".legend .traces", has_text="Range HAR").click()
        page.wait_for_function(
            "place => place.data.every(trace => trace.visible !== 'legendonly')", arg=history.element_handle()
        )
        page.set_viewport_size({"width": 400, "height": 800})
        page.wait_for_function("() => document.documentElement.scrollWidth <= 400")


def test_a_watchlist_shows_each_asset_on_a_click_and_keeps_names_as_text(browser, folder, capsys):
    pd.concat([bars(seed=2).assign(Ticker=MARKUP), bars(seed=3).assign(Ticker="Z")]).to_csv("two.csv")
    assert report("abc.csv", "two.csv", "empty.csv", "-o", "list.html") == 3
    message = capsys.readouterr().err.strip().removeprefix("Error: EMPTY: ")

    with visiting(browser, (folder / "list.html").as_uri()) as page:
        shown, links = page.locator("article:visible"), page.locator("nav a")
        expect(shown.locator("h1")).to_have_text("ABC")
        links.filter(has_text="A&B").click()
        expect(shown.locator("h1")).to_have_text(MARKUP, ignore_case=True)
        assert page.locator("b[id]").count() == 0
        dates, medians = traces(shown.locator(".vc-figure").first)[f"{forecaster().entry.name}, median"]
        assert medians[-1] == pytest.approx(
            forecaster().predict(bars(seed=2), as_of=dates[-1]).median, rel=1e-4
        )
        links.last.click()
        expect(shown.locator(".vc-banner span")).to_have_text(message)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["empty.csv"], "empty.csv"),
        (["empty.csv", "missing.csv"], "missing.csv"),
        (["abc.csv", "-o", "abc.csv"], "should end in .html"),
        (["abc.csv", "--horizon", "7"], "no 7-day horizon"),
        (["abc.csv", "--model", "pooled-vix"], "--vix FILE"),
        (["abc.csv", "-o", "abc.csv/report.html"], "Cannot write"),
        ([f"{number}.csv" for number in range(501)], "at most 500 assets"),
    ],
)
def test_a_refusal_names_its_cause_and_replaces_nothing(arguments, cause, folder, capsys):
    (folder / "report.html").write_text("earlier")
    before = {path: path.read_bytes() for path in folder.iterdir()}

    assert report(*arguments) == 1
    printed = capsys.readouterr()
    assert printed.out == ""
    assert cause in printed.err
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_the_same_bars_give_the_same_file(folder):
    assert report("abc.csv", "-o", "one.html") == report("abc.csv", "-o", "two.html") == 0
    assert (folder / "one.html").read_bytes() == (folder / "two.html").read_bytes()


def test_the_walkforward_page_draws_every_diagnostic(browser, folder):
    options = Options(model="transformer", window=400, step=150, epochs=2)
    result = run_task(TASKS["vol"], Market(to_asset(bars(700), MARKUP)), options)
    (folder / "lab.html").write_text(walkforward_page(result), encoding="utf-8")
    for row in diagnostics(result).rows:
        for panel in row:
            go.Figure(panel.figure)

    with visiting(browser, (folder / "lab.html").as_uri()) as page:
        expect(page.locator(".vc-figure .cartesianlayer")).to_have_count(5)
        expect(page.locator("h1")).to_have_text(MARKUP)
        expect(page.locator(".vc-banner span")).to_have_text(result.verdict.summary)
        expect(page.get_by_role("img", name="Mean attention").locator(".hm image")).to_have_count(1)
        _, by_fold = traces(page.get_by_role("img", name="QLIKE by fold"))["Range HAR"]
        _, curve = traces(page.get_by_role("img", name="Training and validation loss"))["Validation"]
    assert by_fold == pytest.approx([fold.losses["har"] for fold in result.folds], rel=1e-4)
    assert curve == pytest.approx(result.folds[-1].validation_loss, rel=1e-4)
