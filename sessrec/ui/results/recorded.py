"""Results that `sessrec reproduce` wrote, in the rows that the charts take."""

from collections.abc import Sequence

import pandas as pd

from sessrec.evaluation.metrics import HEADLINE
from sessrec.experiments import results
from sessrec.experiments.paper_tables import default_of
from sessrec.experiments.results import ReproductionResults, rows_where


class RecordedResults:
    """One dataset's recorded results. Like `WorkspaceResults`, with labels in place of runs."""

    metrics: Sequence[str] = HEADLINE

    def __init__(self, results: ReproductionResults, dataset: str) -> None:
        self._results, self.dataset = results, dataset
        self.offered: list[str] = _labeled(results.models(dataset))["label"].tolist()

    def overall(self, labels: list[str]) -> pd.DataFrame:
        """A row of metrics for each of the `labels`."""
        return self.sliced(labels, "")

    def sliced(self, labels: list[str], by: str) -> pd.DataFrame:
        """A row for each of the `labels` and each group of the slice `by`."""
        return _labeled(self._results.models(self.dataset, by), labels)

    def methods(self, labels: list[str], setting: str) -> list[str]:
        """The ways in which `setting` was varied for any of the `labels`."""
        return [m for m in ("rescored", "retrained") if len(self.curves(labels, setting, m))]

    def curves(self, labels: list[str], setting: str, method: str) -> pd.DataFrame:
        """A row for each of the `labels` and each value of `setting`, varied by `method`."""
        rows = _labeled(self._results.curves(self.dataset, setting, method), labels)
        own = [default_of(model, setting) for model in rows["model"]]
        return rows.assign(group=rows["value"], is_own=rows["value"] == own)

    def leads(self, best: str, labels: list[str], metric: str) -> pd.DataFrame:
        """The lead in `metric` of `best` over the others, as recorded for all `labels` at once."""
        return rows_where(
            self._results.differences, dataset=self.dataset, setting="", value=best, metric=metric
        )


def _labeled(rows: pd.DataFrame, wanted: list[str] | None = None) -> pd.DataFrame:
    rows = rows.assign(label=results.model_labels(rows))
    return rows if wanted is None else rows[rows["label"].isin(wanted)]
