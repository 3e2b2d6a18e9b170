"""The fast recipe: warm the encoder up alone, then anneal with neighbors and recent sessions."""

from typing import NamedTuple

import numpy as np
import torch

from sessrec.data.arrays import Flags, Floats, Ints, offsets_of, ranges
from sessrec.data.dataset import hold_out_latest
from sessrec.data.sessions import Examples, Sessions
from sessrec.evaluation.ranks import rank_examples
from sessrec.modeling.recommender import FitContext
from sessrec.training import batches
from sessrec.training.batches import BatchMaker, Model
from sessrec.training.trainer import Trainer

_FEWEST_STEPS = 256  # In an epoch: a small log gets smaller batches.
_SMALLEST_BATCH = 32
_SAMPLE = 12_000  # Examples that are enough to compare two epochs, or to initialize a head from.
_LEAST_GAIN = 0.003  # A smaller relative gain on validation does not count as one.

_CLOSING_LR_SCALE = 0.25
_FUSION_BATCH = 256
_MOST_CACHED_NEIGHBORS = 2**23


class Repeats(NamedTuple):
    """After the warm-up, how often a session is learned from."""

    older: float = 3.0  # Rising with recency, from 0 to this.
    latest: float = 5.0  # For the latest tenth, which the warm-up may not have seen.


def fit_fast(model: Model, sessions: Sessions, context: FitContext) -> None:
    """Train the `model` on the `sessions`, with the `context`'s random numbers and checkpoints."""
    trainer = Trainer(model, sessions, context)
    earlier, validation = hold_out_latest(sessions)
    warm_up(trainer, earlier, validation)
    if model.config.refit:
        anneal(trainer, sessions, "Refit", Repeats())
    else:
        anneal(trainer, earlier, "Last passes", Repeats())


def _batch_size(trainer: Trainer, sessions: Sessions) -> int:
    most: int = trainer.model.config.batch_size
    return min(most, max(sessions.example_count // _FEWEST_STEPS, _SMALLEST_BATCH))


def shuffled(trainer: Trainer, sessions: Sessions, repeats: Floats) -> Examples:
    """The examples of the `sessions`, each session on average as often as its `repeats` say.

    The `trainer`'s random numbers order the sessions. A session's prefixes stay together, so that
    they share one encoding.
    """
    counts = sessions.lengths - 1
    times = (repeats + trainer.random.random(len(sessions))).astype(np.int64)
    order = trainer.random.permutation(np.repeat(np.arange(len(sessions)), times))
    return sessions.examples()[ranges(offsets_of(counts)[order], counts[order])]


def warm_up(trainer: Trainer, sessions: Sessions, validation: Sessions) -> None:
    """Have the `trainer` run epochs on the `sessions` until it stops gaining on `validation`.

    They use no neighbors. The learning rate rises for a tenth of an epoch, and then stays.
    """
    model, held_out = trainer.model, validation.examples()
    held_out = held_out[:: 1 + len(held_out) // _SAMPLE]
    batch_size = _batch_size(trainer, sessions)

    def epoch(number: int) -> None:
        stream = shuffled(trainer, sessions, np.ones(len(sessions)))
        trainer.train_pass(
            f"Epoch {number}",
            stream.targets,
            batches.without_neighbors(model, sessions, stream.prefixes, batch_size),
            lambda done: min(1.0, 10 * (number - 1 + done)),
        )

    def validation_ranks() -> Ints:
        alone = model.indexed(sessions[:0])
        ranks: Ints = rank_examples(alone, held_out, model.config.without_neighbors())[0]
        return ranks

    trainer.train_with_early_stopping(
        epoch, validation_ranks if len(held_out) else None, _ndcg, _LEAST_GAIN
    )


def _ndcg(ranks: Ints) -> float:
    """Without a cutoff it moves with every rank, so it is steadier than a count of hits."""
    return float(np.mean(1 / np.log2(ranks + 1.0)))


def anneal(trainer: Trainer, sessions: Sessions, name: str, repeats: Repeats) -> None:
    """Continue with learning rates that decay to zero, and repeat recent sessions more often.

    A model with k=0 takes the very same passes, so that it differs by its neighbors alone.

    Args:
        trainer: Has warmed its model up.
        sessions: What to learn from.
        name: What the passes are called in the history.
        repeats: How often a session is learned from.
    """
    model, batch_size = trainer.model, _batch_size(trainer, sessions)
    recency = np.arange(1, len(sessions) + 1) / len(sessions)
    is_latest = np.repeat([0.0, 1.0], [len(part) for part in hold_out_latest(sessions)])

    def decaying_pass(
        title: str, times: Floats, make_batches: BatchMaker, lr_scale: float, size: int
    ) -> None:
        def one_pass() -> None:
            stream = shuffled(trainer, sessions, times)
            vectors = make_batches(model, sessions, stream.prefixes, size)
            trainer.train_pass(title, stream.targets, vectors, lambda done: lr_scale * (1 - done))

        trainer.resumably(one_pass)

    make_batches: BatchMaker = batches.without_neighbors
    if model.config.neighbor_count and model.HEAD_TRAINING == "joint":
        _initialize_head(model, sessions)
        make_batches = batches.with_cached_neighbors
    times = np.maximum(repeats.latest * is_latest, repeats.older * recency)
    decaying_pass(name, times, make_batches, 1, batch_size)
    decaying_pass(
        f"{name}: latest sessions", is_latest, make_batches, _CLOSING_LR_SCALE, batch_size
    )
    if model.HEAD_TRAINING == "late":
        _initialize_head(model, sessions)
        model.embedding.requires_grad_(False)
        times = 2 * is_latest * _fit_in_cache(sessions, model.config.neighbor_count)
        size = min(batch_size, _FUSION_BATCH)
        decaying_pass("Fusion", times, batches.with_cached_evidence, _CLOSING_LR_SCALE / 2, size)


@torch.no_grad()
def _initialize_head(model: Model, sessions: Sessions) -> None:
    if model.config.neighbor_count:
        sample = sessions.examples().prefixes[-_SAMPLE:]
        model.initialize_head(model.indexed(sessions).retrieve(sample, model.config))


def _fit_in_cache(sessions: Sessions, k: int) -> Flags:
    """The latest sessions whose evidence can be held at once. A gate needs no more."""
    examples = sessions.lengths - 1
    later_examples = examples.sum() - examples.cumsum()
    fits: Flags = later_examples * max(k, 100) < _MOST_CACHED_NEIGHBORS
    return fits
