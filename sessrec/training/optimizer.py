"""Adam for the network, and a rule of its own for an item table with a sparse gradient."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from sessrec.models.neural import NeuralModel

_TINY = 1e-20


class Optimizer:
    """With sampled softmax, a step costs the rows that it touched and not the whole catalog."""

    def __init__(self, model: NeuralModel[Any]) -> None:
        self._config = model.config
        self._table = model.embedding.weight
        self._sparse = model.embedding.sparse
        gates = model.gate_parameters()
        apart = {*gates, self._table} if self._sparse else set(gates)
        groups: list[dict[str, Any]] = [
            {"params": [p for p in model.parameters() if p not in apart], "pace": 1.0},
            {"params": gates, "pace": self._config.gate_pace},
        ]
        self._adam = torch.optim.Adam(groups, weight_decay=self._config.weight_decay, fused=True)
        self._squares = self._table.new_zeros(len(self._table), 1)

    @torch.no_grad()
    def step(self, loss: Tensor, pace: float) -> None:
        """One step down the loss, at `pace` times the configured learning rates."""
        loss.backward()
        if self._sparse and self._table.grad is not None:
            self._step_rows(self._table.grad.coalesce(), pace * self._config.item_learning_rate)
            self._table.grad = None
        for group in self._adam.param_groups:
            group["lr"] = pace * group["pace"] * self._config.learning_rate
        self._adam.step()
        self._adam.zero_grad()

    def _step_rows(self, gradient: Tensor, rate: float) -> None:
        """Adagrad with one sum for each row: rare items take long steps, popular ones short."""
        rows, values = gradient.indices()[0], gradient.values()
        squares = self._squares.index_select(0, rows) + values.norm(dim=1, keepdim=True).square()
        self._squares.index_copy_(0, rows, squares)
        moved = self._table.index_select(0, rows)
        moved.addcmul_(values, (squares + _TINY).rsqrt(), value=-rate)
        if self._config.cosine_scale:  # A row that grew would turn ever more slowly.
            moved = functional.normalize(moved, out=moved)
        self._table.index_copy_(0, rows, moved)
