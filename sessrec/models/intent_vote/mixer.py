"""IntentVote's mixer: a small network from an item's features to a correction of its score."""

import torch
from torch import Tensor, nn

_WIDTHS = 64, 32
_LEAST_SPREAD = 0.1  # A feature that hardly varied in training must not be blown up.


class Mixer(nn.Module):
    """A linear term plus two ReLU layers, over an item's features and its query's context."""

    centers: Tensor
    scales: Tensor
    context_centers: Tensor
    context_scales: Tensor

    def __init__(self, feature_count: int, context_count: int) -> None:
        super().__init__()
        for name, size in (("", feature_count), ("context_", context_count)):
            self.register_buffer(f"{name}centers", torch.zeros(size))
            self.register_buffer(f"{name}scales", torch.zeros(size))
        self.first = nn.Linear(feature_count, _WIDTHS[0], bias=False)
        self.context = nn.Linear(context_count, _WIDTHS[0])
        self.second = nn.Linear(*_WIDTHS)
        # With these at zero, the scores start as the encoder's.
        self.last = nn.Parameter(torch.zeros(_WIDTHS[1]))
        self.direct = nn.Parameter(torch.zeros(feature_count))
        self.bias = nn.Parameter(torch.zeros(()))

    @property
    def fitted(self) -> bool:
        """Whether training has used it. Until then, as with k=0, its scales are all zero."""
        return bool(self.scales.any())

    def standardize(self, features: Tensor, context: Tensor, centered: slice) -> None:
        """Take centers and scales from a sample of `features` and `context`.

        Outside the `centered` features, zero stays zero.
        """
        self.centers[centered] = features[:, centered].mean(0)
        self.scales.copy_(1 / (features.std(0, correction=0) + _LEAST_SPREAD))
        self.context_centers.copy_(context.mean(0))
        self.context_scales.copy_(1 / (context.std(0, correction=0) + _LEAST_SPREAD))

    def _offsets(self, context: Tensor) -> Tensor:
        offsets: Tensor = self.context((context - self.context_centers) * self.context_scales)
        return offsets[..., None, :]

    def _hidden(self, inputs: Tensor, context: Tensor) -> tuple[Tensor, Tensor]:
        first = self.first(inputs).add_(self._offsets(context)).relu_()
        return first, self.second(first).relu_()

    def forward(self, features: Tensor, context: Tensor) -> Tensor:
        """[queries, items] from `features` [queries, items, any] and `context` [queries, any]."""
        inputs = torch.addcmul(-self.centers * self.scales, features, self.scales)
        _, second = self._hidden(inputs, context)
        with torch.autocast(inputs.device.type, enabled=False):
            return second.float() @ self.last + inputs @ self.direct + self.bias

    def split(self, features: Tensor, context: Tensor) -> tuple[Tensor, Tensor]:
        """Corrections as a term for each of the `features`, and a bias for its `context`.

        With the ReLU masks held as observed, the network is affine in the features.
        """
        inputs = (features - self.centers) * self.scales
        first, second = self._hidden(inputs, context)
        through_second = (second > 0) * self.last
        through_first = (first > 0) * (through_second @ self.second.weight)
        slopes = through_first @ self.first.weight + self.direct
        bias = (through_first * self._offsets(context)).sum(-1) + through_second @ self.second.bias
        return slopes * inputs, bias + self.bias
