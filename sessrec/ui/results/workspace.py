"""Results of the workspace's runs, in the rows that the charts take."""

from collections.abc import Sequence

import pandas as pd

from sessrec.evaluation.metrics import METRICS
from sessrec.experiments import ablations
from sessrec.ui.state import evaluations
from sessrec.workspace.run_info import read_run_info


class WorkspaceResults:
    """The test results of the runs on one dataset. `offered` has the runs' names."""

    metrics: Sequence[str] = METRICS

    def __init__(self, dataset: str, runs: list[str]) -> None:
        self.dataset, self.offered = dataset, runs

    def overall(self, runs: list[str]) -> pd.DataFrame:
        """A row of metrics, recipe and training time for each of the `runs`."""
        rows = []
        for run in runs:
            info = read_run_info(run)
            recipe = f"{info.recipe}, rolling index" if info.config.rolling else info.recipe
            summary = evaluations.summary(run, {})
            rows.append(
                summary.assign(label=run, model=info.model, recipe=recipe, seconds=info.seconds)
            )
        return pd.concat(rows, ignore_index=True)

    def sliced(self, runs: list[str], by: str) -> pd.DataFrame:
        """A row for each of the `runs` and each group of the slice `by`."""
        rows = [
            evaluations.summary(run, {}, by).assign(label=run, model=read_run_info(run).model)
            for run in runs
        ]
        return pd.concat(rows, ignore_index=True).rename(columns={by: "group"})

    def methods(self, runs: list[str], setting: str) -> list[str]:
        """The ways in which `setting` can be varied for any of the `runs`."""
        found: set[str] = set()
        for run in runs:
            found.update(ablations.methods(read_run_info(run), setting))
        return sorted(found)

    def points(
        self, runs: list[str], setting: str, method: str
    ) -> dict[str, list[ablations.CurvePoint]]:
        """The points over `setting`, computed or not, of each of the `runs` that `method` suits."""
        able = [run for run in runs if method in ablations.methods(read_run_info(run), setting)]
        return {run: ablations.points(run, setting, method) for run in able}

    def curves(self, runs: list[str], setting: str, method: str) -> pd.DataFrame:
        """A row for each computed point of the `runs` over `setting`, varied by `method`."""
        rows = []
        for run, points in self.points(runs, setting, method).items():
            info = read_run_info(run)
            rows += [
                evaluations.summary(point.run, point.changes).assign(
                    label=run,
                    model=info.model,
                    group=str(point.value).lower(),
                    is_own=point.value == getattr(info.config, setting),
                )
                for point in points
                if point.run and point.is_evaluated
            ]
        return pd.concat(rows, ignore_index=True) if rows else pd.DataFrame()

    def leads(self, best: str, runs: list[str], metric: str) -> pd.DataFrame:
        """The paired lead in `metric` of the run `best` over each other of the `runs`."""
        others = [run for run in runs if run != best]
        return (
            evaluations.paired_leads(best, others, metric)
            if others
            else pd.DataFrame({"against": []})
        )
