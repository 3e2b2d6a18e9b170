"""CSRM (Wang, Ren, Mei, Chen, Ma and de Rijke, SIGIR 2019): NARM with an outer memory."""

from collections.abc import Mapping
from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from sessrec.data.sessions import Prefixes
from sessrec.modeling.config import NeighborCount, NeuralConfig
from sessrec.modeling.nn import encoders
from sessrec.models.memory_model import MemoryConfig, MemoryEvidence, MemoryModel


class CsrmConfig(MemoryConfig):
    """CSRM's settings."""

    PAPER: ClassVar[Mapping[str, Any]] = {
        **NeuralConfig.PAPER,
        "learning_rate": 0.0005,
        "dropout": 0.25,
        "index": "rolling",
    }
    SCORING = ("k", "memory", "index")

    k: NeighborCount = 512


class Csrm(MemoryModel[CsrmConfig]):
    """NARM with a memory of recent prefixes."""

    CONFIG = CsrmConfig
    ENCODER = encoders.NarmEncoder

    def __init__(self, config: CsrmConfig, item_count: int, timed: bool) -> None:
        super().__init__(config, item_count, timed)
        self.head = nn.Linear(3 * config.dim, 1, bias=False)

    def _keys(self, features: Tensor) -> Tensor:
        return features[:, 1]  # NARM's attended clicks.

    def _gate_inputs(self, features: Tensor, current: Tensor, neighbor: Tensor) -> Tensor:
        return torch.cat([features.flatten(1), neighbor], 1)

    def _as_preferences(self, stored: Tensor) -> Tensor:
        """The neighbors' vector stands in for both of NARM's, before the bilinear decoder."""
        return self.session_vectors(torch.stack([stored, stored], 1))

    def find_neighbors(
        self, prefixes: Prefixes, features: Tensor, settings: CsrmConfig
    ) -> MemoryEvidence:
        empty, every_entry = features.new_zeros(len(prefixes), 0), len(self.index.entries)
        keys, no_intent = self._keys(features), (empty, empty.long())
        return self._search_memory(prefixes, features, keys, no_intent, every_entry, settings)
