"""The runs and datasets that the server keeps between clicks and shares between visitors."""

import gc
import os
from threading import Lock
from typing import Any
from weakref import WeakKeyDictionary, WeakValueDictionary

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import streamlit as st
import torch

from sessrec.data.arrays import Ints
from sessrec.data.times import DAY
from sessrec.evaluation.walkthrough import Walkthrough, walk_through
from sessrec.experiments import item_map
from sessrec.inference.ranking import MISS
from sessrec.modeling.devices import choose_device
from sessrec.ui.charts import datasets as charts
from sessrec.ui.queries import Walk
from sessrec.ui.what_if import WhatIf
from sessrec.workspace.datasets import load_dataset
from sessrec.workspace.folders import DATASETS, RUNS
from sessrec.workspace.manifests import read_manifest
from sessrec.workspace.run_info import Changes, read_run_info
from sessrec.workspace.runs import Run, load_run

RUNS_KEPT = 6

# The time of creation tells a run from a deleted one of the same name.
_BY_RUN: dict[Any, Any] = {Run: lambda run: run.info.created.isoformat()}
_BY_QUERY = {**_BY_RUN, Walk: repr, WhatIf: repr}
# A run that has left the cache lives on while a tab shows it, and must not be loaded again.
_open_runs: WeakValueDictionary[tuple[str, str], Run] = WeakValueDictionary()
_turns: WeakKeyDictionary[Run, Lock] = WeakKeyDictionary()
_opening = Lock()


def device() -> torch.device:
    return choose_device(os.environ.get("SESSREC_DEVICE", "auto"))


def open_run(name: str) -> Run:
    return _load(name, read_run_info(name).created.isoformat())


@st.cache_resource(max_entries=RUNS_KEPT, show_spinner="Opening the run")
def _load(name: str, created: str) -> Run:
    if run := _open_runs.get((name, created)):
        return run
    with _opening:
        gc.collect()  # Cycles keep runs that nobody uses, and this is when their room is needed.
        run = _open_runs[name, created] = load_run(name, device())
    return run


def turn(run: Run) -> Lock:
    """Hold it to ask the run: twenty questions in turn need the cores and the memory of one."""
    return _turns.setdefault(run, Lock())


def overview(dataset: str) -> tuple[dict[str, Any], dict[str, go.Figure]]:
    """A dataset's account, and its charts."""
    summary = DATASETS.manifest(dataset)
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


@st.cache_resource(max_entries=200, show_spinner=False, hash_funcs=_BY_QUERY)
def walkthrough(run: Run, walk: Walk, changes: Changes, days_later: float) -> Walkthrough:
    settings = run.config.for_scoring(changes)
    with turn(run):
        times = np.array(walk.times or [run.now(settings)] * len(walk.items)) + DAY * days_later
        return walk_through(run.model(settings), run.dataset, walk.items, times, settings)


@st.cache_resource(max_entries=200, show_spinner=False, hash_funcs=_BY_QUERY)
def ranks_one_by_one(run: Run, walk: Walk, what_if: WhatIf, steps: list[int]) -> Ints:
    """The next item's rank at these steps, under edits that a walkthrough cannot make."""
    ranks = []
    for step in steps:
        with turn(run):
            answer = what_if.answer(run, walk.items[:step], walk.time_at(step))
            ranks.append(answer.rank_of(walk.items[step]) or MISS)
    return np.array(ranks, np.int64)


@st.cache_resource(max_entries=50, show_spinner="Laying out the items", hash_funcs=_BY_RUN)
def laid_out(run: Run, clicks: Ints, intents: Ints) -> pd.DataFrame:
    around = np.union1d(clicks, intents)
    return item_map.item_map(run, around[(around >= 0) & (around < run.dataset.items.known)])
