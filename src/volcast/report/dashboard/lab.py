"""The dashboard's tab that starts a walk-forward run and shows its diagnostics."""

from typing import Any

import streamlit as st

from volcast.errors import VolcastError
from volcast.forecast.refusals import vix_closes
from volcast.report.dashboard.display import show_page, showing_errors
from volcast.report.dashboard.inputs import Bars, Upload, ask_upload
from volcast.report.walkforward import diagnostics
from volcast.studies.walkforward.learners import LEARNERS
from volcast.studies.walkforward.market import Market
from volcast.studies.walkforward.options import EXTRA_INPUTS, LIMITS, MODES, Options, Source
from volcast.studies.walkforward.result import WalkforwardResult
from volcast.studies.walkforward.run import run_task, walk_forward
from volcast.studies.walkforward.tasks import TASKS

# The fx task takes minute bars, which the sidebar does not read.
_TASK_LABELS = {"vol": "Volatility", "direction": "Direction"}
_NUMBERS = {
    "lookback": "Lookback",
    "horizon": "Horizon",
    "step": "Bars between refits",
    "epochs": "Most epochs",
    "regimes": "Regime specialists",
    "seed": "Seed",
}
_COMPANIONS = {"vix": "VIX closes", "slope": "Yield-curve slope"}
_SIMULATION, _CHOSEN = "GARCH simulation", "The sidebar's bars"
_RESULT = "walkforward page"


def _ask_options() -> dict[str, Any]:
    task, model, mode, inputs = st.columns(4)
    chosen = {
        "task": task.selectbox("Task", list(_TASK_LABELS), format_func=_TASK_LABELS.__getitem__),
        "model": model.selectbox(
            "Architecture", list(LEARNERS), format_func=lambda name: LEARNERS[name].label
        ),
        "mode": mode.selectbox("Training window", MODES),
        "inputs": tuple(inputs.multiselect("Further inputs", EXTRA_INPUTS, placeholder="None")),
    }
    for column, (name, label) in zip(st.columns(len(_NUMBERS)), _NUMBERS.items(), strict=True):
        default = getattr(Options, name)
        placeholder = "None" if name == "regimes" else "Default"
        chosen[name] = column.number_input(label, *LIMITS[name], value=default, placeholder=placeholder)
    return {name: value for name, value in chosen.items() if value is not None}


def _run(bars: Bars | None, options: Options, uploads: dict[str, Upload | None]) -> WalkforwardResult:
    if bars is None:
        raise VolcastError("There are no bars yet. Choose some in the sidebar, or run on the simulation.")
    companions = {}
    for name, upload in uploads.items():
        if name in options.inputs:
            if upload is None:
                raise VolcastError(
                    f"The input {name} needs its file. Upload it above, or leave the input out."
                )
            companions[name] = vix_closes(upload.series()) if name == "vix" else upload.series()
    market = Market(bars.read(), companions.get("vix"), companions.get("slope"))
    return run_task(TASKS[options.task], market, options)


def show_lab(bars: Bars | None) -> None:
    st.markdown(
        "Is a network any better than the textbook forecast on this series? Refit one as time passes, and "
        "see."
    )
    with st.form("lab"):
        series = st.radio("Series", [_SIMULATION, _CHOSEN], horizontal=True)
        chosen = _ask_options()
        with st.expander("Files for the further inputs (the simulation has its own)"):
            uploads = {name: ask_upload(label, f"lab {name}") for name, label in _COMPANIONS.items()}
        started = st.form_submit_button("Start the run", type="primary")
    if started:
        st.session_state.pop(_RESULT, None)
        with (
            showing_errors(),
            st.spinner("Fitting. Finished fits are kept, should the run be interrupted.", show_time=True),
        ):
            options = Options(**chosen)
            result = (
                walk_forward(Source(), options) if series == _SIMULATION else _run(bars, options, uploads)
            )
            st.session_state[_RESULT] = diagnostics(result)
    if _RESULT in st.session_state:
        show_page(st.session_state[_RESULT], "walkforward")
