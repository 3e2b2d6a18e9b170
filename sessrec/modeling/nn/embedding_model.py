"""What all neural models share: item vectors, an encoder, and scores as dot products."""

import copy
from abc import abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import ClassVar, Literal, Self, TypeVar

import torch
from torch import Tensor, nn
from torch.nn import functional

from sessrec.data.arrays import Float32s, Ints
from sessrec.data.sessions import Prefixes
from sessrec.errors import SessrecError
from sessrec.modeling.config import NeuralConfig
from sessrec.modeling.evidence import EncodedEvidence
from sessrec.modeling.fast_ops.dropout import dropout
from sessrec.modeling.fast_ops.products import dot_products
from sessrec.modeling.fast_ops.top_k import top_k
from sessrec.modeling.nn.encoders import Encoder
from sessrec.modeling.nn.item_table import ItemTable
from sessrec.modeling.nn.packing import pack_batches
from sessrec.modeling.prediction import Prediction
from sessrec.modeling.recommender import Recommender
from sessrec.modeling.tensors import rows_per_product, to_device, to_host
from sessrec.modeling.trace import GENERAL_REASON, Intent, NeighborTrace, Part, Trace
from sessrec.neighbors.threads import parallel_for

EncodedT = TypeVar("EncodedT", bound=EncodedEvidence)
NeuralConfigT = TypeVar("NeuralConfigT", bound=NeuralConfig)

_PREFIXES_PER_PASS = 1024
_INPUT_SIZE = 0.4  # Root mean square of a clicked item's vector, where vectors are normalized.
_TINY = 1e-12


@dataclass(frozen=True)
class Breakdown:
    """One query's preference vector as a sum of labeled vectors."""

    parts: list[Part]
    vectors: Tensor  # [parts, dim]
    neighbors: NeighborTrace | None = None
    intent: Intent | None = None
    neighbor_gate: Float32s | None = None


@dataclass(frozen=True)
class Preference:
    """What each query's scores are dot products with, and a way to take one apart."""

    vectors: Tensor  # [queries, dim]
    breakdown: Callable[[int], Breakdown]


