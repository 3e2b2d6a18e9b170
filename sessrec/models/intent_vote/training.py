"""Train IntentVote. The encoder moves through the log's last tenths, and is tested on each
before it learns from it. What it gets wrong there is what the mixer learns to correct."""

import itertools
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import torch
from numpy.random import Generator

from sessrec.data.arrays import Ints, slices
from sessrec.data.dataset import hold_out_latest
from sessrec.data.sessions import Examples, Sessions
from sessrec.modeling.recommender import FitContext
from sessrec.modeling.tensors import to_device
from sessrec.models.intent_vote import mixer_training, rare_items
from sessrec.models.intent_vote.features import POPULARITY_HORIZONS, VoteEvidence
from sessrec.models.intent_vote.mixer_training import MixerExamples
from sessrec.training import fast
from sessrec.training.trainer import Trainer

if TYPE_CHECKING:
    from sessrec.models.intent_vote.model import IntentVote

_MOST_EXAMPLES_PER_PERIOD = 70_000
_FEWEST_EXAMPLES = 200  # From fewer, a mixer learns as much noise as signal.
_EXAMPLES_PER_SEARCH = 8192
_UP_TO_DATE_SHARE = 0.15  # Of the examples, those whose index is ahead of the encoder.
_THINNED_SHARE = 0.1  # Those with fewer neighbors than k, so that k can be changed later.
_CATCH_UP = fast.Repeats(older=1.5, latest=4.0)


def fit_intent_vote(model: "IntentVote", sessions: Sessions, context: FitContext) -> None:
    """Train the `model`'s encoder and then its mixer on the `sessions`, within the `context`."""
    mixer_examples = train_encoder(model, sessions, context)
    if len(mixer_examples.labels) >= _FEWEST_EXAMPLES:
        mixer_training.standardize(model.mixer, mixer_examples)
        mixer_training.fit_mixer(model.mixer, mixer_examples, context)
    elif model.config.k:
        model.mixer.scales.fill_(1)  # It finds neighbors, and with no weights corrects nothing.


def train_encoder(model: "IntentVote", sessions: Sessions, context: FitContext) -> MixerExamples:
    """Train the `model`'s encoder on the `sessions`, within the `context`.

    Returns examples for the mixer, each from a period that the encoder had not yet learned.
    """
    trainer = Trainer(model, sessions, context)
    config, cuts = model.config, [len(sessions)]
    for _ in range(config.periods):
        cuts.insert(0, len(hold_out_latest(sessions[: cuts[0]])[0]))
    # A separate random stream, so that the encoder equals that of a training with k=0.
    (random,) = trainer.random.spawn(1)
    seen = rare_items.reached(sessions, model.item_count, 1)
    settled = rare_items.reached(sessions, model.item_count, rare_items.threshold(sessions))
    most = _MOST_EXAMPLES_PER_PERIOD if config.k else 0
    periods = [
        _sample(random, _as_test_examples(random, sessions, seen, settled, *cut), most)
        for cut in itertools.pairwise(cuts)
    ]
    mixer_examples = mixer_training.allocate_examples(model.mixer, sum(map(len, periods)))
    filled = 0
    model.horizons.copy_(torch.from_numpy(np.maximum(POPULARITY_HORIZONS * len(sessions), 1)))

    fast.warm_up(trainer, sessions[: cuts[0]], sessions[cuts[0] : cuts[1]])
    for number, (cut, examples) in enumerate(zip(cuts, periods, strict=False), 1):
        step = f"Period {number} of {config.periods}"
        fast.anneal(trainer, sessions[:cut], step, _CATCH_UP)
        if len(examples):
            trainer.checkpoints.keep()  # The examples are large, and quick to make again from it.
            tested = _forget_unlearned(model.copied(), sessions[:cut]).indexed(sessions)
            if not filled and model.timed and config.time_encoding:
                sample = _sample(random, examples, _EXAMPLES_PER_SEARCH // 2)
                mixer_training.fit_time_curve(
                    tested, _retrieve(random, tested, sample), sample.targets
                )
                model.time_curve.copy_(tested.time_curve)
            into = MixerExamples(*(column[filled:] for column in mixer_examples))
            for done in _fill(random, tested, examples, np.where(settled <= cut, 0, settled), into):
                trainer.progress(f"{step}: votes", done, len(examples))
            filled += len(examples)
    if config.refit:
        fast.anneal(trainer, sessions, "Refit", _CATCH_UP)
    _forget_unlearned(model, sessions if config.refit else sessions[: cuts[-2]])
    return mixer_examples


def _as_test_examples(
    random: Generator, sessions: Sessions, seen: Ints, settled: Ints, start: int, stop: int
) -> Examples:
    """A period's examples as a test would pose them, had the log ended at its start.

    Most see only the sessions before it. Clicks on items that none of those holds are dropped:
    from them the mixer would learn to favor items that it knows nothing about.
    """
    period = sessions[start:stop]
    frozen = np.minimum(period.times, np.nextafter(sessions.ended[start - 1], np.inf))
    is_up_to_date = random.random(len(period)) < _UP_TO_DATE_SHARE
    period = replace(period, times=np.where(is_up_to_date[period.owners], period.times, frozen))
    past = np.maximum(sessions.ended_before(period.times), start)
    examples = period.keep_clicks(seen[period.items] <= past).examples()
    past = np.maximum(sessions.ended_before(examples.prefixes.times), start)
    return examples[settled[examples.targets] <= past]


def _sample(random: Generator, examples: Examples, most: int) -> Examples:
    return examples[np.sort(random.permutation(len(examples))[:most])]


@torch.no_grad()
def _forget_unlearned(model: "IntentVote", learned: Sessions) -> "IntentVote":
    """Zero the vectors of the items that are absent from the `learned` sessions."""
    is_known = np.bincount(learned.items, minlength=model.item_count) > 0
    model.embedding.weight.mul_(to_device(is_known, model.device)[:, None])
    return model


def _fill(
    random: Generator, model: "IntentVote", examples: Examples, settled: Ints, into: MixerExamples
) -> Iterator[int]:
    """Turn examples into the mixer's, and yield how many are done."""
    for rows in slices(len(examples), _EXAMPLES_PER_SEARCH):
        evidence = _retrieve(random, model, examples[rows])
        part = MixerExamples(*(column[rows] for column in into))
        mixer_training.fill_examples(model, evidence, examples.targets[rows], settled, random, part)
        yield rows.stop


@torch.no_grad()
def _retrieve(random: Generator, model: "IntentVote", examples: Examples) -> VoteEvidence:
    evidence = model.search(examples.prefixes, model.encode(examples.prefixes), model.config)
    width, draws = evidence.ids.shape[1], random.random((2, len(examples)))
    counts = np.where(draws[0] < _THINNED_SHARE, (width + 1) ** draws[1] - 1, width).astype(int)
    dropped = to_device(np.arange(width) >= counts[:, None], model.device)
    return replace(
        evidence,
        ids=evidence.ids.masked_fill(dropped, -1),
        similarity=evidence.similarity * ~dropped,
    )
