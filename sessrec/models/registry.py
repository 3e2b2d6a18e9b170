"""Every model by its public name."""

from typing import Any, NamedTuple

from sessrec.errors import SessrecError
from sessrec.modeling.config import Config, NeuralConfig
from sessrec.modeling.recommender import Recommender
from sessrec.models.baselines.counting import ItemKnn, ItemKnnConfig, Pop, SessionPop
from sessrec.models.baselines.csrm import Csrm, CsrmConfig
from sessrec.models.baselines.encoder_only import Fpmc, FpmcConfig, Gru4Rec, Narm, Stamp
from sessrec.models.baselines.rnn_knn import RnnKnn, RnnKnnConfig
from sessrec.models.baselines.sknn import Sknn, SknnConfig
from sessrec.models.baselines.sr_gnn import SrGnn, SrGnnConfig
from sessrec.models.baselines.stan import Stan, StanConfig
from sessrec.models.icm_sr import IcmSr, IcmSrConfig, IcmSrNarm
from sessrec.models.intent_vote.model import IntentVote, IntentVoteConfig
from sessrec.models.tscia.model import TsciaConfig, TsciaNarm, TsciaStamp


class ModelKind(NamedTuple):
    model: type[Recommender[Any]]
    config: type[Config]
    about: str


MODELS = {
    "intent-vote": ModelKind(
        IntentVote, IntentVoteConfig, "Neighbors vote for items, and a mixer corrects the encoder."
    ),
    "icm-sr": ModelKind(
        IcmSr, IcmSrConfig, "ICM-SR: a GRU gives an intent, which retrieves past prefixes."
    ),
    "tscia-narm": ModelKind(
        TsciaNarm, TsciaConfig, "TSCIA1: NARM attends to similar sessions and their ages."
    ),
    "tscia-stamp": ModelKind(
        TsciaStamp, TsciaConfig, "TSCIA2: STAMP attends to similar sessions and their ages."
    ),
    "icm-sr-narm": ModelKind(IcmSrNarm, IcmSrConfig, "ICM-SR with NARM's encoder."),
    "pop": ModelKind(Pop, Config, "The most clicked items."),
    "s-pop": ModelKind(SessionPop, Config, "The items clicked most in this session."),
    "item-knn": ModelKind(ItemKnn, ItemKnnConfig, "Items that share sessions with the last click."),
    "sknn": ModelKind(Sknn, SknnConfig, "The items of the most similar sessions."),
    "stan": ModelKind(Stan, StanConfig, "Session-kNN that favors late clicks and recent sessions."),
    "fpmc": ModelKind(Fpmc, FpmcConfig, "A factorized Markov chain on the last click."),
    "gru4rec": ModelKind(Gru4Rec, NeuralConfig, "A GRU over the clicks."),
    "narm": ModelKind(Narm, NeuralConfig, "A GRU with attention."),
    "stamp": ModelKind(Stamp, NeuralConfig, "Attention over the clicks, led by the last."),
    "sr-gnn": ModelKind(SrGnn, SrGnnConfig, "A gated network on the session's graph."),
    "rnn-knn": ModelKind(RnnKnn, RnnKnnConfig, "A weighted sum of a GRU and session-kNN."),
    "csrm": ModelKind(Csrm, CsrmConfig, "NARM with a memory of recent prefixes."),
}


def model_kind(name: str) -> ModelKind:
    if name not in MODELS:
        raise SessrecError(f"There is no model {name!r}. Choose one of: {', '.join(MODELS)}.")
    return MODELS[name]
