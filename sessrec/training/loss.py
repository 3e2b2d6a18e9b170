"""Cross-entropy over the catalog: exact, or estimated from a shared sample of items."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from sessrec.data.arrays import Floats, Ints
from sessrec.modeling.nn.item_table import ItemTable
from sessrec.modeling.tensors import to_device

_LARGEST_SAFE_LOGIT = 50  # Its exponential, corrected and summed, is still a float.


def full_softmax(table: ItemTable, queries: Tensor, targets: Tensor) -> Tensor:
    """The cross-entropy of the `targets`, with the `queries` scored against the whole `table`."""
    return functional.cross_entropy(queries @ table().T, targets)


def bpr(table: ItemTable, queries: Tensor, targets: Tensor) -> Tensor:
    """For the `queries`, each of the `targets` against one item of the `table`, drawn uniformly."""
    others = torch.randint_like(targets, len(table.weight))
    return functional.softplus((queries * (table(others) - table(targets))).sum(1)).mean()


def _inclusion_chances(weights: Floats, count: int) -> Floats:
    """Chances proportional to the weights, capped at 1, that sum to `count`."""
    if count >= len(weights):
        return np.ones(len(weights))
    descending = np.sort(weights)[::-1]
    # With the heaviest i items certain, this factor spreads the other draws over the rest.
    factors = (count - np.arange(count)) / np.cumsum(descending[::-1])[::-1][:count]
    factor = float(factors[np.argmax(descending[:count] * factors <= 1)])
    return np.minimum(weights * factor, 1.0)


class SampledSoftmax:
    """Draws distinct items by the root of their popularity, and corrects for their chances.

    On a catalog no larger than the sample, this is the full softmax.
    """

    def __init__(
        self,
        clicks: Ints,
        count: int,
        logit_bound: float,
        device: torch.device,
        random: np.random.Generator,
    ) -> None:
        """`count` items are drawn for each step, by their `clicks`, with the `random` numbers.

        `logit_bound` is the most that a logit can be, or 0 if there is no such limit.
        """
        self._random = random
        self._needs_shift = not 0 < logit_bound <= _LARGEST_SAFE_LOGIT
        count = min(count, len(clicks))
        order = random.permutation(len(clicks))
        chances = _inclusion_chances(np.sqrt(clicks + 1.0), count)[order]
        self._order, self._place_of = to_device(order, device), to_device(order.argsort(), device)
        self._corrections = to_device(-np.log(chances).astype(np.float32), device)
        self._edges = to_device(np.cumsum(chances)[:-1], device)
        self._points = torch.arange(count, dtype=torch.float64, device=device)

    def draw(self) -> Tensor:
        """Places in the shuffled catalog: one from each stretch whose chances sum to 1."""
        return torch.searchsorted(self._edges, self._points + self._random.random(), right=True)

    def __call__(self, table: ItemTable, queries: Tensor, targets: Tensor) -> Tensor:
        places, target_places = self.draw(), self._place_of.index_select(0, targets)
        columns = torch.searchsorted(places[:-1], target_places)
        loss: Tensor = _LossAndGradient.apply(  # type: ignore[no-untyped-call]
            queries,
            (queries * table(targets)).sum(1),
            table(self._order.index_select(0, places)),
            self._corrections.index_select(0, places),
            columns[:, None],
            (places.index_select(0, columns) == target_places)[:, None],
            self._needs_shift,
        )
        return loss


class _LossAndGradient(torch.autograd.Function):
    """Works on one [queries, sample] buffer in place, where autograd would make five."""

    @staticmethod
    def forward(
        ctx: Any,
        queries: Tensor,
        target_logits: Tensor,
        negatives: Tensor,
        corrections: Tensor,
        columns: Tensor,
        is_drawn: Tensor,
        needs_shift: bool,
    ) -> Tensor:
        logits = torch.addmm(corrections, queries, negatives.T)  # In autocast's precision.
        # A target that was also drawn must not count twice.
        logits.scatter_add_(1, columns, is_drawn.to(logits.dtype) * -1e30)
        if needs_shift:
            peaks = logits.amax(1)
            logits -= peaks[:, None]
            target_logits = target_logits - peaks
        sums = logits.exp_().sum(1).float().clamp_min(1e-30)
        margins = sums.log() - target_logits
        ctx.save_for_backward(queries, negatives, logits, sums, margins.sigmoid())
        return functional.softplus(margins).mean()

    @staticmethod
    def backward(ctx: Any, *outer: Tensor) -> tuple[Tensor | None, ...]:
        queries, negatives, odds, sums, missed = ctx.saved_tensors
        pull = missed * (outer[0] / len(missed))
        push = (pull / sums)[:, None]
        for_negatives = None
        if ctx.needs_input_grad[2]:
            for_negatives = (odds.T @ (queries * push).to(odds.dtype)).float()
        for_queries = (odds @ negatives.to(odds.dtype)) * push
        return for_queries, -pull, for_negatives, None, None, None, None
