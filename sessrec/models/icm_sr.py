"""ICM-SR (Pan, Cai, Ling and de Rijke, SIGIR 2020). Equation numbers are the paper's."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

from sessrec.data.sessions import Prefixes
from sessrec.modeling.config import NeuralConfig
from sessrec.modeling.nn import encoders
from sessrec.modeling.nn.embedding_model import Breakdown
from sessrec.modeling.tensors import to_host
from sessrec.modeling.trace import Intent, NeighborTrace
from sessrec.models.memory_model import MemoryConfig, MemoryEvidence, MemoryModel


class IcmSrConfig(MemoryConfig):
    """ICM-SR's settings."""

    PAPER: ClassVar[Mapping[str, Any]] = {
        **NeuralConfig.PAPER,
        "batch_size": 100,
        "decay": 0.1,
        "decay_epochs": 3,
        "weight_decay": 1e-5,
        "index": "rolling",
    }
    SCORING = ("k", "intent_items", "memory", "candidates", "index")

    intent_items: int = Field(50, ge=0, le=2000)
    """The paper's K; 0 retrieves by recency alone."""
    candidates: int = Field(1000, ge=1)
    """The paper's L2: how many entries of the memory are compared with the query."""

    def without_neighbors(self) -> Self:
        return self.model_copy(update={"k": 0, "intent_items": 0})


class IcmSr(MemoryModel[IcmSrConfig]):
    """ICM-SR: a GRU gives an intent, which retrieves past prefixes."""

    CONFIG = IcmSrConfig
    ENCODER: ClassVar[type[encoders.Encoder]] = encoders.GruAndLastClick

    def __init__(self, config: IcmSrConfig, item_count: int, timed: bool) -> None:
        super().__init__(config, item_count, timed)
        self.head = nn.Linear(2 * config.dim, config.dim, bias=False)  # [W1, W2] of Eq. 10

    def _keys(self, features: Tensor) -> Tensor:
        return self.session_vectors(features)  # Eq. 3

    def _gate_inputs(self, features: Tensor, current: Tensor, neighbor: Tensor) -> Tensor:
        return torch.cat([current, neighbor], 1)

    def find_neighbors(
        self, prefixes: Prefixes, features: Tensor, settings: IcmSrConfig
    ) -> MemoryEvidence:
        current = self._keys(features)
        table = self.embedding() if self.training else self.table
        intent = self.best_items(current, table, settings.intent_items)  # Eq. 4
        return self._search_memory(
            prefixes, features, current, intent, settings.candidates, settings
        )

    def _breakdown(self, evidence: MemoryEvidence, weights: Tensor, gate: Tensor) -> Breakdown:
        intent = Intent(to_host(evidence.intent), to_host(evidence.intent_scores))
        return replace(super()._breakdown(evidence, weights, gate), intent=intent)

    def _neighbor_trace(self, evidence: MemoryEvidence, weights: Tensor) -> NeighborTrace:
        targets = self.index.entries.targets
        is_intent = np.zeros(self.item_count, bool)
        is_intent[to_host(evidence.intent)] = True
        is_match = is_intent[targets[to_host(evidence.ids[evidence.ids >= 0])]]
        start, stop, candidates = evidence.searched.tolist()
        in_memory = int(is_intent[targets[start:stop]].sum())
        counts = in_memory, min(in_memory, candidates), int(is_match.sum())
        funnel = [
            stage._replace(matches=count)
            for stage, count in zip(self._funnel(evidence), counts, strict=True)
        ]
        trace = super()._neighbor_trace(evidence, weights)
        return replace(trace, is_filler=~is_match, funnel=funnel)


class IcmSrNarm(IcmSr):
    """ICM-SR with NARM's encoder."""

    ENCODER = encoders.NarmEncoder
