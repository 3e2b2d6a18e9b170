"""The paper recipe: shuffled prefixes, with neighbors found afresh at every step."""

from collections.abc import Callable
from functools import partial

from sessrec.data.arrays import Ints
from sessrec.data.dataset import hold_out_latest
from sessrec.data.sessions import Sessions
from sessrec.evaluation import metrics
from sessrec.evaluation.ranks import rank_examples
from sessrec.training.batches import exact_neighbors, no_neighbors
from sessrec.training.trainer import Trainer


def fit_paper(new_trainer: Callable[[], Trainer], sessions: Sessions) -> Trainer:
    """Stop early on validation Recall@20; to refit, train as many epochs again from scratch."""
    earlier, validation = hold_out_latest(sessions)
    trainer, held_out = new_trainer(), validation.examples()
    config = trainer.model.config

    def validation_ranks() -> Ints:
        model = trainer.model.indexed(
            sessions if config.rolling else earlier, validation.times.min()
        )
        ranks: Ints = rank_examples(model, held_out, config)[0]
        return ranks

    epochs = trainer.stop_early(
        lambda number: _epoch(trainer, earlier, number, f"Epoch {number}"),
        validation_ranks if len(held_out) else None,
        _merit,
    )
    if not (config.refit and len(held_out)):
        return trainer
    trainer.checkpoints.keep()  # The next trainer draws from its random numbers.
    again = new_trainer()
    for number in range(1, epochs + 1):
        step = f"Refit, epoch {number} of {epochs}"
        again.resumably(partial(_epoch, again, sessions, number, step))
    return again


def _merit(ranks: Ints) -> float:
    """Recall@20, with ties broken by MRR: on a small catalog, recall is soon perfect."""
    means = metrics.overall(ranks)
    return means["recall@20"] + means["mrr@20"] / (len(ranks) + 1)


def _epoch(trainer: Trainer, sessions: Sessions, number: int, step: str) -> None:
    config, examples = trainer.model.config, sessions.examples()
    stream = examples[trainer.random.permutation(len(examples))]
    feed = exact_neighbors if config.neighbor_count and trainer.model.HEAD else no_neighbors
    trainer.learn(
        step,
        stream.targets,
        feed(trainer.model, sessions, stream.prefixes, config.batch_size),
        lambda _: config.decay ** ((number - 1) // config.decay_epochs),
    )
