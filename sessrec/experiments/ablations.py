"""A trained run's test metrics by prefix length and by the number of neighbors."""

import numpy as np
import pandas as pd

from sessrec.evaluation import metrics
from sessrec.progress import Progress, silent
from sessrec.workspace.runs import Run

_FEWEST_EXAMPLES, _FEWEST_LENGTHS, _MOST_LENGTHS = 200, 3, 20
_KS = (0, 1, 3, 10, 30, 100, 200)


def by_length(run: Run, progress: Progress = silent) -> pd.DataFrame:
    """Lengths too rare to be more than noise share the last row, labeled such as `8+`."""
    ranks, lengths = run.rank_test({}, progress=progress)[0], run.test_examples.lengths
    common = int((np.bincount(lengths) >= _FEWEST_EXAMPLES).sum())
    last = min(max(common + 1, _FEWEST_LENGTHS), _MOST_LENGTHS)
    curve = metrics.by_group(ranks, np.minimum(lengths, last), "length")
    return curve.assign(length=[f"{n}+" if n == last else str(n) for n in curve["length"]])


def by_k(run: Run, progress: Progress = silent) -> pd.DataFrame:
    """Rescores the trained model with each k. It does not retrain."""
    ks = sorted({*_KS, run.config.neighbor_count})
    ranks = run.rank_test({}, ks, progress)
    curve = metrics.by_group(ranks.ravel(), np.repeat(ks, ranks.shape[1]), "k")
    return curve.assign(trained=curve["k"] == run.config.neighbor_count)
