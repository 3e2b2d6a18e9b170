"""Predictions of models that vote for a few items, and recommend no others."""

from collections.abc import Callable

import numpy as np
import scipy
import torch
from torch import Tensor

from sessrec.modeling.prediction import Prediction, Shortlist
from sessrec.modeling.trace import Trace

_COST_OF_LISTING = 50  # Ordering one listed item takes as long as passing over this many.


def dense(votes: "scipy.sparse.csr_array[np.float32]") -> Tensor:
    """The [queries, items] `votes` as a tensor, stored item by item."""
    return torch.from_numpy(votes.toarray(order="F"))


def from_votes(
    votes: "scipy.sparse.csr_array[np.float32]", trace: Callable[[int], Trace]
) -> Prediction:
    """The prediction whose scores are the [queries, items] `votes`, with this `trace`.

    In a large catalog, the items without any are never visited.
    """
    counts, shortlist = np.diff(votes.indptr), None
    width = counts.max(initial=1)
    if width * _COST_OF_LISTING < votes.shape[1]:
        present = np.arange(width) < counts[:, None]
        items, scores = np.full(present.shape, -1), np.zeros(present.shape, np.float32)
        items[present], scores[present] = votes.indices, votes.data
        shortlist = Shortlist(*map(torch.from_numpy, (items, scores, np.zeros((len(counts), 1)))))
    return Prediction(
        lambda rows: dense(votes[rows if isinstance(rows, slice) else rows.numpy()]),
        trace,
        shortlist,
        threshold=0,
    )
