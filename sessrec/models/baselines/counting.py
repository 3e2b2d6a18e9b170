"""Baselines that only count clicks."""

import numpy as np
import scipy
from pydantic import Field

from sessrec.data.sessions import Prefixes
from sessrec.modeling.config import Config
from sessrec.modeling.evidence import ClickEvidence, no_neighbors
from sessrec.modeling.prediction import Prediction, by_popularity
from sessrec.modeling.recommender import ConfigT, Recommender
from sessrec.modeling.sparse_scores import from_votes
from sessrec.modeling.trace import Part, Trace
from sessrec.neighbors.kernels import inverted_lists


class _Counting(Recommender[ConfigT, ClickEvidence]):
    """A model that retrieves nothing, and scores from the clicks."""

    def retrieve(self, prefixes: Prefixes, settings: ConfigT) -> ClickEvidence:
        return ClickEvidence(**no_neighbors(len(prefixes)), prefixes=prefixes)


class Pop(_Counting[Config]):
    """The most clicked items."""

    def build_index(self, since: float) -> None:
        self._clicks = np.bincount(self.sessions.items, minlength=self.item_count)

    def score(self, evidence: ClickEvidence) -> Prediction:
        return by_popularity(self._clicks, len(evidence.prefixes))


class SessionPop(_Counting[Config]):
    """The items clicked most in this session.

    Ties go by popularity, as everywhere.
    """

    def score(self, evidence: ClickEvidence) -> Prediction:
        counts = np.zeros((self.item_count, len(evidence.prefixes)), np.float32)
        np.add.at(counts.T, evidence.prefixes.clicks(), 1)
        return Prediction.of_parts(
            {Part("clicks in this session", reason="You viewed it"): counts.T}
        )


class ItemKnnConfig(Config):
    """Item-kNN's settings."""

    shrinkage: float = Field(100, ge=0)
    """Added to each item's count of sessions, so that rare items do not look alike by chance."""


class ItemKnn(_Counting[ItemKnnConfig]):
    """Items that share sessions with the last click.

    An item's score is the cosine between the sessions that hold it and those that hold that click.
    """

    CONFIG = ItemKnnConfig

    def build_index(self, since: float) -> None:
        sessions = self.sessions
        offsets, holders = inverted_lists(sessions.items, sessions.owners, self.item_count)
        counts = np.diff(offsets)
        entries = np.repeat(counts + self.config.shrinkage, counts).astype(np.float32) ** -0.5
        shape = (self.item_count, len(sessions))
        self._by_item = scipy.sparse.csr_array((entries, holders, offsets), shape)
        self._by_session = self._by_item.T.tocsr()

    def score(self, evidence: ClickEvidence) -> Prediction:
        last = evidence.prefixes.latest_clicks(1)[:, 0]
        cosines = self._by_item[last] @ self._by_session
        parts = [Part("seen with the last click", reason="Seen with your last click")]

        def trace(row: int) -> Trace:
            return Trace(parts, lambda items: cosines[[row]].toarray().T[items])

        return from_votes(cosines, trace)
