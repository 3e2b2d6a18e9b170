"""ICM-SR (Pan, Cai, Ling and de Rijke, SIGIR 2020). Equation numbers are the paper's."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional

from sessrec.data.sessions import Prefixes
from sessrec.models import encoders
from sessrec.models.base import Evidence
from sessrec.models.config import IndexKind, NeighborCount, NeuralConfig
from sessrec.models.neural import Breakdown, NeuralModel, Preference
from sessrec.models.tensors import masked_softmax, to_device, to_host
from sessrec.models.trace import Intent, NeighborTrace, Part
from sessrec.neighbors.intent_memory import Encoded, IntentMemory, Windows

_FIRST_SAY = 0.2  # The share that neighbors of cosine 1 start with.
_RIDGE = 1e-3


class IcmSrConfig(NeuralConfig):
    PAPER: ClassVar[Mapping[str, Any]] = {
        **NeuralConfig.PAPER,
        "batch_size": 100,
        "decay": 0.1,
        "decay_epochs": 3,
        "weight_decay": 1e-5,
        "index": "rolling",
    }
    SCORING = ("k", "intent_items", "memory", "candidates", "index")

    k: NeighborCount = 100
    intent_items: int = Field(50, ge=0, le=2000)
    """The paper's K; 0 retrieves by recency alone."""
    memory: Annotated[int, Field(ge=1, le=10**12)] | Literal["all"] = 10_000
    """The paper's L0: how many of the latest prefixes a query sees, or `all`."""
    candidates: int = Field(1000, ge=1)
    """The paper's L2: how many of those are compared with the query."""
    index: IndexKind = "train"

    @property
    def window(self) -> int | None:
        return None if self.memory == "all" else self.memory


class IcmSr(NeuralModel[IcmSrConfig]):
    ENCODER: ClassVar[type[encoders.Encoder]] = encoders.GruAndLastClick
    LATE_HEAD = True

    def __init__(self, config: IcmSrConfig, item_count: int, timed: bool) -> None:
        super().__init__(config, item_count, timed)
        self.head = nn.Linear(2 * config.dim, config.dim, bias=False)  # [W1, W2] of Eq. 10

    def _build_index(self, since: float) -> None:
        super()._build_index(since)
        self.memory = IntentMemory(self.sessions, self.item_count)
        start = self.memory.windows(np.array([since]), self.config.window).starts[0]
        self._stored = self._encode_entries(int(start), len(self.memory.entries))

    @torch.no_grad()
    def _encode_entries(self, start: int, stop: int) -> tuple[Tensor, Encoded]:
        """The entries' vectors, on the model's device and for the search."""
        vectors = self.session_vectors(self.encode(self.memory.entries.prefixes[start:stop]))
        return vectors, Encoded.of(start, to_host(vectors))

    def _vectors_for(self, windows: Windows) -> tuple[Tensor, Encoded]:
        start = int(windows.starts.min())
        if start >= self._stored[1].first:
            return self._stored
        return self._encode_entries(start, int(windows.stops.max()))

    def find(self, prefixes: Prefixes, features: Tensor, settings: IcmSrConfig) -> Evidence:
        current = self.session_vectors(features)  # Eq. 3
        table = self.embedding() if self.training else self.table
        intent_scores, intent = self.best_items(current, table, settings.intent_items)  # Eq. 4
        windows = self.memory.windows(prefixes.times, settings.window)
        bank, encoded = self._vectors_for(windows)
        found = self.memory.search(
            to_host(current), to_host(intent), windows, encoded, settings.candidates, settings.k
        )
        ids = to_device(found.ids, self.device)
        slots = (ids - encoded.first).clamp_min(0)
        if torch.is_grad_enabled():  # Eq. 6 again, now with a gradient for the query.
            similarity = functional.cosine_similarity(current[:, None], bank[slots], dim=2)
        else:
            similarity = to_device(found.similarity, self.device)
        return Evidence(
            ids, similarity, slots=slots, bank=bank, intent=intent, intent_scores=intent_scores
        )

    def _combine(self, evidence: Evidence) -> tuple[Tensor, Tensor, Tensor]:
        """The session's vector, its neighbors' vector, and their weights."""
        assert evidence.features is not None
        assert evidence.slots is not None and evidence.bank is not None
        current = self.session_vectors(evidence.features)
        weights = masked_softmax(evidence.similarity, evidence.ids >= 0)  # Eq. 8
        if not weights.numel():
            return current, torch.zeros_like(current), weights
        neighbor = functional.embedding_bag(  # Eq. 7
            evidence.slots, evidence.bank, mode="sum", per_sample_weights=weights
        )
        return current, neighbor, weights

    def start_head(self, evidence: Evidence) -> None:
        # Neighbors start with a say that grows with their similarity. Eq. 10 has no bias to set,
        # so its weights come from a ridge regression on the wanted logits.
        current, neighbor, weights = self._combine(evidence)
        closeness = (weights * evidence.similarity).sum(1).clamp_min(0.1)
        logits = torch.logit(1 - _FIRST_SAY * closeness).double()
        inputs = torch.cat([current, neighbor], 1).double()
        gram = inputs.T @ inputs
        gram.diagonal().add_(_RIDGE * gram.diagonal().mean())
        self.head.weight.copy_(torch.linalg.solve(gram, inputs.T @ logits))

    def gate_parameters(self) -> list[nn.Parameter]:
        return list(self.head.parameters())

    def fuse(self, evidence: Evidence) -> Preference:
        current, neighbor, weights = self._combine(evidence)
        gate = self.head(torch.cat([current, neighbor], 1)).sigmoid()  # Eq. 10
        gate = gate.where((evidence.ids >= 0).any(1, keepdim=True), 1.0)
        return Preference(
            gate * current + (1 - gate) * neighbor,  # Eq. 9
            lambda row: self._breakdown(evidence[row], weights[row], gate[row]),
        )

    def _breakdown(self, evidence: Evidence, weights: Tensor, gate: Tensor) -> Breakdown:
        assert evidence.slots is not None and evidence.bank is not None
        assert evidence.features is not None
        assert evidence.intent is not None and evidence.intent_scores is not None
        present = evidence.ids >= 0
        entries = self.memory.entries[to_host(evidence.ids[present])]
        intent = Intent(to_host(evidence.intent), to_host(evidence.intent_scores))
        own = self.session_parts(evidence.features)
        borrowed = weights[present, None] * evidence.bank[evidence.slots[present]]
        return replace(
            own,
            parts=own.parts + [Part("", place) for place in range(len(entries))],
            vectors=torch.cat([gate * own.vectors, (1 - gate) * borrowed]),
            neighbors=NeighborTrace(
                entries.sessions,
                to_host(evidence.similarity[present]),
                to_host(weights[present]),
                prefix_lengths=entries.lengths,
                is_filler=~np.isin(entries.targets, intent.items),
            ),
            intent=intent,
            neighbor_gate=to_host(1 - gate),
        )


class IcmSrNarm(IcmSr):
    ENCODER = encoders.Narm
