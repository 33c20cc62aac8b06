"""The dashboard's sidebar and tabs."""

import streamlit as st

from volcast.backtest.run import Settings
from volcast.forecast import HEADLINE_HORIZON, Forecaster, load
from volcast.forecast.refusals import checked_vix
from volcast.forecast.sources import vix_for
from volcast.release import Release, open_release
from volcast.report.analysis import analyse
from volcast.report.asset import asset_page
from volcast.report.card.document import evidence_parts
from volcast.report.card.markdown import Part
from volcast.report.dashboard.display import (
    apply_styles,
    show_banner,
    show_page,
    show_parts,
    showing_errors,
)
from volcast.report.dashboard.inputs import CACHE_SECONDS, Bars, Upload, ask_bars, ask_upload
from volcast.report.dashboard.lab import show_lab
from volcast.report.page import Banner, Page


@st.cache_resource(show_spinner="Opening the release")
def _release(source: str | None) -> Release:
    """Opened once, so that a Hub release stays at one revision while the dashboard runs."""
    return open_release(source)


@st.cache_resource(show_spinner="Loading the model")
def _forecaster(source: str | None, model: str) -> Forecaster:
    return load(_release(source), model)


@st.cache_resource(show_spinner="Reading the evidence")
def _evidence(source: str | None) -> list[Part]:
    return evidence_parts(_release(source))


@st.cache_resource(max_entries=16, ttl=CACHE_SECONDS, show_spinner="Forecasting and backtesting")
def _page(source: str | None, model: str, bars: Bars, settings: Settings, vix: Upload | None) -> Page:
    forecaster, asset = _forecaster(source, model), bars.read()
    if vix is None:
        closes = vix_for(forecaster, None, [bars.upload.name] if bars.upload else None, bars.is_sample)
    else:
        closes = checked_vix(vix.series(), forecaster.entry)
    return asset_page(analyse(forecaster, asset, settings, closes, is_sample=bars.is_sample))


def _show_forecast(source: str | None, bars: Bars | None) -> None:
    manifest, sidebar = _release(source).manifest, st.sidebar
    names = sorted(manifest.models, key=lambda name: name != manifest.default_model)
    model = sidebar.selectbox("Model", names)
    forecaster = _forecaster(source, model)
    horizons = forecaster.horizons
    horizon = sidebar.radio(
        "Horizon, in trading days", horizons, horizons.index(HEADLINE_HORIZON), horizontal=True
    )
    with sidebar:
        vix = ask_upload("VIX closes (`--vix`)", "vix") if forecaster.features.needs_vix else None
    in_sample = sidebar.checkbox(
        "Score in-sample dates too", help="As `--in-sample` does: dates up to the training cutoff."
    )
    if bars is None:
        show_banner(
            Banner("neutral", "Start here", "Give a file of daily prices, or a ticker, in the sidebar.")
        )
    else:
        show_page(_page(source, model, bars, Settings(horizon, in_sample=in_sample), vix), "report")


def show_dashboard(source: str | None) -> None:
    st.set_page_config("volcast", layout="wide")
    apply_styles()
    with st.sidebar:
        st.title("volcast", anchor=False)
        bars = ask_bars()
    forecast, evidence, lab = st.tabs(["Forecast", "The release's evidence", "Walk-forward lab"])
    with forecast, showing_errors():
        _show_forecast(source, bars)
    with evidence, showing_errors():
        show_parts(_evidence(source), _release(source))
    with lab:
        show_lab(bars)
