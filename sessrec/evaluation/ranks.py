"""Where an item stands among all items. Of equal scores, the lower item number goes first."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from sessrec.data.arrays import Flags, Float32s, Floats, Int32s, Ints
from sessrec.data.sessions import Examples
from sessrec.inference.batches import in_batches
from sessrec.inference.lists import read_shortlist, reject_nan, top_lists
from sessrec.modeling.config import Config
from sessrec.modeling.recommender import Evidence, Prediction, Recommender
from sessrec.modeling.tensors import to_device, to_host
from sessrec.neighbors.kernels import compiled
from sessrec.progress import Progress, silent

MISS = np.iinfo(np.int64).max
"""The rank of a target that the model cannot recommend."""

LIST_LENGTH = 20


def with_infinite_misses(ranks: Ints) -> Floats:
    """Ranks as users get them. A mean would skip a missing value, and so leave the misses out.

    >>> with_infinite_misses(np.array([3, MISS])).tolist()
    [3.0, inf]
    """
    return np.where(ranks == MISS, np.inf, ranks)


def ranks_of(scores: Tensor, targets: Ints, floor: float = -np.inf) -> Ints:
    """Each target's place in its row of [queries, items] scores, from 1."""
    count = _count_ahead_on_cpu if scores.device.type == "cpu" else _count_ahead
    columns = np.minimum(targets, scores.shape[1] - 1)
    ahead = count(scores, columns)
    reject_nan(bool((ahead < 0).any()))
    own = to_host(scores.gather(1, to_device(columns, scores.device)[:, None]))[:, 0]
    return np.where((targets == columns) & (own > floor), ahead + 1, MISS)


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


def ranks_in(prediction: Prediction, targets: Ints) -> Ints:
    """Each query's target's place among all items, from 1."""
    if prediction.shortlist is None:
        return ranks_of(prediction.scores, targets, prediction.floor)
    items, scores, ceiling = read_shortlist(prediction.shortlist)
    own = np.where(items == targets[:, None], scores, -np.inf).max(1, keepdims=True)
    ranks: Ints = 1 + np.where(items < targets[:, None], scores >= own, scores > own).sum(1)
    ranks[own[:, 0] <= prediction.floor] = MISS
    if len(unsettled := np.flatnonzero((own <= ceiling) & (ceiling > prediction.floor))):
        rows = to_device(unsettled, prediction.shortlist.items.device)
        ranks[unsettled] = ranks_of(
            prediction.score_rows(rows), targets[unsettled], prediction.floor
        )
    return ranks


def rank_examples(
    model: Recommender[Any],
    examples: Examples,
    settings: Config,
    ks: Sequence[int] | None = None,
    progress: Progress = silent,
    listed: Flags | None = None,
) -> Ints:
    """[len(ks), examples] ranks against the whole catalog. Neighbors are searched only once.

    By default `ks` is the one k of the settings, which must be the largest.
    `listed` [len(ks), items] is set for every item that reaches a list of `LIST_LENGTH`.
    """
    ks = ks or [settings.neighbor_count]
    # A prefix with no known item gets the popular items, and those are numbered in order.
    by_popularity = np.where(examples.targets < model.item_count, examples.targets + 1, MISS)
    ranks = np.tile(by_popularity, (len(ks), 1))
    if listed is not None and (examples.prefixes.stops == examples.prefixes.starts).any():
        listed[:, :LIST_LENGTH] = True

    def rank(rows: Ints, evidence: Evidence) -> None:
        for place, k in enumerate(ks):
            prediction = model.score(evidence.nearest(k))
            ranks[place, rows] = ranks_in(prediction, examples.targets[rows])
            if listed is not None:
                items, scores = top_lists(prediction, LIST_LENGTH, prediction.floor)
                listed[place, items[scores > prediction.floor]] = True

    in_batches(model, examples.prefixes, settings, rank, partial(progress, "Ranking"))
    return ranks
