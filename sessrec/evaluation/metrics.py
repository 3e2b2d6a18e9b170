"""Recall, MRR and NDCG from each example's rank."""

import numpy as np
import pandas as pd

from sessrec.data.arrays import Ints

CUTOFFS = (5, 10, 20)
METRICS = tuple(f"{name}@{cutoff}" for name in ("recall", "mrr", "ndcg") for cutoff in CUTOFFS)


def per_example(ranks: Ints) -> pd.DataFrame:
    """Every metric of every example.

    >>> per_example(np.array([3, 21]))["ndcg@5"].tolist()
    [0.5, 0.0]
    """
    gains = {"recall": 1.0, "mrr": 1 / ranks, "ndcg": 1 / np.log2(ranks + 1.0)}
    return pd.DataFrame(
        {
            f"{name}@{cutoff}": np.where(ranks <= cutoff, gain, 0.0)
            for name, gain in gains.items()
            for cutoff in CUTOFFS
        }
    )


def overall(ranks: Ints) -> dict[str, float]:
    return {str(name): float(mean) for name, mean in per_example(ranks).mean().items()}


def by_group(ranks: Ints, groups: Ints, name: str) -> pd.DataFrame:
    """One row for each group: its value under `name`, `examples`, and every metric."""
    grouped = per_example(ranks).groupby(pd.Series(groups, name=name))
    return pd.concat([grouped.size().rename("examples"), grouped.mean()], axis=1).reset_index()
