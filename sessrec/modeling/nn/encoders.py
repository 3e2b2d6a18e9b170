"""Session encoders. Each turns a batch's clicks into a few vectors for every prefix."""

from typing import ClassVar

import torch
from torch import Tensor, nn

from sessrec.data.arrays import Ints
from sessrec.modeling.fast_ops.gru import gru_states
from sessrec.modeling.nn.packing import PackedBatch

# Attention costs a session's length squared, so it looks no further back than this.
ATTENTION_WINDOW = 100


class Encoder(nn.Module):
    """`forward(clicks [clicks, dim], layout)` returns `[prefixes, len(LABELS), dim]`."""

    LABELS: ClassVar[tuple[str, ...]]
    WINDOW: ClassVar[int] = 0
    """How many of a prefix's latest clicks the layout must pair it with."""

    def __init__(self, dim: int) -> None:
        super().__init__()

    @staticmethod
    def wire(*packed: Ints) -> tuple[Ints, ...]:
        """The layout's `wiring`, from its other fields while they are still on the host."""
        return ()


class LastClick(Encoder):
    LABELS = ("last click",)

    def forward(self, clicks: Tensor, layout: PackedBatch) -> Tensor:
        return clicks.index_select(0, layout.last)[:, None]


class Gru(Encoder):
    LABELS: ClassVar[tuple[str, ...]] = ("GRU state",)

    def __init__(self, dim: int) -> None:
        super().__init__(dim)
        self.gru = nn.GRU(dim, dim)

    def states(self, clicks: Tensor, layout: PackedBatch) -> Tensor:
        """[clicks, dim] the state after each click."""
        return gru_states(self.gru, clicks, layout.step_sizes)

    def forward(self, clicks: Tensor, layout: PackedBatch) -> Tensor:
        return self.states(clicks, layout).index_select(0, layout.last)[:, None]


class GruAndLastClick(Gru):
    """ICM-SR, Eq. 1 and 2: global preference and recent interest."""

    LABELS = ("GRU state", "last click")

    def forward(self, clicks: Tensor, layout: PackedBatch) -> Tensor:
        return torch.stack([self.states(clicks, layout), clicks], 1).index_select(0, layout.last)


class AdditiveAttention(nn.Module):
    """Sums values weighted by v . sigmoid(query + W value). NARM and STAMP take no softmax."""

    def __init__(self, dim: int) -> None:
        super().__init__()
        self.key = nn.Linear(dim, dim, bias=False)
        self.score = nn.Linear(dim, 1, bias=False)

    def forward(self, queries: Tensor, values: Tensor, layout: PackedBatch) -> Tensor:
        """[prefixes, dim] from `queries` [prefixes, dim] and `values` [clicks, dim]."""
        hidden = queries.index_select(0, layout.owners)  # [pairs, dim]
        hidden += self.key(values).index_select(0, layout.attended)
        weights = self.score(hidden.sigmoid_())
        return layout.sum_by_prefix(weights * values.index_select(0, layout.attended))


class Narm(Gru):
    """The last GRU state (c_seq), and attention over all states (c_interest)."""

    LABELS = ("GRU state", "attended clicks")
    WINDOW = ATTENTION_WINDOW

    def __init__(self, dim: int) -> None:
        super().__init__(dim)
        self.query = nn.Linear(dim, dim, bias=False)
        self.attention = AdditiveAttention(dim)

    def forward(self, clicks: Tensor, layout: PackedBatch) -> Tensor:
        states = self.states(clicks, layout)
        last = states.index_select(0, layout.last)
        return torch.stack([last, self.attention(self.query(last), states, layout)], 1)


class Stamp(Encoder):
    """The last click (c_latest) and attention over all clicks (c_interest), each through tanh."""

    LABELS = ("last click", "attended clicks")
    WINDOW = ATTENTION_WINDOW

    def __init__(self, dim: int) -> None:
        super().__init__(dim)
        self.query = nn.Linear(2 * dim, dim)
        self.attention = AdditiveAttention(dim)
        self.latest = nn.Linear(dim, dim)
        self.interest = nn.Linear(dim, dim)

    def forward(self, clicks: Tensor, layout: PackedBatch) -> Tensor:
        last = clicks.index_select(0, layout.last)
        total = layout.sum_by_prefix(clicks.index_select(0, layout.attended))
        queries = self.query(torch.cat([last, total / layout.counts[:, None]], 1))
        interest = self.attention(queries, clicks, layout)
        return torch.stack([self.latest(last), self.interest(interest)], 1).tanh()


class WeightedClicks(Gru):
    """The clicks' mean, weighted by what and how far back each is; the last click; a GRU."""

    LABELS = ("weighted clicks", "last click", "GRU state")
    WINDOW = 32

    def __init__(self, dim: int) -> None:
        super().__init__(dim)
        # Never on the meta device: see `fill_normal`.
        self.by_distance = nn.Parameter(-0.5 * torch.arange(self.WINDOW, device="cpu").log1p())
        self.by_item = nn.Linear(dim, 1, bias=False)

    def forward(self, clicks: Tensor, layout: PackedBatch) -> Tensor:
        owners, attended = layout.owners, layout.attended
        ends = layout.counts.cumsum(0).index_select(0, owners)
        distances = ends - torch.arange(1, len(owners) + 1, device=clicks.device)
        logits = self.by_item(clicks).float().index_select(0, attended)
        weights = (
            (logits + self.by_distance.index_select(0, distances)[:, None]).clamp(-30, 30).exp()
        )
        total = layout.sum_by_prefix(weights * clicks.index_select(0, attended))
        mean = total / layout.sum_by_prefix(weights)
        latest = (
            values.index_select(0, layout.last) for values in (clicks, self.states(clicks, layout))
        )
        return torch.stack([mean, *latest], 1)
