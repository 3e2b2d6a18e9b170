"""TSCIA (Lv, Zhuang, Luo, Li and Zha, 2020). Equation numbers are the paper's."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
import torch
from pydantic import Field, ValidationInfo, field_validator
from torch import Tensor, nn
from torch.nn import functional

from sessrec.data.arrays import Float32s, Ints
from sessrec.data.sessions import Prefixes
from sessrec.modeling.config import NeighborConfig, NeighborCount, NeuralConfig
from sessrec.modeling.evidence import PER_NEIGHBOR, SHARED, AgedEvidence, EncodedEvidence
from sessrec.modeling.nn import encoders
from sessrec.modeling.nn.embedding_model import Breakdown, Preference
from sessrec.modeling.tensors import to_device, to_host
from sessrec.modeling.trace import NeighborTrace, Part, TimeWeighting
from sessrec.models.tscia.guided_attention import Attended, GuidedAttention
from sessrec.neighbors.session_index import SessionIndex
from sessrec.training.neural import NeuralRecommender

_GUIDE, _INTEREST = 0, 1  # The encoder's features: c_seq or c_latest, and c_interest.
_INITIAL_OUTPUT_SIZE = 0.2
_INITIAL_TIME_SLOPE = 0.7


class TsciaConfig(NeighborConfig, NeuralConfig):
    """TSCIA's settings."""

    PAPER: ClassVar[Mapping[str, Any]] = {
        **NeuralConfig.PAPER,
        "batch_size": 256,
        "learning_rate": 0.0005,
        "decay": 0.9,
        "refit": False,
    }

    k: NeighborCount = 30
    heads: int = Field(4, ge=1, validate_default=True)
    """Attention heads; they must divide `dim`."""
    time_encoding: bool = True
    """Add each neighbor's age to its vector; false is the paper's TSCIA/TE."""

    @field_validator("heads")
    @classmethod
    def _divides_dim(cls, heads: int, info: ValidationInfo) -> int:
        if info.data.get("dim", 0) % heads:
            raise ValueError(f"dim={info.data['dim']} must be a multiple of it")
        return heads


class Collaboration(nn.Module):
    """The weights that only matter when there are neighbors."""

    def __init__(self, dim: int, heads: int) -> None:
        super().__init__()
        self.time = nn.Linear(1, dim)  # W_t and b_t of Eq. 4
        self.attention = GuidedAttention(dim, heads)
        self.gate = nn.Linear(3 * dim, 1)  # Eq. 6
        self.merge = nn.Linear(dim, dim, bias=False)  # W_n of Eq. 5
        # The log of a month in seconds is 15: larger weights would start tanh saturated.
        nn.init.normal_(self.time.weight, std=0.05)
        nn.init.zeros_(self.time.bias)


@dataclass(frozen=True, kw_only=True)
class TsciaEvidence(EncodedEvidence, AgedEvidence):
    """Neighbors that are whole sessions, with their interest vectors."""

    bank: Tensor = field(metadata=SHARED)  # [any, dim] interest vectors
    bank_rows: Tensor = field(metadata=PER_NEIGHBOR)


