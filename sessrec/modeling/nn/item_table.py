"""The items' vectors. Under sampled softmax, a step costs the rows that it looked up."""

import torch
from torch import Tensor, nn
from torch.nn import functional

_TINY = 1e-20


class ItemTable(nn.Module):
    """An embedding of `count` items in `dim` dimensions, scaled to `unit_length` if so asked."""

    def __init__(self, count: int, dim: int, unit_length: bool, is_sparse: bool) -> None:
        super().__init__()
        self.weight = nn.Parameter(nn.init.normal_(torch.empty(count, dim), std=dim**-0.5))
        self.unit_length = unit_length
        self.is_sparse = is_sparse
        """Whether `step` trains the table, and not an optimizer that goes over all of it."""
        self._looked_up: list[tuple[Tensor, Tensor, Tensor | None]] = []

    def forward(self, items: Tensor | None = None) -> Tensor:
        """[items, dim] for these `items`, or for all."""
        if items is not None and self.is_sparse and self.training and torch.is_grad_enabled():
            return self._look_up_to_learn(items)
        vectors = self.weight if items is None else self.weight.index_select(0, items)
        return functional.normalize(vectors, dim=-1) if self.unit_length else vectors

    def _look_up_to_learn(self, items: Tensor) -> Tensor:
        vectors, lengths = self.weight.detach().index_select(0, items), None
        if self.unit_length:
            lengths = torch.linalg.vector_norm(vectors, dim=1, keepdim=True)
            vectors /= lengths
        if self.weight.requires_grad:
            self._looked_up.append((items, vectors.requires_grad_(), lengths))
        return vectors

    @torch.no_grad()
    def step(self, squares: Tensor, rate: float) -> None:
        """Adagrad with one sum for each item: rare items take long steps, popular ones short.

        `squares` [items] are those sums of squared gradients, and `rate` is the learning rate.
        """
        moves = []
        for items, vectors, lengths in self._looked_up:
            if (gradient := vectors.grad) is None:
                continue
            if lengths is not None:  # Only the part that turns a vector counts.
                gradient.addcmul_(vectors, (gradient * vectors).sum(1, keepdim=True), value=-1)
            squares.index_add_(0, items, torch.linalg.vector_norm(gradient, dim=1).square())
            moves.append((items, gradient, lengths))
        for items, gradient, lengths in moves:
            sizes = -rate * (squares.index_select(0, items)[:, None] + _TINY).rsqrt()
            # A row that has grown needs a longer step to turn as far.
            self.weight.index_add_(
                0, items, gradient.mul_(sizes if lengths is None else sizes * lengths)
            )
        self._looked_up.clear()
