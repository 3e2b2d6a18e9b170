"""What ICM-SR and CSRM share: past prefixes' vectors, averaged by cosine and let in by a gate.

Equation numbers are ICM-SR's.
"""

from abc import abstractmethod
from dataclasses import dataclass, field, replace
from threading import Lock
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from sessrec.data.sessions import Prefixes
from sessrec.modeling.config import MemorySize, NeighborConfig, NeuralConfig
from sessrec.modeling.evidence import PER_NEIGHBOR, SHARED, EncodedEvidence, IntentEvidence
from sessrec.modeling.nn.embedding_model import Breakdown, Preference
from sessrec.modeling.tensors import masked_softmax, to_device, to_host
from sessrec.modeling.trace import NeighborTrace, Part, Stage
from sessrec.neighbors.prefix_index import EncodedEntries, PrefixIndex, VectorQueries, Windows
from sessrec.training.neural import NeuralRecommender

_INITIAL_SHARE = 0.2  # The share that neighbors of cosine 1 start with.
_RIDGE = 1e-3


class MemoryConfig(NeighborConfig, NeuralConfig):
    """The settings of a model with a memory of past prefixes."""

    memory: MemorySize = 10_000

    @property
    def window(self) -> int | None:
        """How many entries a query sees; None for all."""
        return None if self.memory == "all" else self.memory


MemoryConfigT = TypeVar("MemoryConfigT", bound=MemoryConfig)


@dataclass(frozen=True, kw_only=True)
class MemoryEvidence(EncodedEvidence, IntentEvidence):
    """Neighbors that are past prefixes, with their stored vectors."""

    bank: Tensor = field(metadata=SHARED)  # [any, dim] stored vectors
    bank_rows: Tensor = field(metadata=PER_NEIGHBOR)
    searched: Tensor  # [queries, 3] the first entry seen, one past the last, and the candidates


