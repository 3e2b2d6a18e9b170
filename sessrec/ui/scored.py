"""Runs' results on their test sessions, computed once for all visitors."""

from threading import Lock
from typing import Any

import pandas as pd
import streamlit as st

from sessrec.errors import SessrecError
from sessrec.evaluation.comparing import paired_differences
from sessrec.evaluation.results import Evaluation
from sessrec.ui import access, state, text
from sessrec.workspace.evaluations import evaluate_and_store, evaluation_key, stored_evaluation
from sessrec.workspace.run_info import Changes, read_run_info

_scoring = Lock()  # One run at a time: it takes every core.


def _identity(run: str, changes: Changes) -> str:
    return evaluation_key(read_run_info(run), changes)


@st.cache_resource(max_entries=100, show_spinner=False)
def _shelf(identity: str) -> dict[str, Any]:
    """Filled by the caller, because a cached function would replay its progress bar."""
    return {}


def scores(run: str, changes: Changes) -> Evaluation:
    shelf = _shelf(_identity(run, changes))
    if "scores" not in shelf:
        if stored := stored_evaluation(read_run_info(run), changes):
            shelf["scores"] = stored
        else:
            _score(run, changes, shelf)
    found: Evaluation = shelf["scores"]
    return found


def _score(run: str, changes: Changes, shelf: dict[str, Any]) -> None:
    if changes and not access.can_write():
        raise SessrecError(
            "That would score all test sessions with these settings, which a read-only server "
            "does not do. Choose another outcome under Find sessions."
        )
    label, shown = f"Scoring {text.markdown(run)} on its test sessions. This happens once.", 0
    place = st.progress(shown, label)

    def report(step: str, done: int, total: int) -> None:
        nonlocal shown
        if (percent := 100 * done // total) > shown:
            place.progress(shown := percent, label)

    try:
        while not _scoring.acquire(timeout=0.5):
            place.progress(shown, label)  # Drawing is where Streamlit lets a visitor leave.
        try:
            if "scores" not in shelf:
                shelf["scores"] = evaluate_and_store(state.open_run(run), [changes], report)[0]
        finally:
            _scoring.release()
    finally:
        place.empty()


def summary(run: str, changes: Changes, by: str | None = None) -> pd.DataFrame:
    return _summary(scores(run, changes), _identity(run, changes), by)


@st.cache_resource(max_entries=1000, show_spinner=False)
def _summary(_scores: Evaluation, identity: str, by: str | None) -> pd.DataFrame:
    return _scores.summary(by, pooled=True)


def leads(best: str, others: list[str], metric: str) -> pd.DataFrame:
    """The best run minus each other one: its rows of what `sessrec compare` gives for them all."""
    runs = [best, *others]
    found = {run: scores(run, {}) for run in runs}
    return _leads(found, [(run, _identity(run, {})) for run in runs], metric)


@st.cache_resource(max_entries=50, show_spinner=False)
def _leads(_found: dict[str, Evaluation], runs: list[tuple[str, str]], metric: str) -> pd.DataFrame:
    return paired_differences(_found, metrics=[metric], only=next(iter(_found)))
