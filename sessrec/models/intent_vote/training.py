"""Train IntentVote. The encoder moves through the log's last tenths, and is tested on each
before it learns from it. What it gets wrong there is what the mixer learns to correct."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
import torch
from numpy.random import Generator

from sessrec.data.arrays import Ints, slices
from sessrec.data.dataset import hold_out_latest
from sessrec.data.sessions import Examples, Sessions
from sessrec.modeling.tensors import to_device
from sessrec.models.intent_vote import mixer_training, rare_items
from sessrec.models.intent_vote.features import POPULARITY_MEMORIES, Poll
from sessrec.models.intent_vote.mixer_training import Cases
from sessrec.models.intent_vote.model import IntentVote
from sessrec.training import fast
from sessrec.training.trainer import Trainer

_MOST_CASES_PER_PERIOD = 70_000
_FEWEST_CASES = 200  # From fewer, a mixer learns as much noise as signal.
_CASES_PER_SEARCH = 8192
_UP_TO_DATE_SHARE = 0.15  # Of the cases, those whose index is ahead of the encoder.
_THINNED_SHARE = 0.1  # Those with fewer neighbors than k, so that k can be changed later.
_CATCH_UP = fast.Replays(older=1.5, latest=4.0)


def fit_intent_vote(new_trainer: Callable[[], Trainer], sessions: Sessions) -> Trainer:
    trainer = new_trainer()
    model = trainer.model
    assert isinstance(model, IntentVote)
    cases = train_encoder(trainer, model, sessions)
    if len(cases.answers) >= _FEWEST_CASES:
        mixer_training.standardize(model.mixer, cases)
        mixer_training.fit_mixer(trainer, model.mixer, cases)
    elif model.config.k:
        model.mixer.scales.fill_(1)  # It finds neighbors, and with no weights corrects nothing.
    return trainer


def train_encoder(trainer: Trainer, model: IntentVote, sessions: Sessions) -> Cases:
    config, cuts = model.config, [len(sessions)]
    for _ in range(config.periods):
        cuts.insert(0, len(hold_out_latest(sessions[: cuts[0]])[0]))
    # Cases draw apart from the encoder, which is then the very one that k=0 gives.
    (random,) = trainer.random.spawn(1)
    seen = rare_items.reached(sessions, model.item_count, 1)
    settled = rare_items.reached(sessions, model.item_count, rare_items.threshold(sessions))
    most = _MOST_CASES_PER_PERIOD if config.k else 0
    periods = [
        _some(random, _as_test(random, sessions, seen, settled, *cut), most)
        for cut in itertools.pairwise(cuts)
    ]
    cases, filled = mixer_training.empty_cases(model.mixer, sum(map(len, periods))), 0
    model.memories.copy_(torch.from_numpy(np.maximum(POPULARITY_MEMORIES * len(sessions), 1)))

    fast.warm_up(trainer, sessions[: cuts[0]], sessions[cuts[0] : cuts[1]])
    for number, (cut, examples) in enumerate(zip(cuts, periods, strict=False), 1):
        step = f"Period {number} of {config.periods}"
        fast.go_on(trainer, sessions[:cut], step, _CATCH_UP)
        if len(examples):
            trainer.checkpoints.keep()  # Cases are large, and quick to make again from it.
            tested = _finished(model.copied(), sessions[:cut]).indexed(sessions)
            if not filled and model.timed and config.time_encoding:
                sample = _some(random, examples, _CASES_PER_SEARCH // 2)
                mixer_training.fit_time_curve(tested, _poll(random, tested, sample), sample.targets)
                model.time_curve.copy_(tested.time_curve)
            into = Cases(*(column[filled:] for column in cases))
            for done in _test(random, tested, examples, np.where(settled <= cut, 0, settled), into):
                trainer.progress(f"{step}: votes", done, len(examples))
            filled += len(examples)
    if config.refit:
        fast.go_on(trainer, sessions, "Refit", _CATCH_UP)
    _finished(model, sessions if config.refit else sessions[: cuts[-2]])
    return cases


def _as_test(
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


def _some(random: Generator, examples: Examples, most: int) -> Examples:
    return examples[np.sort(random.permutation(len(examples))[:most])]


@torch.no_grad()
def _finished(model: IntentVote, learned: Sessions) -> IntentVote:
    """Mark what the encoder has learned from: it knows nothing of the other items."""
    is_known = np.bincount(learned.items, minlength=model.item_count) > 0
    model.embedding.weight.mul_(to_device(is_known, model.device)[:, None])
    return model


def _test(
    random: Generator, model: IntentVote, examples: Examples, settled: Ints, into: Cases
) -> Iterator[int]:
    """Turn examples into cases, and yield how many are done."""
    for rows in slices(len(examples), _CASES_PER_SEARCH):
        poll, part = _poll(random, model, examples[rows]), Cases(*(column[rows] for column in into))
        mixer_training.fill_cases(model, poll, examples.targets[rows], settled, random, part)
        yield rows.stop


@torch.no_grad()
def _poll(random: Generator, model: IntentVote, examples: Examples) -> Poll:
    poll = model.poll(examples.prefixes, model.encode(examples.prefixes), model.config)
    width, draws = poll.ids.shape[1], random.random((2, len(examples)))
    counts = np.where(draws[0] < _THINNED_SHARE, (width + 1) ** draws[1] - 1, width).astype(int)
    dropped = to_device(np.arange(width) >= counts[:, None], model.device)
    return replace(
        poll, ids=poll.ids.masked_fill(dropped, -1), similarity=poll.similarity * ~dropped
    )
