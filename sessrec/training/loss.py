"""Cross-entropy over the catalog: exact, or estimated from a shared sample of items."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from sessrec.data.arrays import Floats, Ints
from sessrec.models.neural import NeuralModel
from sessrec.models.tensors import to_device


def full_softmax(model: NeuralModel[Any], queries: Tensor, targets: Ints) -> Tensor:
    """ICM-SR's Eq. 11 and 12, and TSCIA's Eq. 7."""
    logits = queries @ model.item_vectors().T
    return functional.cross_entropy(logits, to_device(targets, model.device))


def _inclusion_chances(weights: Floats, count: int) -> Floats:
    """Chances proportional to the weights, capped at 1, that sum to `count`."""
    if count >= len(weights):
        return np.ones(len(weights))
    descending = np.sort(weights)[::-1]
    # With the heaviest i items certain, this factor spreads the other draws over the rest.
    factors = (count - np.arange(count)) / np.cumsum(descending[::-1])[::-1][:count]
    factor = float(factors[np.argmax(descending[:count] * factors <= 1)])
    return np.minimum(weights * factor, 1.0)


def _training_dtype(device: torch.device) -> torch.dtype:
    """bfloat16 where the hardware has it; emulated, it is slower than float32."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    return torch.bfloat16 if native else torch.float32


class SampledSoftmax:
    """Draws distinct items by the root of their popularity, and corrects for their chances.

    On a catalog no larger than the sample, this is the full softmax.
    """

    def __init__(
        self, clicks: Ints, count: int, device: torch.device, random: np.random.Generator
    ) -> None:
        self._random = random
        self._dtype = _training_dtype(device)
        self._count = min(count, len(clicks))
        chances = _inclusion_chances(np.sqrt(clicks + 1.0), self._count)
        self._corrections = -np.log(chances).astype(np.float32)
        self._order = random.permutation(len(clicks))
        self._edges = np.cumsum(chances[self._order])[:-1]

    def draw(self) -> Ints:
        """One item from each stretch of the shuffled catalog whose chances sum to 1."""
        points = np.arange(self._count) + self._random.random()
        return np.sort(self._order[np.searchsorted(self._edges, points, side="right")])

    def __call__(self, model: NeuralModel[Any], queries: Tensor, targets: Ints) -> Tensor:
        sample = self.draw()
        places = np.minimum(np.searchsorted(sample, targets), len(sample) - 1)
        drawn = np.flatnonzero(sample[places] == targets)
        vectors = model.item_vectors(to_device(np.concatenate([targets, sample]), model.device))
        positives, negatives = vectors.split([len(targets), len(sample)])
        loss: Tensor = _LossAndGradient.apply(  # type: ignore[no-untyped-call]
            queries,
            (queries * positives).sum(1),
            negatives,
            to_device(self._corrections[sample], model.device).to(self._dtype),
            to_device(drawn * len(sample) + places[drawn], model.device),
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
        drawn_targets: Tensor,
    ) -> Tensor:
        queries, negatives = queries.to(corrections.dtype), negatives.to(corrections.dtype)
        logits = torch.addmm(corrections, queries, negatives.T)
        # A target that was also drawn must not count twice.
        logits.view(-1).index_fill_(0, drawn_targets, -1e30)
        peaks = logits.amax(1).float()
        shares = torch.softmax(logits, 1, out=logits)
        margins = peaks - shares.amax(1).float().log() - target_logits
        ctx.save_for_backward(queries, negatives, shares, margins.sigmoid())
        return functional.softplus(margins).mean()

    @staticmethod
    def backward(ctx: Any, *outer: Tensor) -> tuple[Tensor | None, ...]:
        queries, negatives, shares, missed = ctx.saved_tensors
        pull = (missed * outer[0] / len(missed))[:, None]
        for_negatives = None
        if ctx.needs_input_grad[2]:
            for_negatives = (shares.T @ (queries * pull).to(shares.dtype)).float()
        return (shares @ negatives) * pull, -pull[:, 0], for_negatives, None, None
