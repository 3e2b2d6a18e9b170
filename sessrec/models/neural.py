"""What all neural models share: item vectors, an encoder, and scores as dot products."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import ClassVar, TypeVar

import torch
from torch import Tensor, nn
from torch.nn import functional

from sessrec.data.arrays import Ints, Singles, slices
from sessrec.data.sessions import Prefixes
from sessrec.models.base import Evidence, Prediction, Recommender
from sessrec.models.config import NeuralConfig
from sessrec.models.encoders import Encoder
from sessrec.models.layout import Layout
from sessrec.models.tensors import dot_products, to_device, to_host
from sessrec.models.trace import Intent, NeighborTrace, Part, Trace

NeuralConfigT = TypeVar("NeuralConfigT", bound=NeuralConfig)

_PREFIXES_PER_PASS = 4096
_INPUT_SIZE = 0.4  # Root mean square of a clicked item's vector, where vectors are normalized.
_TINY = 1e-12


@dataclass(frozen=True)
class Breakdown:
    """One query's preference vector as a sum of labeled vectors."""

    parts: list[Part]
    vectors: Tensor  # [parts, dim]
    neighbors: NeighborTrace | None = None
    intent: Intent | None = None
    neighbor_gate: Singles | None = None


@dataclass(frozen=True)
class Preference:
    vectors: Tensor  # [queries, dim]
    breakdown: Callable[[int], Breakdown]


class NeuralModel(Recommender[NeuralConfigT]):
    """On its own, an encoder without neighbors. Subclasses override `find` and `fuse`."""

    ENCODER: ClassVar[type[Encoder]]
    LATE_HEAD: ClassVar[bool] = False
    """Whether the fast recipe attaches neighbors only once the encoder is final."""

    def __init__(self, config: NeuralConfigT, item_count: int, timed: bool) -> None:
        super().__init__(config, item_count, timed)
        self.embedding = nn.Embedding(item_count, config.dim, sparse=config.negatives > 0)
        nn.init.normal_(self.embedding.weight, std=config.dim**-0.5)
        self.encoder = self.ENCODER(config.dim)
        self.readout = self._new_readout()

    def _new_readout(self) -> nn.Linear | None:
        return nn.Linear(len(self.ENCODER.LABELS) * self.config.dim, self.config.dim, bias=False)

    @property
    def device(self) -> torch.device:
        return self.embedding.weight.device

    def _build_index(self, since: float) -> None:
        self.table = self.item_vectors().detach()  # A parameter would be saved a second time.

    def item_vectors(self, items: Tensor | None = None) -> Tensor:
        """[items, dim] for these items, or for all."""
        vectors: Tensor = self.embedding.weight if items is None else self.embedding(items)
        return functional.normalize(vectors, dim=-1) if self.config.cosine_scale else vectors

    def encode(self, prefixes: Prefixes) -> Tensor:
        """[prefixes, features, dim]"""
        passes = [
            self._encode(prefixes[rows]) for rows in slices(len(prefixes), _PREFIXES_PER_PASS)
        ]
        if not passes:
            return self.embedding.weight.new_zeros(0, len(self.ENCODER.LABELS), self.config.dim)
        return passes[0] if len(passes) == 1 else torch.cat(passes)

    def _encode(self, prefixes: Prefixes) -> Tensor:
        layout = Layout(prefixes, self.device)
        clicks = self.item_vectors(layout.items)
        if self.config.cosine_scale:
            clicks = clicks * (_INPUT_SIZE * self.config.dim**0.5)
        features: Tensor = self.encoder(
            functional.dropout(clicks, self.config.dropout, self.training), layout
        )
        return features

    def session_vectors(self, features: Tensor) -> Tensor:
        """[queries, dim] ICM-SR's Eq. 3, and the first term of TSCIA's Eq. 5."""
        assert self.readout is not None
        return functional.linear(features.flatten(1), self.readout.weight)

    def session_parts(self, features: Tensor) -> Breakdown:
        """One query's session vector, split by the encoder's features."""
        one_at_a_time = torch.eye(len(features), device=self.device)[:, :, None] * features
        parts = [Part(f"own session: {label}") for label in self.ENCODER.LABELS]
        return Breakdown(parts, self.session_vectors(one_at_a_time))

    def scale(self, preferences: Tensor) -> Tensor:
        """[queries, 1] the factor that turns a dot product into a score."""
        if not self.config.cosine_scale:
            return torch.ones_like(preferences[:, :1])
        norms: Tensor = preferences.norm(dim=1, keepdim=True)
        return self.config.cosine_scale / norms.clamp_min(_TINY)

    def find(self, prefixes: Prefixes, features: Tensor, settings: NeuralConfigT) -> Evidence:
        """The neighbors of encoded prefixes."""
        nobody = features.new_zeros(len(prefixes), 0)
        return Evidence(nobody.long(), nobody)

    def start_head(self, evidence: Evidence) -> None:
        """Set the untrained head so that neighbors barely disturb the trained encoder."""

    def gate_parameters(self) -> list[nn.Parameter]:
        """The weights that can shut the neighbors out."""
        return []

    def fuse(self, evidence: Evidence) -> Preference:
        """Each query's preference vector, from its own features and its neighbors."""
        features = evidence.features
        assert features is not None
        return Preference(
            self.session_vectors(features), lambda row: self.session_parts(features[row])
        )

    def look_up(self, prefixes: Prefixes, settings: NeuralConfigT) -> Evidence:
        features = self.encode(prefixes)
        return replace(self.find(prefixes, features, settings), features=features)

    def decide(self, evidence: Evidence) -> Prediction:
        preference = self.fuse(evidence)
        scale = self.scale(preference.vectors)

        @torch.no_grad()
        def trace(row: int) -> Trace:
            split = preference.breakdown(row)
            vectors = split.vectors * scale[row]

            def values(items: Ints) -> Singles:
                return to_host(self.table[to_device(items, self.device)] @ vectors.T)

            return Trace(split.parts, values, split.neighbors, split.intent, split.neighbor_gate)

        return Prediction(dot_products(preference.vectors * scale, self.table), trace)
