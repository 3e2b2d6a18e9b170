"""The classes that neural models derive from. They fit themselves by a recipe."""

from typing import ClassVar

from torch import Tensor

from sessrec.data.sessions import Prefixes, Sessions
from sessrec.errors import SessrecError
from sessrec.modeling.config import Config, NeuralConfig
from sessrec.modeling.evidence import EncodedEvidence, no_neighbors
from sessrec.modeling.nn.embedding_model import EmbeddingModel, EncodedT, NeuralConfigT
from sessrec.modeling.recommender import FitContext
from sessrec.training.fast import fit_fast
from sessrec.training.paper import fit_paper


class NeuralRecommender(EmbeddingModel[NeuralConfigT, EncodedT]):
    """A neural model that trains under both recipes. Subclasses find and fuse neighbors."""

    CONFIG: ClassVar[type[Config]] = NeuralConfig

    def fit(self, sessions: Sessions, context: FitContext) -> None:
        recipe = fit_paper if self.config.recipe == "paper" else fit_fast
        recipe(self, sessions, context)


class EncoderRecommender(NeuralRecommender[NeuralConfigT, EncodedEvidence]):
    """A neural model that sees nothing but the ongoing session. Subclasses set `ENCODER`."""

    @classmethod
    def check_definition(cls) -> None:
        super().check_definition()
        if cls.CONFIG.SCORING:
            raise SessrecError(
                f"Training fixes an encoder's settings. Remove {cls.CONFIG.__name__}.SCORING."
            )

    def find_neighbors(
        self, prefixes: Prefixes, features: Tensor, settings: NeuralConfigT
    ) -> EncodedEvidence:
        return EncodedEvidence(**no_neighbors(len(prefixes), self.device), features=features)
