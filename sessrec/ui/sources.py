"""Where a page's results come from: the workspace's runs on one dataset, or the recorded ones."""

from collections.abc import Sequence

import pandas as pd
import streamlit as st

from sessrec.evaluation.comparing import paired_differences
from sessrec.evaluation.metrics import METRICS, title
from sessrec.experiments import ablations
from sessrec.experiments.results import recorded
from sessrec.ui import frame, linked, pickers, state, terms
from sessrec.ui.recorded import Recorded
from sessrec.workspace.runs import read_run_info

_RECORDED = " (recorded)"
_MOST_CHOSEN_AT_FIRST = 3


class Stored:
    metrics: Sequence[str] = METRICS

    def __init__(self, dataset: str, runs: list[str]) -> None:
        self.dataset, self.offered = dataset, runs

    def overall(self, runs: list[str]) -> pd.DataFrame:
        infos = {run: read_run_info(run) for run in runs}
        rows = [
            state.summary(run, {}).assign(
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
            state.summary(run, {}, by).assign(label=run, model=read_run_info(run).model)
            for run in runs
        ]
        return pd.concat(rows, ignore_index=True).rename(columns={by: "group"})

    def methods(self, runs: list[str], setting: str) -> list[str]:
        found = {m for run in runs for m in ablations.methods(read_run_info(run), setting)}
        return sorted(found)

    def points(
        self, runs: list[str], setting: str, method: str
    ) -> dict[str, list[ablations.Point]]:
        able = [run for run in runs if method in ablations.methods(read_run_info(run), setting)]
        return {run: ablations.points(run, setting, method) for run in able}

    def curves(self, runs: list[str], setting: str, method: str) -> pd.DataFrame:
        """The points that have been computed."""
        rows = [
            state.summary(point.run, point.changes).assign(
                label=run,
                model=info.model,
                group=str(point.value).lower(),
                is_own=point.value == getattr(info.config, setting),
            )
            for run, points in self.points(runs, setting, method).items()
            for info in [read_run_info(run)]
            for point in points
            if point.run and point.is_scored
        ]
        return pd.concat(rows, ignore_index=True) if rows else pd.DataFrame()

    def against(self, best: str, runs: list[str], metric: str) -> pd.DataFrame:
        """The best run minus each other one."""
        scored = {run: state.scores(run, {}) for run in runs}
        pairs = [(best, run) for run in runs if run != best]
        return (
            paired_differences(scored, pairs, [metric]) if pairs else pd.DataFrame({"against": []})
        )


def pick(
    runs: pd.DataFrame, page: str, at_first: list[str] | None
) -> tuple[Stored | Recorded, list[str], str]:
    """The source, the runs chosen from it, and the metric. `at_first` is for recorded results."""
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
    source: Stored | Recorded
    if dataset.endswith(_RECORDED):
        source = Recorded(recorded(), dataset.removesuffix(_RECORDED))
        default = at_first or source.offered
    else:
        source = Stored(dataset, runs.loc[labels == dataset, "name"].tolist())
        default = source.offered[:_MOST_CHOSEN_AT_FIRST]
    chosen = linked.choices("Runs", source.offered, f"{page}-{dataset}", default, help=terms.RUN)
    metric = linked.choice(
        "Metric", source.metrics, "metric", "mrr@20", format_func=title, help=terms.METRIC
    )
    if isinstance(source, Recorded):
        st.caption(terms.RECORDED_NOTE)
    elif chosen and state.is_simulated(chosen[0]):
        st.caption(frame.SIMULATED)
    return source, chosen, metric
