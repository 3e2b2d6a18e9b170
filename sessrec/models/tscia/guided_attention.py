"""TSCIA's time-aware guided attention (section 2.3), and its exact split into parts."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from sessrec.modeling.tensors import masked_softmax


@dataclass(frozen=True)
class Attended:
    """The block's output, and what is needed to take it apart."""

    output: Tensor  # [queries, dim] c_neighbor
    probes: Tensor  # [queries, heads, dim] a key's logit is its dot product with these
    attention: Tensor  # [queries, heads, k]
    first_sum: Tensor  # [queries, dim] going into the first norm
    active: Tensor  # [queries, 4 dim] after the ReLU
    second_sum: Tensor  # [queries, dim] going into the second norm


class GuidedAttention(nn.Module):
    """One post-norm Transformer block whose only query is the ongoing session."""

    def __init__(self, dim: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.query = nn.Linear(dim, dim, bias=False)
        self.key = nn.Linear(dim, dim, bias=False)
        self.value = nn.Linear(dim, dim, bias=False)
        self.output = nn.Linear(dim, dim, bias=False)
        self.first_norm = nn.LayerNorm(dim)
        self.widen = nn.Linear(dim, 4 * dim)
        self.narrow = nn.Linear(4 * dim, dim)
        self.second_norm = nn.LayerNorm(dim)

    def forward(self, queries: Tensor, neighbors: Tensor, present: Tensor) -> Attended:
        """`queries` [queries, dim], `neighbors` [queries, k, dim], `present` [queries, k].

        Eq. 2 and 3, with W_K moved to the query's side and W_V applied after the sum. The result
        is the same, and no matrix is applied to each of the k neighbors.
        """
        per_head = self.query(queries).unflatten(1, (self.heads, -1))
        keys = self.key.weight.unflatten(0, (self.heads, -1))
        probes = torch.einsum("qhe,hed->qhd", per_head * per_head.shape[2] ** -0.5, keys)
        attention = masked_softmax(probes @ neighbors.mT, present[:, None])
        first_sum = queries + self._project(attention @ neighbors)
        normed = self.first_norm(first_sum)
        active = self.widen(normed).relu()
        second_sum = normed + self.narrow(active)
        return Attended(
            self.second_norm(second_sum), probes, attention, first_sum, active, second_sum
        )

    def _project(self, mixed: Tensor) -> Tensor:
        """[rows, heads, dim] -> [rows, dim] through each head's W_V, then W_O."""
        values = self.value.weight.unflatten(0, (self.heads, -1))
        projected: Tensor = self.output(torch.einsum("rhd,hed->rhe", mixed, values).flatten(1))
        return projected

    def split(self, attended: Attended, row: int, query: Tensor, terms: Tensor) -> Tensor:
        """Split one `row` of what was `attended` into a bias, the `query`'s residual and each term.

        `terms` [terms, k, dim] sum to the neighbors' vectors. With the attention, the norms'
        deviations and the ReLU's mask held as observed, the block is affine in them.
        Returns [2 + terms * k, dim].
        """
        mixed = attended.attention[row].T[None, :, :, None] * terms[:, :, None]
        parts = torch.cat(
            [torch.zeros_like(query)[None], query[None], self._project(mixed.flatten(0, 1))]
        )
        parts = _split_norm(self.first_norm, parts, attended.first_sum[row])
        wide = _split_linear(self.widen, parts) * (attended.active[row] > 0)
        parts = parts + _split_linear(self.narrow, wide)
        return _split_norm(self.second_norm, parts, attended.second_sum[row])


def _split_linear(layer: nn.Linear, parts: Tensor) -> Tensor:
    result = parts @ layer.weight.T
    result[0] += layer.bias
    return result


def _split_norm(norm: nn.LayerNorm, parts: Tensor, observed: Tensor) -> Tensor:
    deviation = (observed.var(correction=0) + norm.eps).sqrt()
    result = (parts - parts.mean(1, keepdim=True)) / deviation * norm.weight
    result[0] += norm.bias
    return result
