"""Runs' results on their test sessions, computed once for all visitors."""

from threading import Lock
from typing import Any

import pandas as pd
import streamlit as st

from sessrec.errors import SessrecError
from sessrec.evaluation.comparing import paired_differences
from sessrec.evaluation.results import Evaluation
from sessrec.ui.components import text
from sessrec.ui.server import access
from sessrec.ui.state import cache
from sessrec.workspace.evaluations import evaluate_and_store, evaluation_key, stored_evaluation
from sessrec.workspace.run_info import Changes, read_run_info

_scoring = Lock()  # One run at a time: it takes every core.


def _identity(run: str, changes: Changes) -> str:
    return evaluation_key(read_run_info(run), changes)


@st.cache_resource(max_entries=100, show_spinner=False)
def _slot(identity: str) -> dict[str, Any]:
    """Filled by the caller, because a cached function would replay its progress bar."""
    return {}


def evaluate(run: str, changes: Changes) -> Evaluation:
    """The test ranks of `run` with these `changes` of settings, scored now if need be."""
    slot = _slot(_identity(run, changes))
    if "evaluation" not in slot:
        if stored := stored_evaluation(read_run_info(run), changes):
            slot["evaluation"] = stored
        else:
            _compute(run, changes, slot)
    found: Evaluation = slot["evaluation"]
    return found


def _compute(run: str, changes: Changes, slot: dict[str, Any]) -> None:
    if changes and not access.can_write():
        raise SessrecError(
            "That would score all test sessions with these settings, which a read-only server "
            "does not do. Choose another outcome under Find sessions."
        )
    label, shown = (
        f"Scoring {text.escape_markdown(run)} on its test sessions. This happens once.",
        0,
    )
    bar = st.progress(shown, label)

    def report(step: str, done: int, total: int) -> None:
        nonlocal shown
        percent = 100 * done // total
        if percent > shown:
            shown = percent
            bar.progress(shown, label)

    try:
        while not _scoring.acquire(timeout=0.5):
            bar.progress(shown, label)  # Drawing is where Streamlit lets a visitor leave.
        try:
            if "evaluation" not in slot:
                slot["evaluation"] = evaluate_and_store(cache.open_run(run), [changes], report)[0]
        finally:
            _scoring.release()
    finally:
        bar.empty()


def summary(run: str, changes: Changes, by: str | None = None) -> pd.DataFrame:
    """The metrics of `run` with these `changes`, overall or for each group of the slice `by`."""
    return _summary(evaluate(run, changes), _identity(run, changes), by)


@st.cache_resource(max_entries=1000, show_spinner=False)
def _summary(_evaluation: Evaluation, identity: str, by: str | None) -> pd.DataFrame:
    return _evaluation.summary(by, pooled=True)


def paired_leads(best: str, others: list[str], metric: str) -> pd.DataFrame:
    """The lead in `metric` of `best` over each of the `others`, as in `sessrec compare`."""
    runs = [best, *others]
    found = {run: evaluate(run, {}) for run in runs}
    return _leads(found, [(run, _identity(run, {})) for run in runs], metric)


@st.cache_resource(max_entries=50, show_spinner=False)
def _leads(_found: dict[str, Evaluation], runs: list[tuple[str, str]], metric: str) -> pd.DataFrame:
    return paired_differences(_found, metrics=[metric], only=next(iter(_found)))
