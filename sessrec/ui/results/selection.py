"""The sidebar of Ablations and Compare: a dataset, some of its runs, and a metric."""

import math

import pandas as pd
import streamlit as st

from sessrec.errors import SessrecError
from sessrec.evaluation.metrics import metric_label
from sessrec.experiments.results import recorded
from sessrec.ui import layout, terms
from sessrec.ui.components import pickers, text, url_widgets
from sessrec.ui.results.recorded import RecordedResults
from sessrec.ui.results.workspace import WorkspaceResults
from sessrec.ui.state import cache, evaluations, id_lists, url
from sessrec.workspace.run_info import read_run_info

_RECORDED = " (recorded)"
_MOST_CHOSEN_AT_FIRST = 3


def pick_results(
    runs: pd.DataFrame, page: str, recorded_default: list[str] | None
) -> tuple[WorkspaceResults | RecordedResults, list[str], str]:
    """Show the sidebar, and return the dataset's results, the chosen runs and the metric.

    Args:
        runs: All runs in the workspace.
        page: The prefix of the URL parameter that holds this page's choice of runs.
        recorded_default: The recorded models to begin with, or None for all.
    """
    with st.sidebar:
        results = _pick_dataset(runs)
        first = (
            _oldest(results.offered) if isinstance(results, WorkspaceResults) else recorded_default
        )
        key = _url_key(results, page)
        chosen = url_widgets.select_many(
            "Runs", results.offered, key, first or results.offered, help=terms.RUN
        )
        metric = url_widgets.select_one(
            "Metric",
            results.metrics,
            "metric",
            "mrr@20",
            format_func=metric_label,
            help=terms.METRIC,
        )
    if not chosen:
        url.publish()  # Now, because a page that stops here never gets to it.
    if isinstance(results, RecordedResults):
        st.sidebar.caption(terms.RECORDED_NOTE)
        return results, chosen, metric
    with st.container():  # Always there, so that the page below keeps its place.
        pickers.report_missing(id_lists.split_ids(url.read(key)), results.offered)
        chosen = list(filter(_has_results, chosen))
    if chosen and cache.is_simulated(chosen[0]):
        st.sidebar.caption(layout.SIMULATED)
    return results, chosen, metric


def pin_runs(results: WorkspaceResults, page: str, runs: list[str]) -> None:
    """Put these `runs` of the `results` in the `page`'s URL, so that new runs do not join them."""
    url.write(dataset=results.dataset, **{_url_key(results, page): id_lists.join_ids(runs)})


def _url_key(results: WorkspaceResults | RecordedResults, page: str) -> str:
    suffix = _RECORDED if isinstance(results, RecordedResults) else ""
    return f"{page}-{results.dataset}{suffix}"


def _oldest(runs: list[str]) -> list[str]:
    """A few to begin with, none of which a new run pushes out."""

    def created(run: str) -> float:
        try:
            return read_run_info(run).created.timestamp()
        except SessrecError:
            return math.inf

    oldest = sorted(runs, key=created)[:_MOST_CHOSEN_AT_FIRST]
    return [run for run in runs if run in oldest]


def _has_results(run: str) -> bool:
    try:
        cache.is_simulated(run)
        evaluations.evaluate(run, {})
    except SessrecError as error:
        st.error(text.escape_markdown(f"{run} is left out. {error}"))
        return False
    return True


def _pick_dataset(runs: pd.DataFrame) -> WorkspaceResults | RecordedResults:
    runs = pickers.demo_first(runs)
    # A dataset that was deleted and imported again keeps its name, but not its examples.
    reused = runs.groupby("dataset")["data_hash"].transform("nunique") > 1
    names = runs["dataset"].astype(str)
    labels = names.mask(reused, names + " " + runs["data_hash"].astype(str))
    options = [*labels.unique(), *(name + _RECORDED for name in recorded().datasets)]
    dataset = url_widgets.select_one("Dataset", options, "dataset", help=terms.RECORDED)
    if dataset.endswith(_RECORDED):
        return RecordedResults(recorded(), dataset.removesuffix(_RECORDED))
    return WorkspaceResults(dataset, runs.loc[labels == dataset, "name"].tolist())