class MemoryModel(NeuralRecommender[MemoryConfigT, MemoryEvidence]):
    """Mixes the session's vector with the mean of the nearest past prefixes' vectors."""

    HEAD_TRAINING = "late"

    head: nn.Linear  # The gate's logits, from `_gate_inputs`.

    @abstractmethod
    def _keys(self, features: Tensor) -> Tensor:
        """[prefixes, dim] what the memory stores, and compares by cosine."""

    @abstractmethod
    def _gate_inputs(self, features: Tensor, current: Tensor, neighbor: Tensor) -> Tensor:
        """[queries, any] from the encoder's features and the two [queries, dim] vectors."""

    def _as_preferences(self, stored: Tensor) -> Tensor:
        """Stored vectors in the space of the items. It must be linear."""
        return stored

    def build_index(self, since: float) -> None:
        super().build_index(since)
        self.index = PrefixIndex(self.sessions, self.item_count)
        start = self.index.windows(np.array([since]), self.config.window).starts[0]
        self._stored = self._encode_entries(int(start), len(self.index.entries))
        self._wider, self._widening = self._stored, Lock()

    @torch.no_grad()
    def _encode_entries(self, start: int, stop: int) -> tuple[Tensor, EncodedEntries]:
        """The entries' vectors, on the model's device and for the search."""
        vectors = self._keys(self.encode(self.index.entries.prefixes[start:stop])).contiguous()
        return vectors, EncodedEntries.of(start, to_host(vectors))

    def _vectors_for(self, windows: Windows) -> tuple[Tensor, EncodedEntries]:
        start, stop = int(windows.starts.min()), int(windows.stops.max())
        if self._stored[1].covers(start, stop):
            return self._stored
        # The last of these may serve again: a user tries a larger memory on click after click.
        # It can be the whole log's, so threads wait for one copy and do not each make their own.
        with self._widening:
            if not self._wider[1].covers(start, stop):
                self._wider = self._encode_entries(start, stop)
            return self._wider

    def _search_memory(
        self,
        prefixes: Prefixes,
        features: Tensor,
        keys: Tensor,
        intent: tuple[Tensor, Tensor],
        candidates: int,
        settings: MemoryConfigT,
    ) -> MemoryEvidence:
        """`intent` is the scores and the items that guide the search, each [queries, any]."""
        (intent_scores, items) = intent
        windows = self.index.windows(prefixes.times, settings.window)
        bank, encoded = self._vectors_for(windows)
        queries = VectorQueries(to_host(keys), to_host(items), windows, encoded, candidates)
        found = self.index.search(queries, settings.k)
        ids = to_device(found.ids, self.device)
        bank_rows = (ids - encoded.first).clamp_min(0)
        if torch.is_grad_enabled():  # Eq. 6 again, now with a gradient for the query.
            similarity = functional.cosine_similarity(keys[:, None], bank[bank_rows], dim=2)
        else:
            similarity = to_device(found.similarity, self.device)
        searched = np.stack([*windows, np.minimum(windows.stops - windows.starts, candidates)], 1)
        return MemoryEvidence(
            ids=ids,
            similarity=similarity,
            features=features,
            intent=items,
            intent_scores=intent_scores,
            bank=bank,
            bank_rows=bank_rows,
            searched=to_device(searched, self.device),
        )

    def _combine(self, evidence: MemoryEvidence) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """The session's vector, its neighbors' vector, their weights, and the gate's inputs."""
        current = self.session_vectors(evidence.features)
        weights = masked_softmax(evidence.similarity, evidence.ids >= 0)  # Eq. 8
        neighbor = torch.zeros_like(current)
        if weights.numel():
            neighbor = functional.embedding_bag(  # Eq. 7
                evidence.bank_rows, evidence.bank, mode="sum", per_sample_weights=weights
            )
        return current, neighbor, weights, self._gate_inputs(evidence.features, current, neighbor)

    def initialize_head(self, evidence: MemoryEvidence) -> None:
        # Neighbors start with a share that grows with their similarity. The gate has no bias to
        # set, so its weights come from a ridge regression on the wanted logits.
        *_, weights, inputs = self._combine(evidence)
        closeness = (weights * evidence.similarity).sum(1).clamp_min(0.1)
        logits, inputs = torch.logit(1 - _INITIAL_SHARE * closeness).double(), inputs.double()
        gram = inputs.T @ inputs
        gram.diagonal().add_(_RIDGE * gram.diagonal().mean())
        self.head.weight.copy_(torch.linalg.solve(gram, inputs.T @ logits))

    def gate_parameters(self) -> list[nn.Parameter]:
        return list(self.head.parameters())

    def fuse(self, evidence: MemoryEvidence) -> Preference:
        current, neighbor, weights, inputs = self._combine(evidence)
        gate = self.head(inputs).sigmoid()  # Eq. 10
        gate = gate.where((evidence.ids >= 0).any(1, keepdim=True), 1.0)
        return Preference(
            gate * current + (1 - gate) * self._as_preferences(neighbor),  # Eq. 9
            lambda row: self._breakdown(evidence[row], weights[row], gate[row]),
        )

    def _breakdown(self, evidence: MemoryEvidence, weights: Tensor, gate: Tensor) -> Breakdown:
        present = evidence.ids >= 0
        own = self.session_parts(evidence.features)
        stored = evidence.bank[evidence.bank_rows[present]]
        borrowed = self._as_preferences(weights[present, None] * stored)
        return replace(
            own,
            parts=own.parts + [Part("", place) for place in range(len(stored))],
            vectors=torch.cat([gate * own.vectors, (1 - gate) * borrowed]),
            neighbors=self._neighbor_trace(evidence, weights),
            neighbor_gate=to_host(1 - gate),
        )

    def _neighbor_trace(self, evidence: MemoryEvidence, weights: Tensor) -> NeighborTrace:
        present = evidence.ids >= 0
        entries = self.index.entries[to_host(evidence.ids[present])]
        return NeighborTrace(
            entries.sessions,
            to_host(evidence.similarity[present]),
            to_host(weights[present]),
            prefix_lengths=entries.lengths,
            funnel=self._funnel(evidence),
        )

    def _funnel(self, evidence: MemoryEvidence) -> list[Stage]:
        start, stop, candidates = evidence.searched.tolist()
        return [
            Stage("memory", stop - start),
            Stage("candidates", candidates),
            Stage("neighbors", int((evidence.ids >= 0).sum())),
        ]
