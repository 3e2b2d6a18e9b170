"""Where an item stands among all items. Of equal scores, the lower item number goes first."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from sessrec.data.arrays import Ints, Singles, slices
from sessrec.data.sessions import Examples
from sessrec.errors import SessrecError
from sessrec.models.base import Recommender
from sessrec.models.config import Config
from sessrec.models.tensors import rows_per_product, to_device, to_host
from sessrec.neighbors.kernels import compiled
from sessrec.progress import Progress, silent

MISS = np.iinfo(np.int64).max
"""The rank of a target that the model cannot recommend."""

_NEIGHBORS_PER_LOOKUP = 2**22


def _reject_nan(found: bool) -> None:
    if found:
        raise SessrecError(
            "The model's scores are not numbers (NaN). Train it again with a lower learning_rate."
        )


def top_items(scores: Tensor, count: int) -> Ints:
    """The best `count` items of one query, in order."""
    best = scores.topk(min(count, len(scores))).values
    _reject_nan(bool(best[0].isnan()))  # topk puts NaN first.
    contenders = (scores >= best[-1]).nonzero()[:, 0]
    return to_host(contenders[scores[contenders].argsort(descending=True, stable=True)[:count]])


def ranks_of(scores: Tensor, targets: Ints) -> Ints:
    """Each target's place in its row of [queries, items] scores, from 1."""
    count = _count_ahead_on_cpu if scores.device.type == "cpu" else _count_ahead
    ahead = count(scores, np.minimum(targets, scores.shape[1] - 1))
    _reject_nan(bool((ahead < 0).any()))
    return np.where(targets < scores.shape[1], ahead + 1, MISS)


def _count_ahead(scores: Tensor, targets: Ints) -> Ints:
    """How many items go before each target; -1 for a row with NaN."""
    column = to_device(targets, scores.device)[:, None]
    own = scores.gather(1, column)
    wins_ties = torch.arange(scores.shape[1], device=scores.device) < column
    ahead = torch.where(wins_ties, scores >= own, scores > own).sum(1)
    return to_host(ahead.masked_fill(scores.isnan().any(1), -1))


def _count_ahead_on_cpu(scores: Tensor, targets: Ints) -> Ints:
    """The same in one pass: on a CPU, PyTorch's comparisons cost more than the scores did."""
    return _count_rows(to_host(scores), targets)


@compiled
def _count_rows(scores: Singles, targets: Ints) -> Ints:
    ahead = np.empty_like(targets)
    for row, target in enumerate(targets):
        own = scores[row, target]
        before, after = scores[row, :target], scores[row, target:]
        count = broken = 0
        for item in range(len(before)):
            count += before[item] >= own
            broken += before[item] != before[item]
        for item in range(len(after)):
            count += after[item] > own
            broken += after[item] != after[item]
        ahead[row] = -1 if broken else count
    return ahead


@torch.no_grad()
def rank_examples(
    model: Recommender[Any],
    examples: Examples,
    settings: Config,
    ks: Sequence[int] | None = None,
    progress: Progress = silent,
) -> Ints:
    """[len(ks), examples] ranks against the whole catalog. Neighbors are searched only once.

    By default `ks` is the one k of the settings, which must be the largest.
    """
    ks = ks or [settings.neighbor_count]
    # A prefix with no known item gets the popular items, and those are numbered in order.
    by_popularity = np.where(examples.targets < model.item_count, examples.targets + 1, MISS)
    ranks = np.tile(by_popularity, (len(ks), 1))
    answerable = np.flatnonzero(examples.prefixes.stops > examples.prefixes.starts)
    for group in slices(len(answerable), _NEIGHBORS_PER_LOOKUP // max(*ks, 64)):
        rows = answerable[group]
        evidence = model.look_up(examples.prefixes[rows], settings)
        for batch in slices(len(rows), rows_per_product(model.item_count, evidence.ids.device)):
            for place, k in enumerate(ks):
                scores = model.decide(evidence[batch].nearest(k)).scores
                ranks[place, rows[batch]] = ranks_of(scores, examples.targets[rows[batch]])
            progress("Ranking", group.start + batch.stop, len(answerable))
    return ranks
