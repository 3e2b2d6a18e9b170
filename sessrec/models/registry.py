"""Every model by its public name: the built-in ones, and those of plug-ins."""

import re
from collections.abc import Callable
from typing import Any, TypeVar

from sessrec.errors import SessrecError
from sessrec.modeling.recommender import Recommender
from sessrec.models import discovery
from sessrec.models.baselines.counting import ItemKnn, Pop, SessionPop
from sessrec.models.baselines.csrm import Csrm
from sessrec.models.baselines.encoder_only import Fpmc, Gru4Rec, Narm, Stamp
from sessrec.models.baselines.rnn_knn import RnnKnn
from sessrec.models.baselines.sknn import Sknn
from sessrec.models.baselines.sr_gnn import SrGnn
from sessrec.models.baselines.stan import Stan
from sessrec.models.icm_sr import IcmSr, IcmSrNarm
from sessrec.models.intent_vote.model import IntentVote
from sessrec.models.tscia.model import TsciaNarm, TsciaStamp

ModelClass = type[Recommender[Any, Any]]
_Class = TypeVar("_Class", bound=ModelClass)

MODELS: dict[str, ModelClass] = {
    "intent-vote": IntentVote,
    "icm-sr": IcmSr,
    "tscia-narm": TsciaNarm,
    "tscia-stamp": TsciaStamp,
    "icm-sr-narm": IcmSrNarm,
    "pop": Pop,
    "s-pop": SessionPop,
    "item-knn": ItemKnn,
    "sknn": Sknn,
    "stan": Stan,
    "fpmc": Fpmc,
    "gru4rec": Gru4Rec,
    "narm": Narm,
    "stamp": Stamp,
    "sr-gnn": SrGnn,
    "rnn-knn": RnnKnn,
    "csrm": Csrm,
}
"""The built-in models."""

_registered: dict[str, ModelClass] = {}


def register(name: str) -> Callable[[_Class], _Class]:
    """A decorator that makes a model's class known by this `name`."""
    if not isinstance(name, str) or not re.fullmatch(r"[a-z0-9][a-z0-9_-]*", name):
        raise SessrecError(
            f'{name!r} cannot name a model. Write @register("my-model"), with small letters, '
            "digits, - and _."
        )

    def add(model: _Class) -> _Class:
        if not (isinstance(model, type) and issubclass(model, Recommender)):
            raise SessrecError(f"{model!r} is no model. Derive it from a class of sessrec.plugins.")
        model.check_definition()
        other = MODELS.get(name) or _registered.get(name, model)
        # The same class again is a file that was reloaded, or a notebook's cell run twice.
        if name in MODELS or other.__qualname__ != model.__qualname__:
            raise SessrecError(f"The name {name!r} is taken by {other}. Choose another.")
        _registered[name] = model
        return model

    return add


def plugin_problems() -> list[str]:
    """Load the plug-ins, and say why each one that fails does. The others work all the same."""

    def add(name: str, model: Any) -> None:
        if _registered.get(name) is not model:
            register(name)(model)

    return discovery.load_plugins(add, lambda: list(_registered.values()))


def available_models() -> dict[str, ModelClass]:
    """The built-in models, and then those of the plug-ins that load."""
    plugin_problems()
    return MODELS | _registered


def find_model(name: str) -> ModelClass | None:
    """The model of this `name`, which is only looked up and never decides what is imported."""
    return MODELS.get(name) or available_models().get(name)


def model_class(name: str) -> ModelClass:
    """The model of this `name`, or an error that lists those there are."""
    if found := find_model(name):
        return found
    choices = f"There is no model {name!r}. Choose one of: {', '.join(available_models())}."
    raise SessrecError(" ".join([*plugin_problems(), choices]))


def describe_model(model: ModelClass) -> str:
    """One line about the `model`: the first of its docstring."""
    return (model.__doc__ or "").strip().partition("\n")[0]
