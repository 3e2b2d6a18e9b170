"""Recall, MRR and NDCG from each example's rank."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from sessrec.data.arrays import Ints
from sessrec.errors import SessrecError

CUTOFFS = (5, 10, 20)
METRICS = tuple(f"{name}@{cutoff}" for name in ("recall", "mrr", "ndcg") for cutoff in CUTOFFS)
HEADLINE = ("recall@20", "mrr@20")


def metric_label(metric: str) -> str:
    """The `metric` as it is printed, such as Recall@20 or MRR@20."""
    return metric.capitalize() if metric.startswith("recall") else metric.upper()


def checked_metrics(names: Sequence[str]) -> list[str]:
    """The `names` without repeats, or an error if one is no metric."""
    if unknown := [name for name in names if name not in METRICS]:
        raise SessrecError(f"There is no metric {unknown[0]!r}. Use: {', '.join(METRICS)}.")
    return list(dict.fromkeys(names))


def per_example(ranks: Ints) -> pd.DataFrame:
    """Every metric of every example, from their `ranks`.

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


def mean_metrics(ranks: Ints) -> dict[str, float]:
    """Every metric's mean over examples with these `ranks`."""
    return {str(name): float(mean) for name, mean in per_example(ranks).mean().items()}
