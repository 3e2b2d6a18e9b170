"""What ICM-SR and CSRM share: past prefixes' vectors, averaged by cosine and let in by a gate.

Equation numbers are ICM-SR's.
"""

from abc import abstractmethod
from dataclasses import dataclass, replace
from threading import Lock
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from sessrec.data.sessions import Prefixes
from sessrec.modeling.config import IndexKind, MemorySize, NeighborCount, NeuralConfig
from sessrec.modeling.nn.embedding_model import Breakdown, EmbeddingModel, Preference
from sessrec.modeling.recommender import Evidence
from sessrec.modeling.tensors import masked_softmax, to_device, to_host
from sessrec.modeling.trace import NeighborTrace, Part, Stage
from sessrec.neighbors.prefix_index import Encoded, PrefixIndex, Windows

_FIRST_SAY = 0.2  # The share that neighbors of cosine 1 start with.
_RIDGE = 1e-3


class MemoryConfig(NeuralConfig):
    k: NeighborCount = 100
    memory: MemorySize = 10_000
    index: IndexKind = "train"

    @property
    def window(self) -> int | None:
        return None if self.memory == "all" else self.memory


MemoryConfigT = TypeVar("MemoryConfigT", bound=MemoryConfig)


@dataclass(frozen=True, kw_only=True)
class Recalled(Evidence):
    slots: Tensor
    bank: Tensor
    reach: Tensor  # [queries, 3] the first entry seen, one past the last, and the candidates


class MemoryModel(EmbeddingModel[MemoryConfigT]):
    HEAD = "late"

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

    def _build_index(self, since: float) -> None:
        super()._build_index(since)
        self.memory = PrefixIndex(self.sessions, self.item_count)
        start = self.memory.windows(np.array([since]), self.config.window).starts[0]
        self._stored = self._encode_entries(int(start), len(self.memory.entries))
        self._wider, self._widening = self._stored, Lock()

    @torch.no_grad()
    def _encode_entries(self, start: int, stop: int) -> tuple[Tensor, Encoded]:
        """The entries' vectors, on the model's device and for the search."""
        vectors = self._keys(self.encode(self.memory.entries.prefixes[start:stop])).contiguous()
        return vectors, Encoded.of(start, to_host(vectors))

    def _vectors_for(self, windows: Windows) -> tuple[Tensor, Encoded]:
        start, stop = int(windows.starts.min()), int(windows.stops.max())
        if self._stored[1].covers(start, stop):
            return self._stored
        # The last of these may serve again: a user tries a larger memory on click after click.
        # It can be the whole log's, so threads wait for one copy and do not each make their own.
        with self._widening:
            if not self._wider[1].covers(start, stop):
                self._wider = self._encode_entries(start, stop)
            return self._wider

    def _recall(
        self,
        prefixes: Prefixes,
        keys: Tensor,
        intent: Tensor,
        candidates: int,
        settings: MemoryConfigT,
    ) -> Recalled:
        windows = self.memory.windows(prefixes.times, settings.window)
        bank, encoded = self._vectors_for(windows)
        found = self.memory.search(
            to_host(keys), to_host(intent), windows, encoded, candidates, settings.k
        )
        ids = to_device(found.ids, self.device)
        slots = (ids - encoded.first).clamp_min(0)
        if torch.is_grad_enabled():  # Eq. 6 again, now with a gradient for the query.
            similarity = functional.cosine_similarity(keys[:, None], bank[slots], dim=2)
        else:
            similarity = to_device(found.similarity, self.device)
        reach = np.stack([*windows, np.minimum(windows.stops - windows.starts, candidates)], 1)
        return Recalled(
            ids, similarity, slots=slots, bank=bank, reach=to_device(reach, self.device)
        )

    def _combine(self, evidence: Evidence) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """The session's vector, its neighbors' vector, their weights, and the gate's inputs."""
        assert isinstance(evidence, Recalled) and evidence.features is not None
        current = self.session_vectors(evidence.features)
        weights = masked_softmax(evidence.similarity, evidence.ids >= 0)  # Eq. 8
        neighbor = torch.zeros_like(current)
        if weights.numel():
            neighbor = functional.embedding_bag(  # Eq. 7
                evidence.slots, evidence.bank, mode="sum", per_sample_weights=weights
            )
        return current, neighbor, weights, self._gate_inputs(evidence.features, current, neighbor)

    def start_head(self, evidence: Evidence) -> None:
        # Neighbors start with a say that grows with their similarity. The gate has no bias to set,
        # so its weights come from a ridge regression on the wanted logits.
        *_, weights, inputs = self._combine(evidence)
        closeness = (weights * evidence.similarity).sum(1).clamp_min(0.1)
        logits, inputs = torch.logit(1 - _FIRST_SAY * closeness).double(), inputs.double()
        gram = inputs.T @ inputs
        gram.diagonal().add_(_RIDGE * gram.diagonal().mean())
        self.head.weight.copy_(torch.linalg.solve(gram, inputs.T @ logits))

    def gate_parameters(self) -> list[nn.Parameter]:
        return list(self.head.parameters())

    def fuse(self, evidence: Evidence) -> Preference:
        assert isinstance(evidence, Recalled)
        current, neighbor, weights, inputs = self._combine(evidence)
        gate = self.head(inputs).sigmoid()  # Eq. 10
        gate = gate.where((evidence.ids >= 0).any(1, keepdim=True), 1.0)
        return Preference(
            gate * current + (1 - gate) * self._as_preferences(neighbor),  # Eq. 9
            lambda row: self._breakdown(evidence[row], weights[row], gate[row]),
        )

    def _breakdown(self, evidence: Recalled, weights: Tensor, gate: Tensor) -> Breakdown:
        assert evidence.features is not None
        present = evidence.ids >= 0
        entries = self.memory.entries[to_host(evidence.ids[present])]
        own, stored = self.session_parts(evidence.features), evidence.bank[evidence.slots[present]]
        borrowed = self._as_preferences(weights[present, None] * stored)
        start, stop, candidates = evidence.reach.tolist()
        return replace(
            own,
            parts=own.parts + [Part("", place) for place in range(len(entries))],
            vectors=torch.cat([gate * own.vectors, (1 - gate) * borrowed]),
            neighbors=NeighborTrace(
                entries.sessions,
                to_host(evidence.similarity[present]),
                to_host(weights[present]),
                prefix_lengths=entries.lengths,
                funnel=[
                    Stage("memory", stop - start),
                    Stage("candidates", candidates),
                    Stage("neighbors", len(entries)),
                ],
            ),
            neighbor_gate=to_host(1 - gate),
        )