class EmbeddingModel(Recommender[NeuralConfigT, EncodedT]):
    """Scores an item by the dot product of its vector with the query's preference vector.

    `retrieve` is `encode` and then `find_neighbors`. `score` is `fuse` and then the product.
    """

    ENCODER: ClassVar[type[Encoder]]
    HEAD_TRAINING: ClassVar[Literal["joint", "late"] | None] = None
    """When the fast recipe trains `fuse`: with the encoder, or after it if searches need it."""

    def __init__(self, config: NeuralConfigT, item_count: int, timed: bool) -> None:
        super().__init__(config, item_count, timed)
        self.embedding = self._new_table()
        self.encoder = self.ENCODER(config)
        self.readout = self._new_readout()

    @classmethod
    def check_definition(cls) -> None:
        super().check_definition()
        encoder = getattr(cls, "ENCODER", None)
        if not (isinstance(encoder, type) and issubclass(encoder, Encoder)):
            raise SessrecError(f"{cls.__name__}.ENCODER must be a subclass of PaddedEncoder.")
        if isinstance(encoder.LABELS, str):
            raise SessrecError(f"{encoder.__name__}.LABELS must be a tuple: ({encoder.LABELS!r},).")
        if not issubclass(cls.CONFIG, NeuralConfig):
            raise SessrecError(f"{cls.__name__}.CONFIG must be a subclass of NeuralConfig.")

    def _new_table(self) -> ItemTable:
        config = self.config
        return ItemTable(self.item_count, config.dim, config.cosine_scale > 0, config.negatives > 0)

    @property
    def inputs(self) -> ItemTable:
        """The vectors of clicked items."""
        return self.embedding

    def _new_readout(self) -> nn.Linear | None:
        return nn.Linear(len(self.ENCODER.LABELS) * self.config.dim, self.config.dim, bias=False)

    @property
    def device(self) -> torch.device:
        return self.embedding.weight.device

    def copied(self) -> Self:
        """A model with weights of its own, equal to these."""
        twin = copy.deepcopy(self)
        return twin.to(self.device)  # Which packs a GRU's weights again, as cuDNN wants them.

    def build_index(self, since: float) -> None:
        self.table: Tensor = self.embedding().detach()  # A parameter would be saved a second time.

    def item_vectors(self) -> Float32s:
        return to_host(self.table)

    def encode(self, prefixes: Prefixes, kept: slice = slice(None)) -> Tensor:
        """[prefixes, features, dim], of the `prefixes`, with only the `kept` features."""
        if len(prefixes) and (len(prefixes) <= _PREFIXES_PER_PASS or torch.is_grad_enabled()):
            return next(self.encode_batches(prefixes, len(prefixes)))[:, kept]
        shape = (len(prefixes), len(self.ENCODER.LABELS[kept]), self.config.dim)
        features = self.embedding.weight.new_empty(shape)

        def encode_rows(rows: slice) -> None:
            features[rows] = self.encode(prefixes[rows], kept)

        parallel_for(encode_rows, len(prefixes), _PREFIXES_PER_PASS)
        return features

    def encode_batches(self, prefixes: Prefixes, size: int) -> Iterator[Tensor]:
        """The `prefixes`' features, `size` at a time, each by the weights as they then are."""
        gain = _INPUT_SIZE * self.config.dim**0.5 if self.config.cosine_scale else 1.0
        share = self.config.dropout if self.training else 0.0
        for batch in pack_batches(
            prefixes, size, self.ENCODER.WINDOW, self.device, self.ENCODER.index_batch
        ):
            clicks = self.inputs(batch.items) * gain
            # On a CPU, bfloat16 compiles a kernel for each new shape, and here every shape is new.
            with torch.autocast("cpu", enabled=False):
                features = self.encoder.encode(dropout(clicks, share), batch)
            yield features

    def session_vectors(self, features: Tensor) -> Tensor:
        """[queries, dim] the encoder's `features`, merged by a linear layer."""
        assert self.readout is not None
        return functional.linear(features.flatten(1), self.readout.weight)

    def session_parts(self, features: Tensor) -> Breakdown:
        """One query's session vector, split by the encoder's `features`."""
        one_at_a_time = torch.eye(len(features), device=self.device)[:, :, None] * features
        reasons = self.ENCODER.REASONS
        parts = [
            Part(f"own session: {label}", reason=reasons.get(label, GENERAL_REASON))
            for label in self.ENCODER.LABELS
        ]
        return Breakdown(parts, self.session_vectors(one_at_a_time))

    def scale(self, preferences: Tensor) -> Tensor:
        """[queries, 1] the factor that turns a dot product with the `preferences` into a score."""
        if not self.config.cosine_scale:
            return torch.ones_like(preferences[:, :1])
        norms: Tensor = preferences.norm(dim=1, keepdim=True)
        return self.config.cosine_scale / norms.clamp_min(_TINY)

    @torch.no_grad()
    def best_items(self, preferences: Tensor, table: Tensor, count: int) -> tuple[Tensor, Tensor]:
        """[queries, count] the scores and the rows of the `table`'s best for the `preferences`."""
        queries = preferences * self.scale(preferences)
        scores = queries.new_empty(len(queries), min(count, len(table)))
        items = torch.empty_like(scores, dtype=torch.long)

        def score_rows(rows: slice) -> None:
            products = dot_products(queries[rows], table)
            scores[rows], items[rows] = top_k(products, items.shape[1])

        if count:
            parallel_for(score_rows, len(queries), rows_per_product(self.item_count, self.device))
        return scores, items

    @abstractmethod
    def find_neighbors(
        self, prefixes: Prefixes, features: Tensor, settings: NeuralConfigT
    ) -> EncodedT:
        """The evidence for `prefixes` with the encoder's `features`, as the `settings` say."""

    def initialize_head(self, evidence: EncodedT) -> None:
        """Set the untrained head so that neighbors, as in this `evidence`, barely disturb it."""

    def gate_parameters(self) -> list[nn.Parameter]:
        """The weights that can shut the neighbors out."""
        return []

    def fuse(self, evidence: EncodedT) -> Preference:
        """Each query's preference vector, from the features and the neighbors in its `evidence`."""
        features = evidence.features
        return Preference(
            self.session_vectors(features), lambda row: self.session_parts(features[row])
        )

    def retrieve(self, prefixes: Prefixes, settings: NeuralConfigT) -> EncodedT:
        return self.find_neighbors(prefixes, self.encode(prefixes), settings)

    def score(self, evidence: EncodedT) -> Prediction:
        preference = self.fuse(evidence)
        scale = self.scale(preference.vectors)

        @torch.inference_mode()
        def trace(row: int) -> Trace:
            split = preference.breakdown(row)
            vectors = split.vectors * scale[row]

            def values(items: Ints) -> Float32s:
                return to_host(self.table[to_device(items, self.device)] @ vectors.T)

            return Trace(split.parts, values, split.neighbors, split.intent, split.neighbor_gate)

        queries = preference.vectors * scale
        return Prediction(lambda rows: dot_products(queries[rows], self.table), trace)
