"""`volcast dashboard` as a real process, driven through Chromium."""

import os
import socket
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.forecast.bars import bars, forecaster, vix, with_split
from tests.release.samples import RELEASE
from tests.report.browsing import traces, visiting
from volcast import data
from volcast.cli import main
from volcast.data import to_asset
from volcast.errors import VolcastError
from volcast.report.dashboard.inputs import Bars


@pytest.fixture(scope="module")
def address(browser):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [
        sys.executable,
        "-m",
        "volcast",
        "dashboard",
        "--release",
        RELEASE,
        "--port",
        str(port),
        "--no-browser",
    ]
    # A user's own Streamlit settings must not switch the statistics back on.
    settings = {
        "LOKY_MAX_CPU_COUNT": "1",
        "PYTHONUNBUFFERED": "1",
        "STREAMLIT_BROWSER_GATHER_USAGE_STATS": "true",
    }
    with subprocess.Popen(command, env=os.environ | settings, stdout=subprocess.PIPE, text=True) as server:
        try:
            line = next(line for line in server.stdout if "URL" in line)
            assert line.split() == ["URL:", f"http://127.0.0.1:{port}"]
            yield f"http://127.0.0.1:{port}"
        finally:
            server.terminate()
            try:
                server.communicate(timeout=60)
            finally:
                server.kill()


@pytest.fixture
def page(browser, address, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with visiting(browser, address) as page:
        page.get_by_text("Start the run").wait_for(state="attached")
        yield page
        assert page.get_by_test_id("stException").count() == 0


def upload(page, path, place=0):
    uploader = page.get_by_test_id("stSidebar").get_by_test_id("stFileUploader").nth(place)
    uploader.locator("input[type=file]").set_input_files(path)


def choose(page, label, option):
    page.get_by_role("combobox", name=label).click()
    page.get_by_role("option", name=option, exact=True).click()


def first_banner(page):
    return page.locator(".vc-banner span").first


def headline(page):
    return page.locator(".vc-tile b").first


def test_it_opens_on_the_sample_with_the_reports_figures_and_the_evidence(page, browser, tmp_path):
    assert main(["report", "--sample", "--release", str(RELEASE)]) == 0
    with visiting(browser, (tmp_path / "report.html").as_uri()) as report:
        expected = [traces(figure) for figure in report.locator(".vc-figure").all()]
    figures = page.locator(".js-plotly-plot")
    expect(figures).to_have_count(len(expected))
    assert [traces(figure) for figure in figures.all()] == expected

    with page.expect_download() as download:
        page.get_by_role("button", name="Download this page").click()
    assert download.value.path().read_bytes() == (tmp_path / "report.html").read_bytes()
    page.get_by_role("tab", name="evidence").click()
    expect(page.get_by_role("heading", name="Holdout evidence")).to_be_visible()
    expect(page.get_by_alt_text("Forecasts and outcomes over the holdout")).to_be_visible()


def test_uploads_are_forecast_or_refused_as_on_the_command_line(page, tmp_path, capsys):
    (tmp_path / "*bad*.csv").write_text("<b>not</b>,prices\n1,2\n")
    assert main(["predict", "*bad*.csv", "--release", str(RELEASE)]) == 1
    page.get_by_text("Upload a file").click()
    upload(page, "*bad*.csv")
    expect(first_banner(page)).to_have_text(capsys.readouterr().err.removeprefix("Error: "))

    unadjusted = with_split(bars(), 390)
    unadjusted["Volume"] = unadjusted["Volume"] / np.where(np.arange(400) < 390, 4, 1)
    pd.concat([bars(seed=2).assign(Ticker="ONE"), unadjusted.assign(Ticker="TWO")]).to_csv("two.csv")
    upload(page, "two.csv")
    expect(page.locator(".vc-top h1")).to_have_text("ONE")
    expect(headline(page)).to_have_text(f"{forecaster().predict(bars(seed=2)).median:.1%}")
    choose(page, "Asset", "TWO")
    expect(first_banner(page)).to_contain_text("--split")
    page.get_by_text("Reading options").click()
    page.get_by_role("textbox", name="Splits").fill(f"{bars().index[390]:%Y-%m-%d}=4")
    page.keyboard.press("Enter")
    expect(headline(page)).to_have_text(f"{forecaster().predict(bars()).median:.1%}")

    choose(page, "Model", "pooled-vix")
    expect(first_banner(page)).to_contain_text("reads VIX")
    vix().to_csv("vix.csv")
    upload(page, "vix.csv", place=1)
    expect(page.locator(".vc-top p")).to_contain_text("pooled-vix")
    page.get_by_test_id("stSidebar").get_by_text("21", exact=True).click()
    expect(page.locator(".vc-tile span").first).to_have_text("Volatility, next 21 days")
    expect(headline(page)).to_have_text(
        f"{forecaster('pooled-vix').predict(bars(), vix=vix()).horizons[21]['median']:.1%}"
    )


def test_the_lab_starts_a_run_on_the_chosen_bars(page):
    page.get_by_role("tab", name="lab").click()
    page.get_by_text("The sidebar's bars").click()
    choose(page, "Task", "Direction")
    page.get_by_role("spinbutton", name="Most epochs").fill("1")
    page.get_by_role("spinbutton", name="Bars between refits").fill("5000")
    page.get_by_text("Start the run").click()

    lab = page.get_by_role("tabpanel", name="lab")
    expect(lab.locator(".vc-top")).to_contain_text("task direction")
    expect(lab.locator(".vc-top h1")).to_have_text("^GSPC")
    expect(lab.locator(".js-plotly-plot")).to_have_count(4)


def test_a_ticker_is_downloaded_and_a_failure_is_not_remembered(monkeypatch):
    answers = [VolcastError("Yahoo did not answer."), to_asset(bars(), "XYZ")]

    def download(ticker, options):
        if isinstance(answer := answers.pop(0), VolcastError):
            raise answer
        return answer

    monkeypatch.setattr(data, "download_asset", download)
    with pytest.raises(VolcastError, match="did not answer"):
        Bars(ticker="XYZ").read()
    assert Bars(ticker="XYZ").read().ticker == Bars(ticker="XYZ").read().ticker == "XYZ"


def test_a_taken_port_and_a_wrong_release_are_refused_in_the_terminal(tmp_path, capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert main(["dashboard", "--release", str(RELEASE), "--port", str(taken.getsockname()[1])]) == 1
    assert "Choose another with --port" in capsys.readouterr().err
    assert main(["dashboard", "--release", str(tmp_path)]) == 1
    assert "is not a volcast release" in capsys.readouterr().err
