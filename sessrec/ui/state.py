"""What the server keeps between clicks and shares between visitors."""

import os
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import streamlit as st
import torch

from sessrec.data.arrays import Ints
from sessrec.errors import SessrecError
from sessrec.evaluation.scores import Scores
from sessrec.evaluation.walkthrough import Walkthrough, walk_through
from sessrec.experiments import demo, item_map, jobs
from sessrec.models.devices import choose_device
from sessrec.ui import LOOPBACK, text
from sessrec.ui.charts import datasets as charts
from sessrec.ui.queries import Walk
from sessrec.workspace.datasets import load_dataset
from sessrec.workspace.folders import DATASETS, RUNS, read_manifest
from sessrec.workspace.runs import Changes, Run, load_run, read_run_info
from sessrec.workspace.scores import scores_of, stored_scores

# The time of creation tells a run from a deleted one of the same name.
_BY_RUN: dict[Any, Any] = {Run: lambda run: run.info.created.isoformat()}


def device() -> torch.device:
    return choose_device(os.environ.get("SESSREC_DEVICE", "auto"))


def can_write() -> bool:
    """Visitors from other machines only look, unless the owner says otherwise."""
    return st.get_option("server.address") in LOOPBACK or "SESSREC_ALLOW_WRITES" in os.environ


@st.cache_resource(show_spinner=False)
def demo_job() -> str | SessrecError | None:
    """The id of the job that builds the demo, if this server had to start one."""
    try:
        return (
            None
            if demo.is_built()
            else jobs.start("Building the demo", "demo", device=device().type).id
        )
    except SessrecError as error:
        return error


def open_run(name: str) -> Run:
    return _load(name, read_run_info(name).created.isoformat())


@st.cache_resource(max_entries=6, show_spinner="Opening the run")
def _load(name: str, created: str) -> Run:
    return load_run(name, device())


def overview(dataset: str) -> tuple[dict[str, Any], dict[str, go.Figure]]:
    """A dataset's account, and its charts."""
    summary = read_manifest(DATASETS.existing(dataset), "dataset")
    return _overview(dataset, summary["hash"], str(summary["dropped"]), str(summary.get("reading")))


@st.cache_resource(max_entries=20, show_spinner="Opening the dataset")
def _overview(name: str, *identity: str) -> tuple[dict[str, Any], dict[str, go.Figure]]:
    dataset = load_dataset(name)
    figures = {
        "session-lengths": charts.session_lengths(dataset),
        "item-popularity": charts.item_popularity(dataset),
    }
    if dataset.timed:
        figures["clicks-over-time"] = charts.clicks_over_time(dataset)
    return dataset.summary(), figures


def is_simulated(run: str) -> bool:
    return bool(read_manifest(RUNS.existing(run) / "data", "dataset")["simulated"])


@st.cache_resource(max_entries=100, show_spinner=False)
def _shelf(created: str, settings: str) -> dict[str | None, Any]:
    """Filled by the caller, because a cached function would replay its progress bar."""
    return {}


def _results(run: str, changes: Changes) -> dict[str | None, Any]:
    info = read_run_info(run)
    return _shelf(info.created.isoformat(), info.config.for_scoring(changes).model_dump_json())


def scores(run: str, changes: Changes) -> Scores:
    results = _results(run, changes)
    if "scores" not in results:
        results["scores"] = stored_scores(read_run_info(run), changes) or _score(run, changes)
    found: Scores = results["scores"]
    return found


def _score(run: str, changes: Changes) -> Scores:
    label, shown = f"Scoring {text.markdown(run)} on its test sessions. This happens once.", 0
    place = st.progress(shown, label)

    def report(step: str, done: int, total: int) -> None:
        nonlocal shown
        if (percent := 100 * done // total) > shown:
            place.progress(shown := percent, label)

    try:
        return scores_of(open_run(run), [changes], report)[0]
    finally:
        place.empty()


def summary(run: str, changes: Changes, by: str | None = None) -> pd.DataFrame:
    results = _results(run, changes)
    if by not in results:
        results[by] = scores(run, changes).summary(by, pooled=True)
    found: pd.DataFrame = results[by]
    return found


@st.cache_resource(max_entries=200, show_spinner=False, hash_funcs={**_BY_RUN, Walk: repr})
def walkthrough(run: Run, walk: Walk, changes: Changes) -> Walkthrough:
    settings = run.config.for_scoring(changes)
    times = np.array(walk.times or [run.now(settings)] * len(walk.items))
    return walk_through(run.model(settings), run.dataset, walk.items, times, settings)


@st.cache_resource(max_entries=20, show_spinner="Laying out the items", hash_funcs=_BY_RUN)
def laid_out(run: Run, around: Ints) -> pd.DataFrame:
    return item_map.item_map(run, around)
