"""Session encoders. Each turns a batch's clicks into a few vectors for every prefix."""

from collections.abc import Mapping
from typing import ClassVar

import torch
from torch import Tensor, nn

from sessrec.data.arrays import Ints
from sessrec.modeling.config import NeuralConfig
from sessrec.modeling.fast_ops.gru import gru_states
from sessrec.modeling.nn.packing import PackedBatch

# Attention costs a session's length squared, so it looks no further back than this.
ATTENTION_WINDOW = 100


class Encoder(nn.Module):
    """Turns each prefix into a few feature vectors, each of which becomes a part of every score.

    Its `forward(clicks [clicks, dim], batch)` returns [prefixes, len(LABELS), dim]. `config` is
    its model's settings.
    """

    LABELS: ClassVar[tuple[str, ...]]
    """What each feature is called in explanations."""
    REASONS: ClassVar[Mapping[str, str]] = {"last click": "Follows your last click"}
    """For some labels, the same in a shopper's words."""
    WINDOW: ClassVar[int] = 0
    """How many of a prefix's latest clicks the batch must pair it with."""

    def __init__(self, config: NeuralConfig) -> None:
        super().__init__()

    def encode(self, clicks: Tensor, batch: PackedBatch) -> Tensor:
        """[prefixes, len(LABELS), dim] from the vectors of the `batch`'s `clicks`."""
        features: Tensor = self(clicks, batch)
        return features

    @staticmethod
    def index_batch(*packed: Ints) -> tuple[Ints, ...]:
        """A batch's `extra_indices`, from its `packed` fields while they are still on the host."""
        return ()


class LastClick(Encoder):
    """The vector of the last click."""

    LABELS = ("last click",)

    def forward(self, clicks: Tensor, batch: PackedBatch) -> Tensor:
        return clicks.index_select(0, batch.last)[:, None]


class Gru(Encoder):
    """The state of a GRU after the last click."""

    LABELS: ClassVar[tuple[str, ...]] = ("GRU state",)

    def __init__(self, config: NeuralConfig) -> None:
        super().__init__(config)
        dim = config.dim
        self.gru = nn.GRU(dim, dim)

    def states(self, clicks: Tensor, batch: PackedBatch) -> Tensor:
        """[clicks, dim] the state after each of the `batch`'s `clicks`."""
        return gru_states(self.gru, clicks, batch.step_sizes)

    def forward(self, clicks: Tensor, batch: PackedBatch) -> Tensor:
        return self.states(clicks, batch).index_select(0, batch.last)[:, None]


class GruAndLastClick(Gru):
    """ICM-SR, Eq. 1 and 2: global preference and recent interest."""

    LABELS = ("GRU state", "last click")

    def forward(self, clicks: Tensor, batch: PackedBatch) -> Tensor:
        return torch.stack([self.states(clicks, batch), clicks], 1).index_select(0, batch.last)


class AdditiveAttention(nn.Module):
    """Sums values weighted by v . sigmoid(query + W value). NARM and STAMP take no softmax."""

    def __init__(self, dim: int) -> None:
        super().__init__()
        self.key = nn.Linear(dim, dim, bias=False)
        self.score = nn.Linear(dim, 1, bias=False)

    def forward(self, queries: Tensor, values: Tensor, batch: PackedBatch) -> Tensor:
        """[prefixes, dim] from a `batch`'s `queries` [prefixes, dim] and `values` [clicks, dim]."""
        hidden = queries.index_select(0, batch.owners)  # [pairs, dim]
        hidden += self.key(values).index_select(0, batch.attended)
        weights = self.score(hidden.sigmoid_())
        return batch.sum_by_prefix(weights * values.index_select(0, batch.attended))


class NarmEncoder(Gru):
    """The last GRU state (c_seq), and attention over all states (c_interest)."""

    LABELS = ("GRU state", "attended clicks")
    WINDOW = ATTENTION_WINDOW

    def __init__(self, config: NeuralConfig) -> None:
        super().__init__(config)
        dim = config.dim
        self.query = nn.Linear(dim, dim, bias=False)
        self.attention = AdditiveAttention(dim)

    def forward(self, clicks: Tensor, batch: PackedBatch) -> Tensor:
        states = self.states(clicks, batch)
        last = states.index_select(0, batch.last)
        return torch.stack([last, self.attention(self.query(last), states, batch)], 1)


class StampEncoder(Encoder):
    """The last click (c_latest) and attention over all clicks (c_interest), each through tanh."""

    LABELS = ("last click", "attended clicks")
    WINDOW = ATTENTION_WINDOW

    def __init__(self, config: NeuralConfig) -> None:
        super().__init__(config)
        dim = config.dim
        self.query = nn.Linear(2 * dim, dim)
        self.attention = AdditiveAttention(dim)
        self.latest = nn.Linear(dim, dim)
        self.interest = nn.Linear(dim, dim)

    def forward(self, clicks: Tensor, batch: PackedBatch) -> Tensor:
        last = clicks.index_select(0, batch.last)
        total = batch.sum_by_prefix(clicks.index_select(0, batch.attended))
        queries = self.query(torch.cat([last, total / batch.counts[:, None]], 1))
        interest = self.attention(queries, clicks, batch)
        return torch.stack([self.latest(last), self.interest(interest)], 1).tanh()


class WeightedClicks(Gru):
    """The clicks' mean, weighted by what and how far back each is; the last click; a GRU."""

    LABELS = ("weighted clicks", "last click", "GRU state")
    WINDOW = 32

    def __init__(self, config: NeuralConfig) -> None:
        super().__init__(config)
        dim = config.dim
        self.by_distance = nn.Parameter(-0.5 * torch.arange(self.WINDOW).log1p())
        self.by_item = nn.Linear(dim, 1, bias=False)

    def forward(self, clicks: Tensor, batch: PackedBatch) -> Tensor:
        owners, attended = batch.owners, batch.attended
        ends = batch.counts.cumsum(0).index_select(0, owners)
        clicks_back = ends - torch.arange(1, len(owners) + 1, device=clicks.device)
        logits = self.by_item(clicks).float().index_select(0, attended)
        logits = logits + self.by_distance.index_select(0, clicks_back)[:, None]
        weights = logits.clamp(-30, 30).exp()
        total = batch.sum_by_prefix(weights * clicks.index_select(0, attended))
        mean = total / batch.sum_by_prefix(weights)
        last_click = clicks.index_select(0, batch.last)
        last_state = self.states(clicks, batch).index_select(0, batch.last)
        return torch.stack([mean, last_click, last_state], 1)
