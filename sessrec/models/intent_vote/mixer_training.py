"""Fit IntentVote's mixer on examples that its encoder had not learned from."""

import itertools
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from sessrec.data.arrays import Ints
from sessrec.modeling.devices import mixed_precision
from sessrec.modeling.recommender import FitContext
from sessrec.modeling.tensors import to_device, to_host
from sessrec.models.intent_vote.features import (
    COLUMNS,
    CandidateFeatures,
    VoteEvidence,
    time_weights,
)
from sessrec.models.intent_vote.mixer import Mixer
from sessrec.neighbors.threads import parallel_for
from sessrec.training.loop import run_pass

if TYPE_CHECKING:
    from sessrec.models.intent_vote.model import IntentVote

_NEGATIVES = 39  # Candidates kept beside the target.
_CATALOG_SAMPLE = 2048
_EXAMPLES_PER_TASK = 128
_ABSENT = -1e4

_PASSES = (1, 1, 1, 0.7, 0.5, 0.35, 0.35, 0.2)  # Each over this latest share of the examples.
_LEARNING_RATE, _WEIGHT_DECAY = 0.01, 0.1
_FEWEST_STEPS, _BATCH_SIZES = 64, (16, 256)
_VALIDATION_SHARE, _MOST_VALIDATED = 0.25, 2000
_FLOORS = (1.0, 0.6, 0.35, 0.2, 0.1, 0.03)


class MixerExamples(NamedTuple):
    """In each, the target comes first if it was a candidate, and a sample of its negatives next."""

    features: Tensor  # [examples, 1 + negatives, features]
    context: Tensor  # [examples, context]
    scores: Tensor  # [examples, 1 + negatives + 1] the encoder's; the last is for all other items
    labels: Tensor  # [examples] a column of the scores

    def take(self, rows: Tensor) -> "MixerExamples":
        """The examples in these `rows`."""
        return MixerExamples(*(column.index_select(0, rows) for column in self))


def fit_time_curve(model: "IntentVote", evidence: VoteEvidence, targets: Ints) -> None:
    """Set the `model`'s curve so that the votes in the `evidence` best predict the `targets`."""
    ids, ages = to_host(evidence.ids), to_host(evidence.ages)
    positive = ages[(ids >= 0) & (ages > 0)]
    if not len(positive):
        return
    is_repeat = (evidence.clicks == targets[:, None]).any(1, keepdims=True)
    shares = model.index.item_shares(targets, ids) * ~is_repeat
    useful = shares.any(1)
    ages = ages[useful]
    shares = shares[useful]
    similarity = to_host(evidence.similarity)[useful] + 1e-09

    def likelihood(curve: tuple[float, float]) -> float:
        weights = similarity * time_weights(ages, *curve)
        return float(np.log((weights * shares).sum(1) / weights.sum(1) + 1e-4).sum())

    shortest, longest = np.quantile(positive, [0.01, 0.9]).tolist()
    half_lives = np.geomspace(shortest, longest, 8).tolist()
    best = max(itertools.product(half_lives, _FLOORS), key=likelihood)
    model.time_curve.copy_(torch.tensor(best))


def allocate_examples(mixer: Mixer, count: int) -> MixerExamples:
    """Zeros in the shape of `count` examples for this `mixer`."""
    like = mixer.scales
    return MixerExamples(
        like.new_zeros(count, 1 + _NEGATIVES, len(like), dtype=torch.float16),
        like.new_zeros(count, len(mixer.context_scales)),
        like.new_zeros(count, 2 + _NEGATIVES),
        like.new_zeros(count, dtype=torch.long),
    )


