"""Aggregate results as two flat tables, which the docs, the figures and the dashboard all read."""

import json
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd

RECORDED = Path(__file__).with_name("recorded")
"""What `sessrec reproduce` gave on the benchmarks."""
MANIFEST = "reproduction.json"

_TEXTS = ["dataset", "model", "recipe", "setting", "method", "value", "against", "slice", "group"]


@dataclass(frozen=True)
class ReproductionResults:
    """What `reproduce` found: metrics, and paired differences between models and settings.

    A row with no `setting` is a model with its defaults. The others are points of curves.
    """

    metrics: pd.DataFrame
    differences: pd.DataFrame
    datasets: dict[str, dict[str, Any]]  # Each one's `summary`.
    failures: list[str] = field(default_factory=list)
    settings: str = ""  # Those that were changed for all models.

    def write(self, folder: Path) -> None:
        """Write the two tables as CSV, and the rest as JSON, into the `folder`."""
        manifest = json.dumps(
            {key: getattr(self, key) for key in ("datasets", "failures", "settings")}, indent=1
        )
        (folder / MANIFEST).write_text(manifest + "\n", encoding="utf-8")
        for name in ("metrics", "differences"):
            table = getattr(self, name)
            table.to_csv(
                folder / f"{name}.csv", index=False, float_format="%.6g", lineterminator="\n"
            )

    @classmethod
    def read(cls, folder: Path) -> "ReproductionResults":
        """Read what `write` left in the `folder`."""

        def table(name: str) -> pd.DataFrame:
            texts = dict.fromkeys(_TEXTS, "str")
            rows = pd.read_csv(folder / name, dtype=texts, keep_default_na=False, na_values=[""])
            return rows.fillna(dict.fromkeys(_TEXTS, ""))

        metrics, differences = table("metrics.csv"), table("differences.csv")
        return cls(metrics, differences, **json.loads((folder / MANIFEST).read_bytes()))

    def models(self, dataset: str, by: str = "") -> pd.DataFrame:
        """Each model with its defaults on the `dataset`: overall, or split `by` a slice."""
        return rows_where(self.metrics, dataset=dataset, setting="", slice=by)

    def curves(self, dataset: str, setting: str, method: str) -> pd.DataFrame:
        """Every model's curve over the `setting` on the `dataset`, by this `method`."""
        return rows_where(self.metrics, dataset=dataset, setting=setting, method=method)


def model_labels(rows: pd.DataFrame) -> "pd.Series[str]":
    """The model of each of the `rows`, with what sets it apart from the default."""
    return rows["model"].mask(rows["recipe"] == "paper", rows["model"] + ", paper recipe, rolling")


def rows_where(table: pd.DataFrame, **values: Any) -> pd.DataFrame:
    """The rows of the `table` that have all of these `values`, by column."""
    return table[table[list(values)].eq(pd.Series(values)).all(axis=1)]


@cache
def recorded() -> ReproductionResults:
    """The results that come with sessrec."""
    return ReproductionResults.read(RECORDED)
