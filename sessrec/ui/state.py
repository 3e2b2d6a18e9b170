"""What the server keeps between clicks and shares between visitors."""

import os
from collections.abc import Callable

import pandas as pd
import streamlit as st
import torch

from sessrec.experiments.demo import DemoBuild
from sessrec.models.devices import choose_device
from sessrec.progress import Progress
from sessrec.ui import text
from sessrec.workspace.runs import Run, load_run, read_run_info


def device() -> torch.device:
    return choose_device(os.environ.get("SESSREC_DEVICE", "auto"))


@st.cache_resource(show_spinner=False)
def demo_build() -> DemoBuild:
    return DemoBuild(device().type).start()


def open_run(name: str) -> Run:
    # The time of creation tells a run from a deleted one of the same name.
    return _load(name, read_run_info(name).created.isoformat())


@st.cache_resource(max_entries=6, show_spinner="Opening the run")
def _load(name: str, created: str) -> Run:
    return load_run(name, device())


@st.cache_resource(max_entries=1000, show_spinner=False)
def _results(name: str, created: str) -> dict[str, pd.DataFrame]:
    return {}


def measured(run: Run, measure: Callable[[Run, Progress], pd.DataFrame]) -> pd.DataFrame:
    """`measure(run)`, computed once for each run, behind a progress bar."""
    results = _results(run.name, run.info.created.isoformat())
    place = st.empty()
    if measure.__name__ not in results:
        label, shown = f"Scoring {text.markdown(run.name)} on its test sessions", 0
        place.progress(shown, label)

        def report(step: str, done: int, total: int) -> None:
            nonlocal shown
            if (percent := 100 * done // total) > shown:
                place.progress(shown := percent, label)

        results[measure.__name__] = measure(run, report)
        place.empty()
    return results[measure.__name__]
