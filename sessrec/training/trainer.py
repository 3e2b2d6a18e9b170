"""The one training loop, and early stopping. The recipes say what to feed them."""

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
from sessrec.errors import SessrecError
from sessrec.evaluation import metrics
from sessrec.modeling.checkpoints import Checkpoints, History, State
from sessrec.modeling.devices import mixed_precision
from sessrec.modeling.nn.embedding_model import EmbeddingModel
from sessrec.modeling.nn.item_table import ItemTable
from sessrec.modeling.tensors import to_device
from sessrec.progress import Progress
from sessrec.training.loss import SampledSoftmax, bpr, full_softmax
from sessrec.training.optimizer import Optimizer


class Trainer:
    def __init__(
        self,
        model: EmbeddingModel[Any],
        sessions: Sessions,
        random: np.random.Generator,
        progress: Progress,
        history: History | None = None,
        checkpoints: Checkpoints | None = None,
    ) -> None:
        self.model, self.random, self.progress = model, random, progress
        self.history = [] if history is None else history
        self.checkpoints = checkpoints or Checkpoints()
        self._best_weights: dict[str, Tensor] = {}
        self._optimizer = Optimizer(model)
        self._loss: Callable[[ItemTable, Tensor, Tensor], Tensor] = full_softmax
        if model.config.loss == "bpr":
            self._loss = bpr
        elif model.config.negatives:
            clicks = np.bincount(sessions.items, minlength=model.item_count)
            self._loss = SampledSoftmax(
                clicks, model.config.negatives, model.config.cosine_scale, model.device, random
            )

    def learn(
        self,
        step: str,
        targets: Ints,
        batches: Iterator[Tensor],
        pace: Callable[[float], float],
    ) -> None:
        """One pass over a stream of examples, given as batches of preference vectors.

        `pace` maps the share of the pass that is done to a factor on the learning rates.
        """
        model, start, done = self.model.train(), time.perf_counter(), 0
        wanted, total = to_device(targets, model.device), torch.zeros((), device=model.device)
        precision = mixed_precision(model.device) if model.config.negatives else nullcontext()
        while done < len(targets):
            with precision:
                vectors = next(batches).float()
                queries, size = vectors * model.scale(vectors), len(vectors)
                loss = self._loss(model.embedding, queries, wanted[done : done + size])
            self._optimizer.step(loss, pace((done + size / 2) / len(targets)))
            total.add_(loss.detach(), alpha=size)
            done += size
            self.progress(step, done, len(targets))
        mean = total.item() / max(len(targets), 1)
        if not np.isfinite(mean):
            raise SessrecError(f"Training diverged in {step!r}. Lower the setting learning_rate.")
        seconds = time.perf_counter() - start
        self.history.append(
            {"step": step, "examples": len(targets), "loss": mean, "seconds": seconds}
        )

    def resumably(self, one_pass: Callable[[], None]) -> None:
        """Do what adds one row to the history, unless a stopped training has done it already."""
        if row := self.checkpoints.skip(self._restore):
            self.history.append(row)
        else:
            one_pass()
            self.checkpoints.save(self.history[-1], self._state)

    def stop_early(
        self,
        epoch: Callable[[int], None],
        validation_ranks: Callable[[], Ints] | None,
        merit: Callable[[Ints], float],
        least_gain: float = 0.0,
    ) -> int:
        """Run epochs from 1 until validation stops gaining. Keeps the best, and returns which."""
        config = self.model.config
        best, best_epoch, last_gain = -np.inf, 0, 0

        def validated_epoch() -> None:
            epoch(number)
            if validation_ranks:
                ranks = validation_ranks()
                self.history[-1] |= {"validation": metrics.overall(ranks), "merit": merit(ranks)}
                if merit(ranks) > best:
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
