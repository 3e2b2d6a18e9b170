"""Fit IntentVote's mixer on cases: examples that its encoder had not learned from."""

import itertools
import time
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from sessrec.data.arrays import Ints
from sessrec.modeling.devices import mixed_precision
from sessrec.modeling.tensors import to_device, to_host
from sessrec.models.intent_vote.features import COLUMNS, Poll, Tally
from sessrec.models.intent_vote.mixer import Mixer
from sessrec.models.intent_vote.model import IntentVote, time_weights
from sessrec.neighbors.threads import parallel_for
from sessrec.training.trainer import Trainer

_RIVALS = 39  # Candidates kept beside the target.
_CATALOG_SAMPLE = 2048
_CASES_PER_TALLY = 128
_ABSENT = -1e4

_PASSES = (1, 1, 1, 0.7, 0.5, 0.35, 0.35, 0.2)  # Each over this latest share of the cases.
_LEARNING_RATE, _WEIGHT_DECAY = 0.01, 0.1
_FEWEST_STEPS, _BATCH_SIZES = 64, (16, 256)
_JUDGING_SHARE, _MOST_JUDGING = 0.25, 2000
_FLOORS = (1.0, 0.6, 0.35, 0.2, 0.1, 0.03)


class Cases(NamedTuple):
    """In each, the target comes first if it was a candidate, and a sample of its rivals next."""

    features: Tensor  # [cases, 1 + rivals, features]
    context: Tensor  # [cases, context]
    scores: Tensor  # [cases, 1 + rivals + 1] the encoder's; the last is for all other items
    answers: Tensor  # [cases] a column of the scores

    def take(self, rows: Tensor) -> "Cases":
        return Cases(*(column.index_select(0, rows) for column in self))


def fit_time_curve(model: IntentVote, poll: Poll, targets: Ints) -> None:
    """The curve under which the neighbors' votes alone make the next clicks most likely."""
    ids, ages = to_host(poll.ids), to_host(poll.ages)
    positive = ages[(ids >= 0) & (ages > 0)]
    if not len(positive):
        return
    is_repeat = (poll.clicks == targets[:, None]).any(1, keepdims=True)
    shares = model.index.shares(targets, ids) * ~is_repeat
    useful = shares.any(1)
    ages, shares, similarity = ages[useful], shares[useful], to_host(poll.similarity)[useful] + 1e-9

    def likelihood(curve: tuple[float, float]) -> float:
        weights = similarity * time_weights(ages, *curve)
        return float(np.log((weights * shares).sum(1) / weights.sum(1) + 1e-4).sum())

    shortest, longest = np.quantile(positive, [0.01, 0.9]).tolist()
    half_lives = np.geomspace(shortest, longest, 8).tolist()
    best = max(itertools.product(half_lives, _FLOORS), key=likelihood)
    model.time_curve.copy_(torch.tensor(best))


def empty_cases(mixer: Mixer, count: int) -> Cases:
    like = mixer.scales
    return Cases(
        like.new_zeros(count, 1 + _RIVALS, len(like), dtype=torch.float16),
        like.new_zeros(count, len(mixer.context_scales)),
        like.new_zeros(count, 2 + _RIVALS),
        like.new_zeros(count, dtype=torch.long),
    )


