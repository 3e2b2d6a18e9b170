"""Passes over examples, early stopping and checkpoints. The recipes say in which order."""

import copy
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from typing import Any

import numpy as np
import torch
from torch import Tensor

from sessrec.data.arrays import Ints
from sessrec.data.sessions import Sessions
from sessrec.evaluation import metrics
from sessrec.modeling.checkpoints import State
from sessrec.modeling.devices import mixed_precision
from sessrec.modeling.nn.embedding_model import EmbeddingModel
from sessrec.modeling.nn.item_table import ItemTable
from sessrec.modeling.recommender import FitContext
from sessrec.modeling.tensors import to_device
from sessrec.training.loop import Schedule, run_pass
from sessrec.training.loss import SampledSoftmax, bpr, full_softmax
from sessrec.training.optimizer import Optimizer


class Trainer:
    """Trains a `model` on examples from the `sessions`, pass by pass, as a recipe directs.

    The `context` gives it random numbers, and takes its history and its checkpoints.
    """

    def __init__(
        self, model: EmbeddingModel[Any, Any], sessions: Sessions, context: FitContext
    ) -> None:
        self.model, self.random, self.progress = model, context.random, context.progress
        self.history, self.checkpoints = context.history, context.checkpoints
        self._best_weights: dict[str, Tensor] = {}
        self._optimizer = Optimizer(model)
        self._loss: Callable[[ItemTable, Tensor, Tensor], Tensor] = full_softmax
        if model.config.loss == "bpr":
            self._loss = bpr
        elif model.config.negatives:
            clicks = np.bincount(sessions.items, minlength=model.item_count)
            self._loss = SampledSoftmax(
                clicks, model.config.negatives, model.config.cosine_scale, model.device, self.random
            )

    def train_pass(
        self, name: str, targets: Ints, batches: Iterator[Tensor], schedule: Schedule
    ) -> None:
        """One pass over a stream of examples, which adds a row to the history.

        Args:
            name: What the pass is called there.
            targets: Each example's next item.
            batches: The examples' preference vectors, batch after batch.
            schedule: Scales the learning rates along the pass.
        """
        start = time.perf_counter()
        self.model.train()
        losses = self._losses(to_device(targets, self.model.device), batches)
        loss = run_pass(name, losses, len(targets), self._optimizer, schedule, self.progress)
        seconds = time.perf_counter() - start
        self.history.append(
            {"step": name, "examples": len(targets), "loss": loss, "seconds": seconds}
        )

    def _losses(self, targets: Tensor, batches: Iterator[Tensor]) -> Iterator[tuple[Tensor, int]]:
        model, done = self.model, 0
        precision = mixed_precision(model.device) if model.config.negatives else nullcontext()
        while done < len(targets):
            with precision:
                vectors = next(batches).float()
                queries, size = vectors * model.scale(vectors), len(vectors)
                loss = self._loss(model.embedding, queries, targets[done : done + size])
            yield loss, size
            done += size

    def resumably(self, one_pass: Callable[[], None]) -> None:
        """Call `one_pass`, which adds a row to the history, unless a stopped training did so."""
        if row := self.checkpoints.skip(self._restore):
            self.history.append(row)
        else:
            one_pass()
            self.checkpoints.save(self.history[-1], self._state)

    def train_with_early_stopping(
        self,
        epoch: Callable[[int], None],
        validation_ranks: Callable[[], Ints] | None,
        metric: Callable[[Ints], float],
        least_gain: float = 0.0,
    ) -> int:
        """Run epochs until validation stops gaining. Keeps the best one, and returns its number.

        Args:
            epoch: Trains the epoch with this number, from 1.
            validation_ranks: Ranks the validation examples. Without it, all epochs are run.
            metric: How good such ranks are.
            least_gain: A smaller relative gain does not count as one.
        """
        config = self.model.config
        best, best_epoch, last_gain = -np.inf, 0, 0

        def validated_epoch() -> None:
            epoch(number)
            if validation_ranks:
                ranks = validation_ranks()
                self.history[-1] |= {
                    "validation": metrics.mean_metrics(ranks),
                    "merit": metric(ranks),
                }
                if metric(ranks) > best:
                    self._best_weights = copy.deepcopy(self.model.state_dict())

        for number in range(1, config.epochs + 1):
            self.resumably(validated_epoch)
            if validation_ranks is None:
                continue
            reached = self.history[-1]["merit"]
            if reached > best * (1 + least_gain):
                last_gain = number
            if reached > best:
                best, best_epoch = reached, number
            if number - last_gain >= config.patience:
                break
        if self._best_weights:
            self.model.load_state_dict(self._best_weights)
            self._best_weights = {}
        return best_epoch or config.epochs

    def _state(self) -> State:
        parts = {
            "weights": self.model.state_dict(),
            "best": self._best_weights,
            "optimizer": self._optimizer.state(),
            "random": {"cpu": torch.get_rng_state()},
        }
        if self.model.device.type == "cuda":
            parts["random"]["cuda"] = torch.cuda.get_rng_state(self.model.device)
        tensors = {f"{part}/{key}": own[key] for part, own in parts.items() for key in own}
        return State(tensors, dict(self.random.bit_generator.state))

    def _restore(self, state: State) -> None:
        parts: dict[str, dict[str, Tensor]] = defaultdict(dict)
        for name, tensor in state.tensors.items():
            part, _, key = name.partition("/")
            parts[part][key] = tensor
        self.model.load_state_dict(parts["weights"])
        self._best_weights = parts["best"]
        self._optimizer.restore(parts["optimizer"])
        self.random.bit_generator.state = state.notes
        torch.set_rng_state(parts["random"]["cpu"])
        if self.model.device.type == "cuda" and "cuda" in parts["random"]:
            torch.cuda.set_rng_state(parts["random"]["cuda"], self.model.device)
