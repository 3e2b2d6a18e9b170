"""TSCIA (Lv, Zhuang, Luo, Li and Zha, 2020). Equation numbers are the paper's."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
import torch
from pydantic import Field, ValidationInfo, field_validator
from torch import Tensor, nn
from torch.nn import functional

from sessrec.data.arrays import Float32s, Ints
from sessrec.data.sessions import Prefixes
from sessrec.modeling.config import IndexKind, NeighborCount, NeuralConfig
from sessrec.modeling.nn import encoders
from sessrec.modeling.nn.embedding_model import Breakdown, EmbeddingModel, Preference
from sessrec.modeling.recommender import Evidence
from sessrec.modeling.tensors import fill_normal, to_device, to_host
from sessrec.modeling.trace import NeighborTrace, Part, TimeWeighting
from sessrec.models.tscia.guided_attention import Attended, GuidedAttention
from sessrec.neighbors.session_index import SessionIndex

_GUIDE, _INTEREST = 0, 1  # The encoder's features: c_seq or c_latest, and c_interest.
_FIRST_OUTPUT_SIZE = 0.2
_FIRST_TIME_SLOPE = 0.7


class TsciaConfig(NeuralConfig):
    PAPER: ClassVar[Mapping[str, Any]] = {
        **NeuralConfig.PAPER,
        "batch_size": 256,
        "learning_rate": 0.0005,
        "decay": 0.9,
        "refit": False,
    }
    SCORING = ("k", "index")

    k: NeighborCount = 30
    heads: int = Field(4, ge=1, validate_default=True)
    """Attention heads; they must divide `dim`."""
    time_encoding: bool = True
    """Add each neighbor's age to its vector; false is the paper's TSCIA/TE."""
    index: IndexKind = "train"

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
        fill_normal(self.time.weight, 0.05)
        nn.init.zeros_(self.time.bias)


class Tscia(EmbeddingModel[TsciaConfig]):
    HEAD = "joint"

    def __init__(self, config: TsciaConfig, item_count: int, timed: bool) -> None:
        super().__init__(config, item_count, timed)
        self.head = Collaboration(config.dim, config.heads)

    def _build_index(self, since: float) -> None:
        super()._build_index(since)
        self.index = SessionIndex(self.sessions, self.item_count)
        # Cached training asks from all over the log, and so needs nearly every session's vector.
        caches = since == -np.inf and self.config.recipe == "fast"
        self._whole_bank = self._bank(np.arange(len(self.sessions))) if caches else None

    def _bank(self, rows: Ints) -> Tensor:
        """These sessions' interests, after a row of zeros for padding."""
        interests = self.encode(self.sessions.whole(rows), slice(_INTEREST, _INTEREST + 1))
        return functional.pad(interests[:, 0], (0, 0, 1, 0))

    def find(self, prefixes: Prefixes, features: Tensor, settings: TsciaConfig) -> Evidence:
        ids, similarity = self.index.search(prefixes, settings.k)  # Eq. 1
        present = ids >= 0
        if self._whole_bank is not None:
            bank, slots = self._whole_bank, ids + 1
        else:
            needed, slots = np.unique(np.append(-1, ids), return_inverse=True)
            bank, slots = self._bank(needed[1:]), slots[1:].reshape(ids.shape)
        ages = np.where(present, prefixes.times[:, None] - self.sessions.ended[ids], 0)
        return Evidence(
            to_device(ids, self.device),
            to_device(similarity, self.device),
            ages=to_device(ages.astype(np.float32), self.device),
            slots=to_device(slots, self.device),
            bank=bank,
        )

    def _neighbor_terms(self, evidence: Evidence) -> list[Tensor]:
        """Each neighbor's interest and, with time encoding, its age vector: [..., k, dim]."""
        assert evidence.slots is not None and evidence.bank is not None
        assert evidence.ages is not None
        terms = [functional.embedding(evidence.slots, evidence.bank)]
        if self.config.time_encoding and self.timed:
            terms.append(self._age_vectors(evidence.ages))
        return terms

    def _age_vectors(self, ages: Tensor) -> Tensor:
        vectors: Tensor = self.head.time(ages.log1p()[..., None]).tanh()  # Eq. 4
        return vectors

    def _aging(self, probes: Tensor, content: Tensor, ages: Tensor) -> TimeWeighting:
        """In each head, a logit is a content term plus a time term."""
        shares = (probes @ content.T).log_softmax(1)
        typical = (shares + probes @ self._age_vectors(ages).T).logsumexp(1, keepdim=True)

        @torch.inference_mode()
        def weigh(asked: Float32s) -> Float32s:
            logits = probes @ self._age_vectors(to_device(asked, self.device)).T
            return to_host((logits - typical).exp())

        tiny = torch.finfo(shares.dtype).tiny
        return TimeWeighting(to_host(ages), to_host(shares.exp().clamp_min(tiny)), weigh)

    def start_head(self, evidence: Evidence) -> None:
        assert evidence.ages is not None
        head, block = self.head, self.head.attention
        # Neighbors' vectors pass through unchanged, and W_n learns from zero what they are worth.
        nn.init.eye_(block.value.weight).mul_(2)
        nn.init.eye_(block.output.weight).mul_(2)
        block.second_norm.weight.fill_(_FIRST_OUTPUT_SIZE)
        for layer in (block.narrow, head.gate, head.merge):
            layer.weight.zero_()
        ages = evidence.ages[evidence.ids >= 0].log1p()
        if len(ages):  # Put the steep parts of Eq. 4's tanh curves among the ages that occur.
            slopes = head.time.weight.normal_(std=_FIRST_TIME_SLOPE)[:, 0]
            centers = ages[torch.randint(len(ages), slopes.shape, device=self.device)]
            head.time.bias.copy_(-slopes * centers)

    def gate_parameters(self) -> list[nn.Parameter]:
        return [*self.head.gate.parameters(), *self.head.attention.second_norm.parameters()]

    def fuse(self, evidence: Evidence) -> Preference:
        features, present = evidence.features, evidence.ids >= 0
        assert features is not None
        content, *time = self._neighbor_terms(evidence)
        seen = self.head.attention(features[:, _GUIDE], sum(time, content), present)
        gate = self.head.gate(torch.cat([features.flatten(1), seen.output], 1)).sigmoid()  # Eq. 6
        gate = gate * present.any(1, keepdim=True)
        return Preference(
            self.session_vectors(features) + gate * self.head.merge(seen.output),  # Eq. 5
            lambda row: self._breakdown(features[row], evidence[row], seen, row, gate[row]),
        )

    def _breakdown(
        self, features: Tensor, evidence: Evidence, seen: Attended, row: int, gate: Tensor
    ) -> Breakdown:
        present = evidence.ids >= 0
        count = int(present.sum())
        terms = torch.stack(self._neighbor_terms(evidence))  # [content and time, k, dim]
        weight = seen.attention[row].mean(0)[present]
        time_weighting = None
        if len(terms) > 1 and evidence.ages is not None:
            time_weighting = self._aging(
                seen.probes[row], terms[0, present], evidence.ages[present]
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
            parts = [*parts, Part("bias"), Part("query residual")]
            for label in ("content", "time")[: len(terms)]:
                parts += [Part(label, place) for place in range(count)]
            split = self.head.attention.split(seen, row, features[_GUIDE], terms)
            split = split[torch.cat([present.new_ones(2), present.repeat(len(terms))])]
            vectors = torch.cat([vectors, gate * self.head.merge(split)])
        return Breakdown(parts, vectors, neighbors, neighbor_gate=to_host(gate))


class TsciaNarm(Tscia):
    """The paper's TSCIA1."""

    ENCODER = encoders.Narm


class TsciaStamp(Tscia):
    """The paper's TSCIA2."""

    ENCODER = encoders.Stamp