def fill_cases(
    model: IntentVote,
    poll: Poll,
    targets: Ints,
    settled: Ints,
    random: np.random.Generator,
    into: Cases,
) -> None:
    """An item is a rival only for queries that see as many sessions as it needs to be `settled`."""
    wanted, needed, visible = (
        to_device(array, model.device) for array in (targets, settled, poll.visible)
    )
    learned = model.table[needed == 0]
    sample = learned[:: 1 + len(learned) // _CATALOG_SAMPLE].clone()
    shape = len(targets), poll.intent.shape[1] + int(poll.room[0])
    draws = to_device(1 - random.random(shape, np.float32), model.device)

    def fill_rows(rows: slice) -> None:
        tally = model.count(poll[rows])
        is_fair = needed[tally.candidates] <= visible[rows, None]
        tally = tally._replace(candidates=tally.candidates.where(is_fair, -1))
        others = tally.queries @ sample.T
        others.masked_fill_(others >= poll.intent_scores[rows, -1:] - 1e-4, _ABSENT)
        rest = others.logsumexp(1, keepdim=True) + np.log((1 + len(learned)) / (1 + len(sample)))
        for column, values in zip(
            into, _sampled(tally, wanted[rows], rest, draws[rows]), strict=True
        ):
            column[rows] = values

    parallel_for(fill_rows, len(targets), _CASES_PER_TALLY)


def _sampled(tally: Tally, targets: Tensor, rest: Tensor, draws: Tensor) -> Cases:
    """Priority sampling: likely rivals are certain, and each other stands for several."""
    is_target, absent = tally.candidates == targets[:, None], tally.candidates < 0
    votes = tally.features[..., COLUMNS["votes"].start].expm1()
    scores = tally.scores + tally.lifts
    chances = scores.softmax(1) + votes / (1 + votes.sum(1, keepdim=True)) + 1e-3
    weights = chances.sqrt() * ~(is_target | absent)
    spare = (0, max(0, _RIVALS + 1 - weights.shape[1]))
    top = functional.pad(weights / draws, spare).topk(_RIVALS + 1)
    rivals = top.indices[:, :-1].clamp_max(weights.shape[1] - 1)
    stands_for = (top.values[:, -1:] / weights.gather(1, rivals)).clamp_min(1).log()
    found, place = is_target.max(1, keepdim=True)
    kept = torch.cat([place, rivals], 1)
    scores = scores.gather(1, kept) + functional.pad(stands_for, (1, 0))
    scores = scores.where(torch.cat([found, top.values[:, :-1] > 0], 1), _ABSENT)
    return Cases(
        tally.features[torch.arange(len(kept), device=kept.device)[:, None], kept],
        tally.context,
        torch.cat([scores, rest.clamp_min(-20)], 1),
        ~found[:, 0] * (1 + _RIVALS),
    )


def _loss(corrections: Tensor, cases: Cases) -> Tensor:
    return functional.cross_entropy(
        cases.scores + functional.pad(corrections, (0, 1)), cases.answers
    )


@torch.no_grad()
def standardize(mixer: Mixer, cases: Cases) -> None:
    stride = 1 + len(cases.answers) // _MOST_JUDGING
    sample = cases.features[::stride][cases.scores[::stride, :-1] > _ABSENT].float()
    mixer.standardize(sample, cases.context, slice(COLUMNS["popularity"].stop))


def fit_mixer(trainer: Trainer, mixer: Mixer, cases: Cases) -> None:
    """Learn from all but the latest cases. Those then decide how far the mixer is trusted."""
    start, device = time.perf_counter(), cases.answers.device
    count = len(cases.answers) - min(int(len(cases.answers) * _JUDGING_SHARE), _MOST_JUDGING)
    size = min(count, int(np.clip(count // _FEWEST_STEPS, *_BATCH_SIZES)))
    sizes = [max(1, int(share * count)) for share in _PASSES]
    order = np.concatenate([count - 1 - trainer.random.permutation(latest) for latest in sizes])
    batches = to_device(order, device).split(size)
    adam = torch.optim.AdamW(mixer.parameters(), weight_decay=_WEIGHT_DECAY, fused=True)
    for number, rows in enumerate(batches):
        done = (number + 0.5) / len(batches)
        adam.param_groups[0]["lr"] = _LEARNING_RATE * min(10 * done, 1 - done)
        batch = cases.take(rows)
        with mixed_precision(device):
            corrections = mixer(batch.features.float(), batch.context)
        _loss(corrections, batch).backward()
        adam.step()
        adam.zero_grad()
        trainer.progress("Mixer", number + 1, len(batches))

    with torch.no_grad():
        judging = cases.take(torch.arange(count, len(cases.answers), device=device))
        corrections = mixer(judging.features.float(), judging.context)
        losses = {trust: _loss(trust * corrections, judging).item() for trust in np.arange(11) / 10}
        trust = min(losses, key=losses.__getitem__)
        for weights in (mixer.last, mixer.direct, mixer.bias):
            weights.mul_(trust)
    trainer.history.append(
        {
            "step": "Mixer",
            "examples": len(order),
            "loss": losses[trust],
            "seconds": time.perf_counter() - start,
            "trust": float(trust),
        }
    )
