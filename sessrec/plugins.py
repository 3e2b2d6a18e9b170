"""All that a model in a user's own file needs. docs/plugins.md is the guide."""

from pydantic import Field

from sessrec.data.sessions import Sessions
from sessrec.modeling.config import Config, NeuralConfig
from sessrec.modeling.item_scorer import ItemScorer
from sessrec.modeling.nn.padded_encoder import PaddedEncoder
from sessrec.modeling.recommender import FitContext
from sessrec.models.registry import register
from sessrec.training.neural import EncoderRecommender

__all__ = [
    "Config",
    "EncoderRecommender",
    "Field",
    "FitContext",
    "ItemScorer",
    "NeuralConfig",
    "PaddedEncoder",
    "Sessions",
    "register",
]
