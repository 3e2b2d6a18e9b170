"""Baselines that see nothing but the ongoing session."""

from collections.abc import Mapping
from typing import Any, ClassVar

from torch import Tensor

from sessrec.modeling.config import NeuralConfig
from sessrec.modeling.nn import encoders
from sessrec.modeling.nn.embedding_model import Breakdown
from sessrec.modeling.nn.item_table import ItemTable
from sessrec.modeling.trace import Part
from sessrec.training.neural import EncoderRecommender


class FpmcConfig(NeuralConfig):
    """FPMC's settings."""

    PAPER: ClassVar[Mapping[str, Any]] = {**NeuralConfig.PAPER, "loss": "bpr"}


class Fpmc(EncoderRecommender[FpmcConfig]):
    """A factorized Markov chain on the last click.

    Sessions are anonymous, so FPMC's user factors drop out.
    """

    CONFIG = FpmcConfig
    ENCODER = encoders.LastClick

    def __init__(self, config: FpmcConfig, item_count: int, timed: bool) -> None:
        super().__init__(config, item_count, timed)
        self.as_last = self._new_table()

    @property
    def inputs(self) -> ItemTable:
        return self.as_last

    def _new_readout(self) -> None:
        return None

    def session_vectors(self, features: Tensor) -> Tensor:
        return features[:, 0]


class Gru4Rec(EncoderRecommender[NeuralConfig]):
    """A GRU over the clicks."""

    ENCODER = encoders.Gru


class Narm(EncoderRecommender[NeuralConfig]):
    """A GRU with attention."""

    ENCODER = encoders.NarmEncoder


class Stamp(EncoderRecommender[NeuralConfig]):
    """Attention over the clicks, led by the last.

    STAMP multiplies its two vectors, so a score does not split between them.
    """

    ENCODER = encoders.StampEncoder

    def _new_readout(self) -> None:
        return None

    def session_vectors(self, features: Tensor) -> Tensor:
        return features[:, 0] * features[:, 1]

    def session_parts(self, features: Tensor) -> Breakdown:
        return Breakdown([Part("own session")], self.session_vectors(features[None]))
