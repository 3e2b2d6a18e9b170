"""A trained run's test metrics by prefix length and by the number of neighbors."""

import numpy as np
import pandas as pd

from sessrec.evaluation import metrics
from sessrec.progress import Progress, silent
from sessrec.workspace.runs import Run

LONGEST = 15
"""Longer prefixes are too rare to plot one by one, so they are counted with this length."""

_KS = (0, 1, 3, 10, 30, 100, 200)


def by_length(run: Run, progress: Progress = silent) -> pd.DataFrame:
    ranks = run.rank_test({}, progress=progress)[0]
    return metrics.by_group(ranks, np.minimum(run.test_examples.lengths, LONGEST), "length")


def by_k(run: Run, progress: Progress = silent) -> pd.DataFrame:
    """Rescores the trained model with each k. It does not retrain."""
    ks = sorted({*_KS, run.config.neighbor_count})
    ranks = run.rank_test({}, ks, progress)
    curve = metrics.by_group(ranks.ravel(), np.repeat(ks, ranks.shape[1]), "k")
    return curve.assign(trained=curve["k"] == run.config.neighbor_count)
