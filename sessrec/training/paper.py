"""The paper recipe: shuffled prefixes, with neighbors found afresh at every step."""

from functools import partial

from sessrec.data.arrays import Ints
from sessrec.data.dataset import hold_out_latest
from sessrec.data.sessions import Sessions
from sessrec.evaluation import metrics
from sessrec.evaluation.ranks import rank_examples
from sessrec.modeling.recommender import FitContext
from sessrec.training.batches import Model, with_exact_neighbors, without_neighbors
from sessrec.training.trainer import Trainer


def fit_paper(model: Model, sessions: Sessions, context: FitContext) -> None:
    """Train the `model` on the `sessions`, with the `context`'s random numbers and checkpoints.

    It stops early on validation Recall@20. To refit, it trains as many epochs again from scratch.
    """
    earlier, validation = hold_out_latest(sessions)
    trainer, held_out = Trainer(model, sessions, context), validation.examples()
    config = model.config

    def validation_ranks() -> Ints:
        indexed = model.indexed(sessions if config.rolling else earlier, validation.times.min())
        ranks: Ints = rank_examples(indexed, held_out, config)[0]
        return ranks

    epochs = trainer.train_with_early_stopping(
        lambda number: _epoch(trainer, earlier, number, f"Epoch {number}"),
        validation_ranks if len(held_out) else None,
        _recall,
    )
    if not (config.refit and len(held_out)):
        return
    trainer.checkpoints.keep()  # The next trainer draws from its random numbers.
    fresh = type(model)(config, model.item_count, model.timed).to(model.device)
    again = Trainer(fresh, sessions, context)
    for number in range(1, epochs + 1):
        step = f"Refit, epoch {number} of {epochs}"
        again.resumably(partial(_epoch, again, sessions, number, step))
    model.load_state_dict(fresh.state_dict())


def _recall(ranks: Ints) -> float:
    """Recall@20, with ties broken by MRR: on a small catalog, recall is soon perfect."""
    means = metrics.mean_metrics(ranks)
    return means["recall@20"] + means["mrr@20"] / (len(ranks) + 1)


def _epoch(trainer: Trainer, sessions: Sessions, number: int, step: str) -> None:
    config, examples = trainer.model.config, sessions.examples()
    stream = examples[trainer.random.permutation(len(examples))]
    has_head = config.neighbor_count and trainer.model.HEAD_TRAINING
    make_batches = with_exact_neighbors if has_head else without_neighbors
    trainer.train_pass(
        step,
        stream.targets,
        make_batches(trainer.model, sessions, stream.prefixes, config.batch_size),
        lambda _: config.decay ** ((number - 1) // config.decay_epochs),
    )
