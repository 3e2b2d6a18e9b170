"""What every model does: fit itself, retrieve evidence for prefixes, and score the catalog."""

import copy
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import ClassVar, Generic, Self, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from sessrec.data.arrays import Float32s, Ints
from sessrec.data.sessions import Prefixes, Sessions
from sessrec.errors import SessrecError
from sessrec.modeling.checkpoints import Checkpoints, History
from sessrec.modeling.config import Config
from sessrec.modeling.evidence import Evidence
from sessrec.modeling.prediction import Prediction
from sessrec.progress import Progress, silent

ConfigT = TypeVar("ConfigT", bound=Config)
EvidenceT = TypeVar("EvidenceT", bound=Evidence)
_Module = TypeVar("_Module", bound=nn.Module)


@dataclass(frozen=True)
class FitContext:
    """What a model may use while it fits itself."""

    random: np.random.Generator  # Seeded, as PyTorch's own generator is.
    progress: Progress = silent
    history: History = field(default_factory=list)  # Takes a row for each pass.
    checkpoints: Checkpoints = field(default_factory=Checkpoints)


class Recommender(nn.Module, ABC, Generic[ConfigT, EvidenceT]):
    """A model over items that are numbered from 0. Scoring never changes it.

    The first line of a subclass's docstring describes it to users.

    Args:
        config: Its settings, of the class `CONFIG`.
        item_count: How many items it can recommend.
        timed: Whether the log has times, and not only an order.
    """

    CONFIG: ClassVar[type[Config]] = Config
    PARTS_HELP: ClassVar[str] = ""
    """What the parts of its scores are, if their labels do not say."""

    sessions: Sessions
    """Where neighbors come from. Set by `indexed`."""

    def __init__(self, config: ConfigT, item_count: int, timed: bool) -> None:
        super().__init__()
        self.config = config
        self.item_count = item_count
        self.timed = timed

    @classmethod
    def check_definition(cls) -> None:
        """Refuse a subclass that is put together wrongly, and say how. Registering calls it."""
        if lacking := ", ".join(sorted(cls.__abstractmethods__)):
            raise SessrecError(f"{cls.__name__} lacks a method. Give it: {lacking}.")
        if not (isinstance(cls.CONFIG, type) and issubclass(cls.CONFIG, Config)):
            raise SessrecError(f"{cls.__name__}.CONFIG must be a subclass of Config.")
        cls.CONFIG.check_definition()

    def fit(self, sessions: Sessions, context: FitContext) -> None:
        """Learn the weights from the training `sessions`. By default, there are none.

        The `context` has the random numbers, and takes progress reports.
        """

    def build_index(self, since: float) -> None:
        """Derive from the weights and `self.sessions` whatever all queries share.

        `since` is only a hint for speed: most queries will come at or after that time.
        """

    @abstractmethod
    def retrieve(self, prefixes: Prefixes, settings: ConfigT) -> EvidenceT:
        """Encode any number of non-empty `prefixes`, and find neighbors as the `settings` say."""

    @abstractmethod
    def score(self, evidence: EvidenceT) -> Prediction:
        """Score every item. Memory grows with queries times items, so slice the `evidence`."""

    @torch.inference_mode()
    def predict(self, prefixes: Prefixes, settings: ConfigT | None = None) -> Prediction:
        """Retrieve for the `prefixes` and score, with the model's own `settings` by default."""
        return self.score(self.retrieve(prefixes, settings or self.config))

    def indexed(self, sessions: Sessions, since: float = np.inf) -> Self:
        """A model that shares these weights, is ready to score, and has `sessions` as neighbors.

        `since` is passed to `build_index`. By default, queries come after the log's end.
        """
        twin = _sharing_weights(self).eval()
        twin.sessions = sessions
        with torch.no_grad():
            twin.build_index(since)
        return twin

    def renumbered(self, old_numbers: Ints) -> Self:
        """The same model over another catalog, for `extend`.

        `old_numbers` has each item's number in this one. `item_count` or more marks a new item.
        """
        raise SessrecError(
            "This model can only recommend the items that it was trained on, so it cannot take "
            "new sessions. Train it again on both logs."
        )

    def item_vectors(self) -> Float32s | None:
        """[items, dim] for the item map, if the model learns any."""
        return None

    def export_weights(self) -> dict[str, Tensor]:
        """What a run stores of the model."""
        # On a GPU, a GRU's weights are views of one buffer, which cannot be stored as they are.
        return {name: tensor.cpu() for name, tensor in self.state_dict().items()}

    def import_weights(self, weights: dict[str, Tensor]) -> None:
        """Take over the `weights` that `export_weights` gave."""
        self.load_state_dict(weights, assign=True)


def _sharing_weights(module: _Module) -> _Module:
    """A copy of the module and of its submodules, so that each has a training mode of its own."""
    twin = copy.copy(module)
    twin._modules = {
        name: None if child is None else _sharing_weights(child)
        for name, child in module._modules.items()
    }
    return twin
