"""Train IntentVote. The encoder moves through the log's last tenths, and is tested on each
before it learns from it. What it gets wrong there is what the mixer learns to correct."""

import copy
import itertools
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import torch

from sessrec.data.arrays import slices
from sessrec.data.dataset import hold_out_latest
from sessrec.data.sessions import Examples, Sessions
from sessrec.models.intent_vote import IntentVote
from sessrec.models.tally import POPULARITY_MEMORIES, Poll
from sessrec.models.tensors import to_device
from sessrec.training import fast, mixing
from sessrec.training.mixing import Cases
from sessrec.training.trainer import Trainer

_MOST_CASES_PER_PERIOD = 70_000
_FEWEST_CASES = 40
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
        mixing.standardize(model.mixer, cases)
        mixing.fit_mixer(trainer, model.mixer, cases)
    elif model.config.k:
        model.mixer.scales.fill_(1)  # It finds neighbors, and with no weights corrects nothing.
    return trainer


def train_encoder(trainer: Trainer, model: IntentVote, sessions: Sessions) -> Cases:
    cuts = [len(sessions)]
    for _ in range(model.config.periods):
        cuts.insert(0, len(hold_out_latest(sessions[: cuts[0]])[0]))
    periods = [sessions[start:stop].examples() for start, stop in itertools.pairwise(cuts)]
    periods = [
        _some(trainer, examples, _MOST_CASES_PER_PERIOD * bool(model.config.k))
        for examples in periods
    ]
    cases, filled = mixing.empty_cases(model.mixer, sum(map(len, periods))), 0
    model.memories.copy_(torch.from_numpy(np.maximum(POPULARITY_MEMORIES * len(sessions), 1)))

    fast.warm_up(trainer, sessions[: cuts[0]], sessions[cuts[0] : cuts[1]])
    for number, (cut, examples) in enumerate(zip(cuts, periods, strict=False), 1):
        step = f"Period {number} of {model.config.periods}"
        fast.go_on(trainer, sessions[:cut], step, _CATCH_UP, with_neighbors=False)
        with torch.no_grad():
            tested = _finished(copy.deepcopy(model), sessions[:cut]).indexed(sessions)
            until = sessions.ended[cut - 1]
            if not filled and len(examples) and model.timed and model.config.time_encoding:
                sample = _some(trainer, examples, _CASES_PER_SEARCH // 2)
                mixing.fit_time_curve(tested, _poll(trainer, tested, sample, until), sample.targets)
                model.time_curve.copy_(tested.time_curve)
            for rows in slices(len(examples), _CASES_PER_SEARCH):
                into = Cases(*(column[filled:][rows] for column in cases))
                mixing.fill_cases(
                    tested,
                    _poll(trainer, tested, examples[rows], until),
                    examples.targets[rows],
                    trainer.random,
                    into,
                )
                trainer.progress(f"{step}: votes", rows.stop, len(examples))
        filled += len(examples)
    if model.config.refit:
        fast.go_on(trainer, sessions, "Refit", _CATCH_UP, with_neighbors=False)
    _finished(model, sessions if model.config.refit else sessions[: cuts[-2]])
    return cases


def _some(trainer: Trainer, examples: Examples, most: int) -> Examples:
    return examples[np.sort(trainer.random.permutation(len(examples))[:most])]


@torch.no_grad()
def _finished(model: IntentVote, learned: Sessions) -> IntentVote:
    """Mark what the encoder has learned from: it knows nothing of the other items."""
    is_known = np.bincount(learned.items, minlength=model.item_count) > 0
    model.embedding.weight.mul_(to_device(is_known, model.device)[:, None])
    return model


def _poll(trainer: Trainer, model: IntentVote, examples: Examples, until: float) -> Poll:
    """Most cases see only the sessions that the encoder saw, as test sessions do."""
    draws, prefixes = trainer.random.random((3, len(examples))), examples.prefixes
    frozen = np.minimum(prefixes.times, np.nextafter(until, np.inf))
    prefixes = replace(
        prefixes, times=np.where(draws[0] < _UP_TO_DATE_SHARE, prefixes.times, frozen)
    )
    poll = model.poll(prefixes, model.encode(prefixes), model.config)
    width = poll.ids.shape[1]
    counts = np.where(draws[1] < _THINNED_SHARE, (width + 1) ** draws[2] - 1, width).astype(int)
    dropped = to_device(np.arange(width) >= counts[:, None], model.device)
    return replace(
        poll, ids=poll.ids.masked_fill(dropped, -1), similarity=poll.similarity * ~dropped
    )