def fill_examples(
    model: "IntentVote",
    evidence: VoteEvidence,
    targets: Ints,
    settled: Ints,
    random: np.random.Generator,
    into: MixerExamples,
) -> None:
    """Turn retrieved evidence into examples for the mixer.

    Args:
        model: Has not learned from these queries.
        evidence: What it retrieved for them.
        targets: The clicks that followed.
        settled: [items] how many sessions a query must see for the item to be a fair negative.
        random: Draws the negatives.
        into: Takes the examples.
    """
    wanted, needed, visible = (
        to_device(array, model.device) for array in (targets, settled, evidence.visible)
    )
    learned = model.table[needed == 0]
    sample = learned[:: 1 + len(learned) // _CATALOG_SAMPLE].clone()
    shape = len(targets), evidence.intent.shape[1] + evidence.extra_items
    draws = to_device(1 - random.random(shape, np.float32), model.device)

    def fill_rows(rows: slice) -> None:
        described = model.describe_candidates(evidence[rows])
        is_fair = needed[described.candidates] <= visible[rows, None]
        described = described._replace(candidates=described.candidates.where(is_fair, -1))
        others = described.query_vectors @ sample.T
        others.masked_fill_(others >= evidence.intent_scores[rows, -1:] - 1e-4, _ABSENT)
        rest = others.logsumexp(1, keepdim=True) + np.log((1 + len(learned)) / (1 + len(sample)))
        for column, values in zip(
            into, _sampled(described, wanted[rows], rest, draws[rows]), strict=True
        ):
            column[rows] = values

    parallel_for(fill_rows, len(targets), _EXAMPLES_PER_TASK)


def _sampled(
    described: CandidateFeatures, targets: Tensor, rest: Tensor, draws: Tensor
) -> MixerExamples:
    """Priority sampling: likely negatives are certain, and each other stands for several."""
    is_target, absent = described.candidates == targets[:, None], described.candidates < 0
    votes = described.features[..., COLUMNS["votes"].start].expm1()
    scores = described.scores + described.new_item_scores
    probabilities = scores.softmax(1) + votes / (1 + votes.sum(1, keepdim=True)) + 1e-3
    weights = probabilities.sqrt() * ~(is_target | absent)
    spare = (0, max(0, _NEGATIVES + 1 - weights.shape[1]))
    top = functional.pad(weights / draws, spare).topk(_NEGATIVES + 1)
    negatives = top.indices[:, :-1].clamp_max(weights.shape[1] - 1)
    stands_for = (top.values[:, -1:] / weights.gather(1, negatives)).clamp_min(1).log()
    found, place = is_target.max(1, keepdim=True)
    kept = torch.cat([place, negatives], 1)
    scores = scores.gather(1, kept) + functional.pad(stands_for, (1, 0))
    scores = scores.where(torch.cat([found, top.values[:, :-1] > 0], 1), _ABSENT)
    return MixerExamples(
        described.features[torch.arange(len(kept), device=kept.device)[:, None], kept],
        described.context,
        torch.cat([scores, rest.clamp_min(-20)], 1),
        ~found[:, 0] * (1 + _NEGATIVES),
    )


def _loss(corrections: Tensor, examples: MixerExamples) -> Tensor:
    return functional.cross_entropy(
        examples.scores + functional.pad(corrections, (0, 1)), examples.labels
    )


@torch.no_grad()
def standardize(mixer: Mixer, examples: MixerExamples) -> None:
    """Have the `mixer` take its features' centers and scales from these `examples`."""
    stride = 1 + len(examples.labels) // _MOST_VALIDATED
    sample = examples.features[::stride][examples.scores[::stride, :-1] > _ABSENT].float()
    mixer.standardize(sample, examples.context, slice(COLUMNS["popularity"].stop))


class _Adam:
    """The mixer's optimizer, as `run_pass` takes one."""

    def __init__(self, mixer: Mixer) -> None:
        self._adam = torch.optim.AdamW(mixer.parameters(), weight_decay=_WEIGHT_DECAY, fused=True)

    def step(self, loss: Tensor, lr_scale: float) -> None:
        loss.backward()
        self._adam.param_groups[0]["lr"] = _LEARNING_RATE * lr_scale
        self._adam.step()
        self._adam.zero_grad()


def fit_mixer(mixer: Mixer, examples: MixerExamples, context: FitContext) -> None:
    """Train the `mixer` on all but the latest `examples`. Those then decide how far it is trusted.

    The `context` gives the random numbers, and takes a row of history.
    """
    start, device, total = time.perf_counter(), examples.labels.device, len(examples.labels)
    count = total - min(int(total * _VALIDATION_SHARE), _MOST_VALIDATED)
    size = min(count, int(np.clip(count // _FEWEST_STEPS, *_BATCH_SIZES)))
    sizes = [max(1, int(share * count)) for share in _PASSES]
    order = np.concatenate([count - 1 - context.random.permutation(latest) for latest in sizes])
    batches = to_device(order, device).split(size)

    def losses() -> Iterator[tuple[Tensor, int]]:
        for batch in map(examples.take, batches):
            with mixed_precision(device):
                corrections = mixer(batch.features.float(), batch.context)
            yield _loss(corrections, batch), 1

    def rise_and_decay(done: float) -> float:
        return min(10 * done, 1 - done)

    run_pass("Mixer", losses(), len(batches), _Adam(mixer), rise_and_decay, context.progress)

    with torch.no_grad():
        validation = examples.take(torch.arange(count, len(examples.labels), device=device))
        corrections = mixer(validation.features.float(), validation.context)
        by_trust = {
            trust: _loss(trust * corrections, validation).item() for trust in np.arange(11) / 10
        }
        trust = min(by_trust, key=by_trust.__getitem__)
        for weights in (mixer.last, mixer.direct, mixer.bias):
            weights.mul_(trust)
    context.history.append(
        {
            "step": "Mixer",
            "examples": len(order),
            "loss": by_trust[trust],
            "seconds": time.perf_counter() - start,
            "trust": float(trust),
        }
    )
