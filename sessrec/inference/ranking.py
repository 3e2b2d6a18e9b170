"""Where an item stands among all items. Of equal scores, the lower item number goes first."""

import numpy as np
import torch
from torch import Tensor

from sessrec.data.arrays import Float32s, Int32s, Ints
from sessrec.inference.lists import read_shortlist, reject_nan
from sessrec.modeling.prediction import Prediction
from sessrec.modeling.tensors import to_device, to_host
from sessrec.neighbors.kernels import compiled

MISS = np.iinfo(np.int64).max
"""The rank of a target that the model cannot recommend."""


def ranks_from_scores(scores: Tensor, targets: Ints, threshold: float = -np.inf) -> Ints:
    """The place of each of the `targets` in its row of [queries, items] `scores`, from 1.

    It is `MISS` for one that has no score above the `threshold`.
    """
    count = _count_ahead_on_cpu if scores.device.type == "cpu" else _count_ahead
    columns = np.minimum(targets, scores.shape[1] - 1)
    ahead = count(scores, columns)
    reject_nan(bool((ahead < 0).any()))
    own = to_host(scores.gather(1, to_device(columns, scores.device)[:, None]))[:, 0]
    return np.where((targets == columns) & (own > threshold), ahead + 1, MISS)


def _count_ahead(scores: Tensor, targets: Ints) -> Ints:
    """How many items go before each target; -1 for a row with NaN."""
    column = to_device(targets, scores.device)[:, None]
    own = scores.gather(1, column)
    wins_ties = torch.arange(scores.shape[1], device=scores.device) < column
    ahead = torch.where(wins_ties, scores >= own, scores > own).sum(1)
    return to_host(ahead.masked_fill(scores.isnan().any(1), -1))


def _count_ahead_on_cpu(scores: Tensor, targets: Ints) -> Ints:
    """The same in one pass: on a CPU, PyTorch's comparisons cost more than the scores did."""
    by_item = to_host(scores.T.contiguous())
    own = by_item[targets, np.arange(len(targets))]
    # In 32 bits, one instruction takes as many targets and counts as it does scores.
    ahead, broken = _count_by_item(by_item, own, targets.astype(np.int32))
    return np.where(broken, -1, ahead.astype(np.int64))


@compiled
def _count_by_item(scores: Float32s, own: Float32s, targets: Int32s) -> tuple[Int32s, Int32s]:
    """From [items, queries] scores: the items ahead of each target, and whether any is NaN."""
    ahead, broken = np.zeros(len(own), np.int32), np.zeros(len(own), np.int32)
    for item in range(len(scores)):
        for query in range(len(own)):
            score = scores[item, query]
            wins_tie = (score == own[query]) & (np.int32(item) < targets[query])
            ahead[query] += (score > own[query]) | wins_tie
            broken[query] |= score != score
    return ahead, broken


def ranks_from_prediction(prediction: Prediction, targets: Ints) -> Ints:
    """The place of each of the `targets` among all items of the `prediction`, from 1."""
    if prediction.shortlist is None:
        return ranks_from_scores(prediction.scores, targets, prediction.threshold)
    items, scores, upper_bound = read_shortlist(prediction.shortlist)
    own = np.where(items == targets[:, None], scores, -np.inf).max(1, keepdims=True)
    ranks: Ints = 1 + np.where(items < targets[:, None], scores >= own, scores > own).sum(1)
    ranks[own[:, 0] <= prediction.threshold] = MISS
    # Where an item off the shortlist could be ahead, the whole catalog is scored.
    unsettled = np.flatnonzero((own <= upper_bound) & (upper_bound > prediction.threshold))
    if len(unsettled):
        rows = to_device(unsettled, prediction.shortlist.items.device)
        ranks[unsettled] = ranks_from_scores(
            prediction.score_rows(rows), targets[unsettled], prediction.threshold
        )
    return ranks
