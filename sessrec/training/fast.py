"""The fast recipe: warm the encoder up alone, then go on with neighbors and recent sessions."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch

from sessrec.data.arrays import Floats, Ints, offsets_of, ranges
from sessrec.data.dataset import hold_out_latest
from sessrec.data.sessions import Examples, Sessions
from sessrec.evaluation.ranks import rank_examples
from sessrec.training.batches import Feed, cached_everything, cached_neighbors, no_neighbors
from sessrec.training.trainer import Trainer

_FEWEST_STEPS = 256  # In an epoch: a small log gets smaller batches.
_SMALLEST_BATCH = 32
_SAMPLE = 12_000  # Examples that are enough to compare two epochs, or to start a head from.
_LEAST_GAIN = 0.003  # A smaller relative gain on validation does not count as one.

_CLOSING_PACE = 0.25
_MOST_CACHED_NEIGHBORS = 2**23


class Replays(NamedTuple):
    """After the warm-up, how often a session is learned from."""

    older: float = 3.0  # Rising with recency, from 0 to this.
    latest: float = 5.0  # For the latest tenth, which the warm-up may not have seen.


def fit_fast(new_trainer: Callable[[], Trainer], sessions: Sessions) -> Trainer:
    trainer = new_trainer()
    earlier, validation = hold_out_latest(sessions)
    warm_up(trainer, earlier, validation)
    if trainer.model.config.refit:
        go_on(trainer, sessions, "Refit", Replays())
    else:
        go_on(trainer, earlier, "Last passes", Replays())
    return trainer


def _batch_size(trainer: Trainer, sessions: Sessions) -> int:
    most: int = trainer.model.config.batch_size
    return min(most, max(sessions.example_count // _FEWEST_STEPS, _SMALLEST_BATCH))


def shuffled(trainer: Trainer, sessions: Sessions, replays: Floats) -> Examples:
    """A session's prefixes stay together, so that they share one encoding."""
    counts = sessions.lengths - 1
    times = (replays + trainer.random.random(len(sessions))).astype(np.int64)
    order = trainer.random.permutation(np.repeat(np.arange(len(sessions)), times))
    return sessions.examples()[ranges(offsets_of(counts)[order], counts[order])]


def warm_up(trainer: Trainer, sessions: Sessions, validation: Sessions) -> None:
    """Epochs without neighbors at a constant pace, for as long as validation gains."""
    model, held_out = trainer.model, validation.examples()
    held_out = held_out[:: 1 + len(held_out) // _SAMPLE]

    def epoch(number: int) -> None:
        stream = shuffled(trainer, sessions, np.ones(len(sessions)))
        trainer.learn(
            f"Epoch {number}",
            stream.targets,
            no_neighbors(model, sessions, stream.prefixes, _batch_size(trainer, sessions)),
            lambda done: min(1.0, 10 * (number - 1 + done)),
        )

    def validation_ranks() -> Ints:
        alone = model.indexed(sessions[:0])
        ranks: Ints = rank_examples(alone, held_out, model.config.without_neighbors())[0]
        return ranks

    # NDCG without a cutoff moves with every rank, so it is steadier than a count of hits.
    trainer.stop_early(
        epoch,
        validation_ranks if len(held_out) else None,
        lambda ranks: float(np.mean(1 / np.log2(ranks + 1.0))),
        _LEAST_GAIN,
    )


def go_on(trainer: Trainer, sessions: Sessions, step: str, replays: Replays) -> None:
    """Passes in which the pace falls to zero, leaning towards the latest sessions.

    A model with k=0 takes the very same passes, so that it differs by its neighbors alone.
    """
    model = trainer.model
    recency = np.arange(1, len(sessions) + 1) / len(sessions)
    latest = np.repeat([0.0, 1.0], [len(part) for part in hold_out_latest(sessions)])
    batch_size = _batch_size(trainer, sessions)

    def anneal(name: str, times: Floats, feed: Feed, first_pace: float, size: int) -> None:
        def one_pass() -> None:
            stream = shuffled(trainer, sessions, times)
            fed = feed(model, sessions, stream.prefixes, size)
            trainer.learn(name, stream.targets, fed, lambda done: first_pace * (1 - done))

        trainer.resumably(one_pass)

    @torch.no_grad()
    def start_head() -> None:
        if model.config.neighbor_count:
            sample = sessions.examples().prefixes[-_SAMPLE:]
            model.start_head(model.indexed(sessions).retrieve(sample, model.config))

    feed: Feed = no_neighbors
    if model.config.neighbor_count and model.HEAD == "joint":
        start_head()
        feed = cached_neighbors
    anneal(step, np.maximum(replays.latest * latest, replays.older * recency), feed, 1, batch_size)
    anneal(f"{step}: latest sessions", latest, feed, _CLOSING_PACE, batch_size)
    if model.HEAD == "late":
        start_head()
        model.embedding.requires_grad_(False)
        # All their evidence is held at once, and a gate needs no more.
        following = np.cumsum((sessions.lengths - 1)[::-1])[::-1] - (sessions.lengths - 1)
        fused = latest * (
            following * max(model.config.neighbor_count, 100) < _MOST_CACHED_NEIGHBORS
        )
        anneal("Fusion", 2 * fused, cached_everything, _CLOSING_PACE / 2, min(batch_size, 256))
