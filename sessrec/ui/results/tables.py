"""The Compare page's tables."""

import numpy as np
import pandas as pd

from sessrec.data.arrays import Ints
from sessrec.evaluation.ranks import LIST_LENGTH, with_infinite_misses
from sessrec.evaluation.results import COVERAGE


def leaderboard(rows: pd.DataFrame, leads: pd.DataFrame, metric: str) -> pd.DataFrame:
    """Each run's `metric` and cost from `rows`, with the best run's `leads` over it."""
    kept = ["difference", "difference_low", "difference_high", "p_adjusted", "significant"]
    return (
        rows[["label", metric, f"{metric}_low", f"{metric}_high"]]
        .join(leads.set_index("against").reindex(columns=kept), "label")
        .join(rows[["seconds", COVERAGE, "recipe"]])
    )


def disagreements(
    examples: pd.DataFrame, ranks: dict[str, Ints], names: dict[str, str]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The `examples` that only the first of two runs hits, and those that only the second does.

    `ranks` has both runs' ranks by the runs' names, and `names` has the items' names by id.
    """
    return _won(examples, ranks, names), _won(examples, dict(reversed(ranks.items())), names)


def _won(examples: pd.DataFrame, ranks: dict[str, Ints], names: dict[str, str]) -> pd.DataFrame:
    """The examples that only the first run hits, by its best rank and then the other's worst."""
    own, other = ranks.values()
    rows = np.flatnonzero((own <= LIST_LENGTH) & (other > LIST_LENGTH))
    rows = rows[np.lexsort((-other[rows], own[rows]))]
    found = examples.iloc[rows][["session", "length", "target"]]
    return found.assign(
        target=found["target"].map(names.__getitem__),
        **{f"Rank by {run}": with_infinite_misses(values[rows]) for run, values in ranks.items()},
    )
