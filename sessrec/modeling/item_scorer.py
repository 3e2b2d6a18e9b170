"""The simplest way to write a model that is not neural."""

import copy
from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor

from sessrec.data.arrays import Ints
from sessrec.data.sessions import Prefixes
from sessrec.errors import SessrecError
from sessrec.modeling.evidence import SHARED, ClickEvidence, no_neighbors
from sessrec.modeling.prediction import Prediction
from sessrec.modeling.recommender import ConfigT, Recommender
from sessrec.modeling.trace import Part


@dataclass(frozen=True, kw_only=True)
class _Queries(ClickEvidence):
    """The prefixes, and the settings to score them with."""

    settings: Any = field(metadata=SHARED)


class ItemScorer(Recommender[ConfigT, _Queries]):
    """A model that scores one session at a time, in NumPy.

    Its `fit` puts all that it learns into `self.arrays`, as nothing else is stored.
    """

    def __init__(self, config: ConfigT, item_count: int, timed: bool) -> None:
        super().__init__(config, item_count, timed)
        self.arrays: dict[str, NDArray[Any]] = {}

    @abstractmethod
    def score_items(self, clicks: Ints) -> Mapping[str, ArrayLike]:
        """The parts of every item's score, by their labels. Each has `item_count` values.

        `clicks` are the session's items so far, oldest first. There is at least one. Here,
        `self.config` has any changes that the user made for scoring.
        """

    def retrieve(self, prefixes: Prefixes, settings: ConfigT) -> _Queries:
        return _Queries(**no_neighbors(len(prefixes)), prefixes=prefixes, settings=settings)

    def score(self, evidence: _Queries) -> Prediction:
        prefixes, scorer = evidence.prefixes, copy.copy(self)
        scorer.config = evidence.settings
        parts: dict[Part, NDArray[np.float32]] = {}
        for row, (start, stop) in enumerate(zip(prefixes.starts, prefixes.stops, strict=True)):
            found = scorer.score_items(prefixes.items[start:stop].copy())
            if not self._are_parts(found):
                raise SessrecError(
                    f"{type(self).__name__}.score_items must return a dict from each part's label "
                    f"to an array of {self.item_count:,} values, one for each item."
                )
            for label, values in found.items():
                part = Part(label, reason=label[:1].upper() + label[1:])
                if part not in parts:
                    parts[part] = np.zeros((len(prefixes), self.item_count), np.float32)
                parts[part][row] = values
        return Prediction.of_parts(parts)

    def _are_parts(self, found: object) -> bool:
        if not isinstance(found, Mapping):
            return False
        return {np.shape(values) for values in found.values()} == {(self.item_count,)}

    def export_weights(self) -> dict[str, Tensor]:
        arrays = {name: np.array(own, order="C") for name, own in self.arrays.items()}
        if others := [name for name, array in arrays.items() if array.dtype.kind not in "biuf"]:
            raise SessrecError(
                f"{type(self).__name__}.arrays[{others[0]!r}] is no NumPy array of numbers. Store "
                "a sparse matrix as its data, indices and indptr, and join them in build_index."
            )
        return {name: torch.from_numpy(array) for name, array in arrays.items()}

    def import_weights(self, weights: dict[str, Tensor]) -> None:
        self.arrays = {name: tensor.numpy() for name, tensor in weights.items()}
