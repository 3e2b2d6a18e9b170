"""Adam for the network, and the item table's own rule where it has one."""

from typing import Any

import torch
from torch import Tensor

from sessrec.modeling.nn.embedding_model import EmbeddingModel


class Optimizer:
    """Steps all weights of a `model`, at the learning rates in its config."""

    def __init__(self, model: EmbeddingModel[Any, Any]) -> None:
        self._config = model.config
        self._squares = {
            table: torch.zeros(model.item_count, device=model.device)
            for table in (model.embedding, model.inputs)
            if table.is_sparse
        }
        gates = model.gate_parameters()
        apart = {*gates, *(table.weight for table in self._squares)}
        groups: list[dict[str, Any]] = [
            {"params": [p for p in model.parameters() if p not in apart], "lr_scale": 1.0},
            {"params": gates, "lr_scale": self._config.gate_pace},
        ]
        self._adam = torch.optim.Adam(groups, weight_decay=self._config.weight_decay, fused=True)

    def step(self, loss: Tensor, lr_scale: float) -> None:
        """One step down the `loss`, at `lr_scale` times the configured learning rates."""
        loss.backward()
        for table, squares in self._squares.items():
            table.step(squares, lr_scale * self._config.item_learning_rate)
        for group in self._adam.param_groups:
            group["lr"] = lr_scale * group["lr_scale"] * self._config.learning_rate
        self._adam.step()
        self._adam.zero_grad()

    def state(self) -> dict[str, Tensor]:
        """Its moments and sums, for a checkpoint."""
        moments = self._adam.state_dict()["state"]
        return {
            **{f"{at}.squares": squares for at, squares in enumerate(self._squares.values())},
            **{f"{at}.{name}": own[name] for at, own in moments.items() for name in own},
        }

    def restore(self, state: dict[str, Tensor]) -> None:
        """Go on from such a `state`."""
        moments: dict[int, dict[str, Tensor]] = {}
        for key, tensor in state.items():
            at, name = key.split(".")
            if name == "squares":
                [*self._squares.values()][int(at)].copy_(tensor)
            else:
                moments.setdefault(int(at), {})[name] = tensor
        self._adam.load_state_dict({**self._adam.state_dict(), "state": moments})
