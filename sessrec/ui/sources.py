"""Where a page's results come from: the workspace's runs on one dataset, or the recorded ones."""

import math
from collections.abc import Sequence

import pandas as pd
import streamlit as st

from sessrec.errors import SessrecError
from sessrec.evaluation.metrics import METRICS, metric_label
from sessrec.experiments import ablations
from sessrec.experiments.results import recorded
from sessrec.ui import frame, linked, pickers, queries, scored, state, terms, text, url
from sessrec.ui.recorded import Recorded
from sessrec.workspace.run_info import read_run_info

_RECORDED = " (recorded)"
_MOST_CHOSEN_AT_FIRST = 3


class Stored:
    metrics: Sequence[str] = METRICS

    def __init__(self, dataset: str, runs: list[str]) -> None:
        self.dataset, self.offered = dataset, runs

    def overall(self, runs: list[str]) -> pd.DataFrame:
        infos = {run: read_run_info(run) for run in runs}
        rows = [
            scored.summary(run, {}).assign(
                label=run,
                model=info.model,
                recipe=info.recipe + ", rolling index" * info.config.rolling,
                seconds=info.seconds,
            )
            for run, info in infos.items()
        ]
        return pd.concat(rows, ignore_index=True)

    def sliced(self, runs: list[str], by: str) -> pd.DataFrame:
        rows = [
            scored.summary(run, {}, by).assign(label=run, model=read_run_info(run).model)
            for run in runs
        ]
        return pd.concat(rows, ignore_index=True).rename(columns={by: "group"})

    def methods(self, runs: list[str], setting: str) -> list[str]:
        found = {m for run in runs for m in ablations.methods(read_run_info(run), setting)}
        return sorted(found)

    def points(
        self, runs: list[str], setting: str, method: str
    ) -> dict[str, list[ablations.CurvePoint]]:
        able = [run for run in runs if method in ablations.methods(read_run_info(run), setting)]
        return {run: ablations.points(run, setting, method) for run in able}

    def curves(self, runs: list[str], setting: str, method: str) -> pd.DataFrame:
        """The points that have been computed."""
        rows = [
            scored.summary(point.run, point.changes).assign(
                label=run,
                model=info.model,
                group=str(point.value).lower(),
                is_own=point.value == getattr(info.config, setting),
            )
            for run, points in self.points(runs, setting, method).items()
            for info in [read_run_info(run)]
            for point in points
            if point.run and point.is_evaluated
        ]
        return pd.concat(rows, ignore_index=True) if rows else pd.DataFrame()

    def against(self, best: str, runs: list[str], metric: str) -> pd.DataFrame:
        """The best run minus each other one."""
        others = [run for run in runs if run != best]
        return scored.leads(best, others, metric) if others else pd.DataFrame({"against": []})


def pick(
    runs: pd.DataFrame, page: str, at_first: list[str] | None
) -> tuple[Stored | Recorded, list[str], str]:
    """The source, the runs chosen from it, and the metric. `at_first` is for recorded results."""
    with st.sidebar:
        source = _pick_source(runs)
        first = _oldest(source.offered) if isinstance(source, Stored) else at_first
        key = _key(source, page)
        chosen = linked.choices(
            "Runs", source.offered, key, first or source.offered, help=terms.RUN
        )
        metric = linked.choice(
            "Metric",
            source.metrics,
            "metric",
            "mrr@20",
            format_func=metric_label,
            help=terms.METRIC,
        )
    if not chosen:
        url.publish()  # Now, because a page that stops here never gets to it.
    if isinstance(source, Recorded):
        st.sidebar.caption(terms.RECORDED_NOTE)
        return source, chosen, metric
    with st.container():  # Always there, so that the page below keeps its place.
        pickers.report_missing(queries.split_ids(url.read(key)), source.offered)
        chosen = list(filter(_has_results, chosen))
    if chosen and state.is_simulated(chosen[0]):
        st.sidebar.caption(frame.SIMULATED)
    return source, chosen, metric


def keep(source: Stored, page: str, runs: list[str]) -> None:
    """Make this the visitor's own choice, which stays when new runs change the default."""
    url.write(dataset=source.dataset, **{_key(source, page): queries.join_ids(runs)})


def _key(source: Stored | Recorded, page: str) -> str:
    return f"{page}-{source.dataset}" + _RECORDED * isinstance(source, Recorded)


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
        state.is_simulated(run)
        scored.scores(run, {})
    except SessrecError as error:
        st.error(text.markdown(f"{run} is left out. {error}"))
        return False
    return True


def _pick_source(runs: pd.DataFrame) -> Stored | Recorded:
    runs = pickers.demo_first(runs)
    # A dataset that was deleted and imported again keeps its name, but not its examples.
    reused = runs.groupby("dataset")["data_hash"].transform("nunique") > 1
    labels = (
        runs["dataset"]
        .astype(str)
        .mask(reused, runs["dataset"].astype(str) + " " + runs["data_hash"].astype(str))
    )
    options = [*labels.unique(), *(name + _RECORDED for name in recorded().datasets)]
    dataset = linked.choice("Dataset", options, "dataset", help=terms.RECORDED)
    if dataset.endswith(_RECORDED):
        return Recorded(recorded(), dataset.removesuffix(_RECORDED))
    return Stored(dataset, runs.loc[labels == dataset, "name"].tolist())
