"""What every index of past sessions does."""

from abc import ABC, abstractmethod
from collections.abc import Sized
from dataclasses import dataclass
from typing import ClassVar, Generic, TypeVar

import numpy as np

from sessrec.data.arrays import Float32s, Ints
from sessrec.data.sessions import Sessions
from sessrec.neighbors.threads import parallel_for

QueriesT = TypeVar("QueriesT", bound=Sized)


@dataclass(frozen=True)
class Matches:
    """Each query's neighbors, best first; of equals, the most recent first."""

    ids: Ints  # [queries, k] entries of the index; -1 past the last neighbor
    similarity: Float32s  # [queries, k]


class NeighborIndex(ABC, Generic[QueriesT]):
    """An index of `sessions`, whose items are numbered below `item_count`.

    A query finds only sessions that ended before it. Searching never changes the index, so
    threads may share it.
    """

    QUERIES_PER_TASK: ClassVar[int] = 1024

    def __init__(self, sessions: Sessions, item_count: int) -> None:
        self.sessions, self.item_count = sessions, item_count

    def search(self, queries: QueriesT, k: int) -> Matches:
        """The `k` best entries for each of the `queries`, found on every core."""
        shape = len(queries), min(k, self._most_neighbors(queries))
        found = Matches(np.full(shape, -1), np.zeros(shape, np.float32))

        def search_rows(rows: slice) -> None:
            self._search(queries, rows, Matches(found.ids[rows], found.similarity[rows]))

        if found.ids.size:
            parallel_for(search_rows, len(queries), self._queries_per_task(queries))
        return found

    def session_rows(self, ids: Ints) -> Ints:
        """The rows of `sessions` that the entries with these `ids` come from."""
        return ids

    @abstractmethod
    def _search(self, queries: QueriesT, rows: slice, into: Matches) -> None:
        """Fill `into` with the neighbors of these `rows` of the queries."""

    def _most_neighbors(self, queries: QueriesT) -> int:
        return len(self.sessions)

    def _queries_per_task(self, queries: QueriesT) -> int:
        return self.QUERIES_PER_TASK
