"""Session encoders. Each turns a batch's clicks into a few vectors for every prefix."""

from typing import ClassVar

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import PackedSequence

from sessrec.models.layout import Layout

# Attention costs a session's length squared, so it looks no further back than this.
ATTENTION_WINDOW = 100


class Encoder(nn.Module):
    """`forward(clicks [clicks, dim], layout)` returns `[prefixes, len(LABELS), dim]`."""

    LABELS: ClassVar[tuple[str, ...]]

    def __init__(self, dim: int) -> None:
        super().__init__()


class Gru(Encoder):
    LABELS: ClassVar[tuple[str, ...]] = ("GRU state",)

    def __init__(self, dim: int) -> None:
        super().__init__(dim)
        self.gru = nn.GRU(dim, dim)

    def states(self, clicks: Tensor, layout: Layout) -> Tensor:
        """[clicks, dim] the state after each click."""
        packed, _ = self.gru(PackedSequence(clicks, torch.tensor(layout.step_sizes)))
        states: Tensor = packed.data
        return states

    def forward(self, clicks: Tensor, layout: Layout) -> Tensor:
        return self.states(clicks, layout).index_select(0, layout.last)[:, None]


class GruAndLastClick(Gru):
    """ICM-SR, Eq. 1 and 2: global preference and recent interest."""

    LABELS = ("GRU state", "last click")

    def forward(self, clicks: Tensor, layout: Layout) -> Tensor:
        return torch.stack([self.states(clicks, layout), clicks], 1).index_select(0, layout.last)


class AdditiveAttention(nn.Module):
    """Sums values weighted by v . sigmoid(query + W value). NARM and STAMP take no softmax."""

    def __init__(self, dim: int) -> None:
        super().__init__()
        self.key = nn.Linear(dim, dim, bias=False)
        self.score = nn.Linear(dim, 1, bias=False)

    def forward(self, queries: Tensor, values: Tensor, owners: Tensor, clicks: Tensor) -> Tensor:
        hidden = queries.index_select(0, owners) + self.key(values).index_select(0, clicks)
        weighted = self.score(hidden.sigmoid()) * values.index_select(0, clicks)  # [pairs, dim]
        return torch.zeros_like(queries).index_add(0, owners, weighted)


class Narm(Gru):
    """The last GRU state (c_seq), and attention over all states (c_interest)."""

    LABELS = ("GRU state", "attended clicks")

    def __init__(self, dim: int) -> None:
        super().__init__(dim)
        self.query = nn.Linear(dim, dim, bias=False)
        self.attention = AdditiveAttention(dim)

    def forward(self, clicks: Tensor, layout: Layout) -> Tensor:
        states = self.states(clicks, layout)
        last = states.index_select(0, layout.last)
        owners, attended, _ = layout.pairs(ATTENTION_WINDOW)
        return torch.stack([last, self.attention(self.query(last), states, owners, attended)], 1)


class Stamp(Encoder):
    """The last click (c_latest) and attention over all clicks (c_interest), each through tanh."""

    LABELS = ("last click", "attended clicks")

    def __init__(self, dim: int) -> None:
        super().__init__(dim)
        self.query = nn.Linear(2 * dim, dim)
        self.attention = AdditiveAttention(dim)
        self.latest = nn.Linear(dim, dim)
        self.interest = nn.Linear(dim, dim)

    def forward(self, clicks: Tensor, layout: Layout) -> Tensor:
        last = clicks.index_select(0, layout.last)
        owners, attended, counts = layout.pairs(ATTENTION_WINDOW)
        total = torch.zeros_like(last).index_add(0, owners, clicks.index_select(0, attended))
        queries = self.query(torch.cat([last, total / counts[:, None]], 1))
        interest = self.attention(queries, clicks, owners, attended)
        return torch.stack([self.latest(last), self.interest(interest)], 1).tanh()
