"""Baselines that only count clicks."""

from typing import Any

import numpy as np
import scipy
import torch
from pydantic import Field

from sessrec.data.arrays import Float32s, Ints
from sessrec.data.sessions import Prefixes
from sessrec.modeling.config import Config
from sessrec.modeling.recommender import ClickEvidence, ConfigT, Evidence, Prediction, Recommender
from sessrec.modeling.sparse_scores import voted
from sessrec.modeling.trace import Part, Trace
from sessrec.neighbors.kernels import group


def _in_one_part(scores: Float32s, label: str) -> Prediction:
    """A prediction from [queries, items] scores that do not split."""
    return Prediction(
        torch.from_numpy(scores).__getitem__,
        lambda row: Trace([Part(label)], lambda items: scores[row, items, None]),
    )


def popular(clicks: Ints, queries: int = 1) -> Prediction:
    """An item's score is its share of the clicks."""
    shares = (clicks / clicks.sum()).astype(np.float32)
    return _in_one_part(shares[:, None].repeat(queries, 1).T, "popularity")


class _Counting(Recommender[ConfigT]):
    def _build_index(self, since: float) -> None:
        pass

    def retrieve(self, prefixes: Prefixes, settings: Any) -> Evidence:
        return ClickEvidence.alone(prefixes)


class Pop(_Counting[Config]):
    def _build_index(self, since: float) -> None:
        self._clicks = np.bincount(self.sessions.items, minlength=self.item_count)

    def score(self, evidence: Evidence) -> Prediction:
        return popular(self._clicks, len(evidence.ids))


class SessionPop(_Counting[Config]):
    """An item's score is its count in the session. Ties go by popularity, as everywhere."""

    def score(self, evidence: Evidence) -> Prediction:
        assert isinstance(evidence, ClickEvidence)
        counts = np.zeros((self.item_count, len(evidence.prefixes)), np.float32)
        np.add.at(counts.T, evidence.prefixes.clicks(), 1)
        return _in_one_part(counts.T, "clicks in this session")


class ItemKnnConfig(Config):
    shrinkage: float = Field(100, ge=0)
    """Added to each item's count of sessions, so that rare items do not look alike by chance."""


class ItemKnn(_Counting[ItemKnnConfig]):
    """The cosine between the sessions that hold an item and those that hold the last click."""

    def _build_index(self, since: float) -> None:
        offsets, holders = group(self.sessions.items, self.sessions.owners, self.item_count)
        counts = np.diff(offsets)
        entries = np.repeat(counts + self.config.shrinkage, counts).astype(np.float32) ** -0.5
        shape = (self.item_count, len(self.sessions))
        self._by_item = scipy.sparse.csr_array((entries, holders, offsets), shape)
        self._by_session = self._by_item.T.tocsr()

    def score(self, evidence: Evidence) -> Prediction:
        assert isinstance(evidence, ClickEvidence)
        last = evidence.prefixes.latest_clicks(1)[:, 0]
        cosines, parts = self._by_item[last] @ self._by_session, [Part("seen with the last click")]
        return voted(
            cosines, lambda row: Trace(parts, lambda items: cosines[[row]].toarray().T[items])
        )