class Tscia(NeuralRecommender[TsciaConfig, TsciaEvidence]):
    """Adds to the session's vector what it attends to among similar sessions and their ages."""

    CONFIG = TsciaConfig
    HEAD_TRAINING = "joint"

    def __init__(self, config: TsciaConfig, item_count: int, timed: bool) -> None:
        super().__init__(config, item_count, timed)
        self.head = Collaboration(config.dim, config.heads)

    def build_index(self, since: float) -> None:
        super().build_index(since)
        self.index = SessionIndex(self.sessions, self.item_count)
        # Cached training asks from all over the log, and so needs nearly every session's vector.
        caches = since == -np.inf and self.config.recipe == "fast"
        self._whole_bank = self._bank(np.arange(len(self.sessions))) if caches else None

    def _bank(self, rows: Ints) -> Tensor:
        """These sessions' interests, after a row of zeros for padding."""
        interests = self.encode(self.sessions.whole(rows), slice(_INTEREST, _INTEREST + 1))
        return functional.pad(interests[:, 0], (0, 0, 1, 0))

    def find_neighbors(
        self, prefixes: Prefixes, features: Tensor, settings: TsciaConfig
    ) -> TsciaEvidence:
        found = self.index.search(prefixes, settings.k)  # Eq. 1
        ids = found.ids
        if self._whole_bank is not None:
            bank, bank_rows = self._whole_bank, ids + 1
        else:
            needed, places = np.unique(np.append(-1, ids), return_inverse=True)
            bank, bank_rows = self._bank(needed[1:]), places[1:].reshape(ids.shape)
        ages = np.where(ids >= 0, prefixes.times[:, None] - self.sessions.ended[ids], 0)
        return TsciaEvidence(
            ids=to_device(ids, self.device),
            similarity=to_device(found.similarity, self.device),
            features=features,
            ages=to_device(ages.astype(np.float32), self.device),
            bank=bank,
            bank_rows=to_device(bank_rows, self.device),
        )

    def _neighbor_terms(self, evidence: TsciaEvidence) -> list[Tensor]:
        """Each neighbor's interest and, with time encoding, its age vector: [..., k, dim]."""
        terms = [functional.embedding(evidence.bank_rows, evidence.bank)]
        if self.config.time_encoding and self.timed:
            terms.append(self._age_vectors(evidence.ages))
        return terms

    def _age_vectors(self, ages: Tensor) -> Tensor:
        vectors: Tensor = self.head.time(ages.log1p()[..., None]).tanh()  # Eq. 4
        return vectors

    def _time_weighting(self, probes: Tensor, content: Tensor, ages: Tensor) -> TimeWeighting:
        """In each head, a logit is a content term plus a time term."""
        shares = (probes @ content.T).log_softmax(1)
        typical = (shares + probes @ self._age_vectors(ages).T).logsumexp(1, keepdim=True)

        @torch.inference_mode()
        def weigh(asked: Float32s) -> Float32s:
            logits = probes @ self._age_vectors(to_device(asked, self.device)).T
            return to_host((logits - typical).exp())

        tiny = torch.finfo(shares.dtype).tiny
        return TimeWeighting(to_host(ages), to_host(shares.exp().clamp_min(tiny)), weigh)

    def initialize_head(self, evidence: TsciaEvidence) -> None:
        head, block = self.head, self.head.attention
        # Neighbors' vectors pass through unchanged, and W_n learns from zero what they are worth.
        nn.init.eye_(block.value.weight).mul_(2)
        nn.init.eye_(block.output.weight).mul_(2)
        block.second_norm.weight.fill_(_INITIAL_OUTPUT_SIZE)
        for layer in (block.narrow, head.gate, head.merge):
            layer.weight.zero_()
        ages = evidence.ages[evidence.ids >= 0].log1p()
        if len(ages):  # Put the steep parts of Eq. 4's tanh curves among the ages that occur.
            slopes = head.time.weight.normal_(std=_INITIAL_TIME_SLOPE)[:, 0]
            centers = ages[torch.randint(len(ages), slopes.shape, device=self.device)]
            head.time.bias.copy_(-slopes * centers)

    def gate_parameters(self) -> list[nn.Parameter]:
        return [*self.head.gate.parameters(), *self.head.attention.second_norm.parameters()]

    def fuse(self, evidence: TsciaEvidence) -> Preference:
        features, present = evidence.features, evidence.ids >= 0
        content, *time = self._neighbor_terms(evidence)
        attended = self.head.attention(features[:, _GUIDE], sum(time, content), present)
        gate = self.head.gate(
            torch.cat([features.flatten(1), attended.output], 1)
        ).sigmoid()  # Eq. 6
        gate = gate * present.any(1, keepdim=True)
        return Preference(
            self.session_vectors(features) + gate * self.head.merge(attended.output),  # Eq. 5
            lambda row: self._breakdown(features[row], evidence[row], attended, row, gate[row]),
        )

    def _breakdown(
        self, features: Tensor, evidence: TsciaEvidence, attended: Attended, row: int, gate: Tensor
    ) -> Breakdown:
        present = evidence.ids >= 0
        count = int(present.sum())
        terms = torch.stack(self._neighbor_terms(evidence))  # [content and time, k, dim]
        weight = attended.attention[row].mean(0)[present]
        time_weighting = None
        if len(terms) > 1:
            time_weighting = self._time_weighting(
                attended.probes[row], terms[0, present], evidence.ages[present]
            )
        neighbors = NeighborTrace(
            to_host(evidence.ids[present]),
            to_host(evidence.similarity[present]),
            to_host(weight),
            time_weighting=time_weighting,
        )
        own = self.session_parts(features)
        parts, vectors = own.parts, own.vectors
        if count:
            parts = [*parts, Part("bias", reason=None), Part("query residual")]
            for label in ("content", "time")[: len(terms)]:
                parts += [Part(label, place) for place in range(count)]
            split = self.head.attention.split(attended, row, features[_GUIDE], terms)
            split = split[torch.cat([present.new_ones(2), present.repeat(len(terms))])]
            vectors = torch.cat([vectors, gate * self.head.merge(split)])
        return Breakdown(parts, vectors, neighbors, neighbor_gate=to_host(gate))


class TsciaNarm(Tscia):
    """TSCIA1: NARM attends to similar sessions and their ages."""

    ENCODER = encoders.NarmEncoder


class TsciaStamp(Tscia):
    """TSCIA2: STAMP attends to similar sessions and their ages."""

    ENCODER = encoders.StampEncoder
