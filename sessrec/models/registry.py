"""Every model by its public name."""

from typing import Any, NamedTuple

from sessrec.errors import SessrecError
from sessrec.models.base import Recommender
from sessrec.models.config import Config, NeuralConfig
from sessrec.models.encoder_only import Gru4Rec, Narm, Stamp
from sessrec.models.icm_sr import IcmSr, IcmSrConfig, IcmSrNarm
from sessrec.models.intent_vote import IntentVote, IntentVoteConfig
from sessrec.models.sknn import Sknn, SknnConfig
from sessrec.models.tscia import TsciaConfig, TsciaNarm, TsciaStamp


class ModelKind(NamedTuple):
    model: type[Recommender[Any]]
    config: type[Config]


MODELS = {
    "intent-vote": ModelKind(IntentVote, IntentVoteConfig),
    "icm-sr": ModelKind(IcmSr, IcmSrConfig),
    "tscia-narm": ModelKind(TsciaNarm, TsciaConfig),
    "tscia-stamp": ModelKind(TsciaStamp, TsciaConfig),
    "icm-sr-narm": ModelKind(IcmSrNarm, IcmSrConfig),
    "gru4rec": ModelKind(Gru4Rec, NeuralConfig),
    "narm": ModelKind(Narm, NeuralConfig),
    "stamp": ModelKind(Stamp, NeuralConfig),
    "sknn": ModelKind(Sknn, SknnConfig),
}


def model_kind(name: str) -> ModelKind:
    if name not in MODELS:
        raise SessrecError(f"There is no model {name!r}. Choose one of: {', '.join(MODELS)}.")
    return MODELS[name]
