"""SR-GNN (Wu, Tang, Zhu, Wang, Xie and Tan, AAAI 2019): a gated network on the session's graph."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from sessrec.data.arrays import Ints
from sessrec.modeling.config import NeuralConfig
from sessrec.modeling.nn.encoders import ATTENTION_WINDOW, AdditiveAttention, Encoder
from sessrec.modeling.nn.packing import PackedBatch
from sessrec.neighbors.kernels import compiled
from sessrec.training.neural import EncoderRecommender


class SrGnnConfig(NeuralConfig):
    """SR-GNN's settings."""

    PAPER: ClassVar[Mapping[str, Any]] = {
        **NeuralConfig.PAPER,
        "batch_size": 100,
        "decay": 0.1,
        "decay_epochs": 3,
        "weight_decay": 1e-5,
    }


class SessionGraph(Encoder):
    """One step of propagation, after which a node depends on nothing but its own edges.

    A click changes the edges of two nodes only. So a session's prefixes share their nodes: there is
    one for each click as it is left, and one for each prefix's last click.
    """

    LABELS = ("last click's node", "attended nodes")
    REASONS: ClassVar[Mapping[str, str]] = {"last click's node": "Follows your last click"}
    WINDOW = ATTENTION_WINDOW

    def __init__(self, config: NeuralConfig) -> None:
        super().__init__(config)
        dim = config.dim
        self.incoming = nn.Linear(dim, dim, bias=False)
        self.outgoing = nn.Linear(dim, dim, bias=False)
        self.update = nn.GRUCell(2 * dim, dim)
        self.query = nn.Linear(dim, dim)
        self.attention = AdditiveAttention(dim)

    @staticmethod
    def index_batch(*packed: Ints) -> tuple[Ints, ...]:
        step_sizes, items, last, counts, _, attended = packed
        before, after, earlier = _link(step_sizes, items)
        own = np.concatenate([last, np.flatnonzero(after >= 0)])
        # A last click's own way out is not known yet.
        known_ways_out = np.concatenate([earlier[last], own[len(last) :]])
        return (
            own,
            *_edges(own, before, earlier),
            *_edges(known_ways_out, after, earlier),
            _attended_nodes(own, counts, attended, earlier),
        )

    def forward(self, clicks: Tensor, batch: PackedBatch) -> Tensor:
        own, sources, source_starts, sinks, sink_starts, attended = batch.extra_indices
        # A mean over all of a node's transitions weighs an edge by its count over the degree.
        messages = [
            functional.embedding_bag(sources, self.incoming(clicks), source_starts),
            functional.embedding_bag(sinks, self.outgoing(clicks), sink_starts),
        ]
        nodes = self.update(torch.cat(messages, 1), clicks.index_select(0, own))
        last = nodes[: len(batch.last)]
        whole = self.attention(self.query(last), nodes, batch._replace(attended=attended))
        return torch.stack([last, whole], 1)


class SrGnn(EncoderRecommender[SrGnnConfig]):
    """A gated network on the session's graph."""

    CONFIG = SrGnnConfig
    ENCODER = SessionGraph


@compiled
def _link(step_sizes: Ints, items: Ints) -> tuple[Ints, Ints, Ints]:
    """For each click: the one before, the one after, and its item's previous click; or -1."""
    before, after, earlier = np.full((3, len(items)), -1)
    latest = np.full(items.max() + 1, -1)
    for first in range(step_sizes[0]):
        click, step = first, 0
        while True:
            earlier[click], latest[items[click]] = latest[items[click]], click
            if step + 1 == len(step_sizes) or first >= step_sizes[step + 1]:
                break
            after[click] = click + step_sizes[step]
            before[after[click]] = click
            click, step = after[click], step + 1
        while click >= 0:
            latest[items[click]], click = -1, before[click]
    return before, after, earlier


@compiled
def _edges(clicks: Ints, beside: Ints, earlier: Ints) -> tuple[Ints, Ints]:
    """Bags of what was `beside` each click and its item's previous ones, and where each starts."""
    starts, ends = np.empty(len(clicks), np.int64), [np.int64(0) for _ in range(0)]
    for node, click in enumerate(clicks):
        starts[node] = len(ends)
        while click >= 0 and len(ends) - starts[node] < ATTENTION_WINDOW:
            if beside[click] >= 0:
                ends.append(beside[click])
            click = earlier[click]
    return np.array(ends), starts


@compiled
def _attended_nodes(own: Ints, counts: Ints, attended: Ints, earlier: Ints) -> Ints:
    """For each pair, the node of the prefix's latest click on the same item."""
    as_left, nodes = np.empty(len(earlier), np.int64), np.empty_like(attended)
    for node in range(len(counts), len(own)):
        as_left[own[node]] = node
    heir, heir_of = np.empty(len(earlier), np.int64), np.full(len(earlier), -1)
    stop = 0
    for prefix, count in enumerate(counts):
        stop += count
        for pair in range(stop - 1, stop - 1 - count, -1):
            click = attended[pair]
            if heir_of[click] == prefix:
                nodes[pair] = heir[click]
            else:
                nodes[pair] = prefix if pair == stop - 1 else as_left[click]
            if earlier[click] >= 0:
                heir[earlier[click]], heir_of[earlier[click]] = nodes[pair], prefix
    return nodes
