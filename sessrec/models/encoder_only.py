"""Baselines that see nothing but the ongoing session."""

from torch import Tensor

from sessrec.models import encoders
from sessrec.models.config import NeuralConfig
from sessrec.models.neural import Breakdown, NeuralModel
from sessrec.models.trace import Part


class Gru4Rec(NeuralModel[NeuralConfig]):
    ENCODER = encoders.Gru


class Narm(NeuralModel[NeuralConfig]):
    ENCODER = encoders.Narm


class Stamp(NeuralModel[NeuralConfig]):
    """STAMP multiplies its two vectors, so a score does not split between them."""

    ENCODER = encoders.Stamp

    def _new_readout(self) -> None:
        return None

    def session_vectors(self, features: Tensor) -> Tensor:
        return features[:, 0] * features[:, 1]

    def session_parts(self, features: Tensor) -> Breakdown:
        return Breakdown([Part("own session")], self.session_vectors(features[None]))
