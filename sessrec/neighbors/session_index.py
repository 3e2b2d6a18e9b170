"""Whole sessions, found by the cosine of their sets of items (TSCIA, section 2.1)."""

import numpy as np

from sessrec.data.arrays import Float32s, Ints
from sessrec.data.sessions import Prefixes, Sessions
from sessrec.neighbors.index import Matches, NeighborIndex
from sessrec.neighbors.kernels import Lists, Queries, compiled, compiled_helper, inverted_lists


class SessionIndex(NeighborIndex[Prefixes]):
    """An exact inverted index. It finds the nearest sessions among those that share an item."""

    QUERIES_PER_TASK = 4096

    def __init__(self, sessions: Sessions, item_count: int) -> None:
        super().__init__(sessions, item_count)
        owners = sessions.owners
        self._sizes = np.diff(inverted_lists(owners, sessions.items, len(sessions)).offsets)
        # Of sessions that share one item, the smaller is nearer, and then the later: list them so.
        by_nearness = np.lexsort((-np.arange(len(sessions)), self._sizes))
        ranked = inverted_lists(sessions.items, by_nearness.argsort()[owners], item_count)
        self._sessions_of = Lists(ranked.offsets, by_nearness[ranked.values])

    def _search(self, queries: Prefixes, rows: slice, into: Matches) -> None:
        asked = Queries.of(queries[rows], self.sessions)
        _search(self._sessions_of, self._sizes, asked, into.ids, into.similarity)


@compiled
def _search(
    sessions_of: Lists, sizes: Ints, asked: Queries, ids: Ints, similarity: Float32s
) -> None:
    """Follows each query click by click, going on from the one before if it extends that.

    A click only raises the sessions that hold it, so the nearest are among those and the nearest
    so far. A score is shared items squared over size: one division, so equal cosines tie exactly.
    """
    (offsets, holders), (items, starts, stops, visible) = sessions_of, asked
    k = ids.shape[1]
    shared, touched = np.zeros(len(sizes), np.int32), np.empty(len(sizes) + 1, np.int64)
    is_counted = np.zeros(len(offsets), np.bool_)
    # Rows of (score, session), best first.
    best, merged, newcomers = np.empty((k + 1, 2)), np.empty((k + 1, 2)), np.empty((k + 1, 2))
    start = done = seen = found = kept = distinct = 0
    for query in range(len(starts)):
        if starts[query] != start or stops[query] < done or visible[query] != seen:
            for session in touched[:found]:
                shared[session] = 0
            for item in items[start:done]:
                is_counted[item] = False
            start = done = starts[query]
            seen, found, kept, distinct = visible[query], 0, 0, 0
        for item in items[done : stops[query]]:
            if is_counted[item]:
                continue
            is_counted[item] = True
            distinct += 1
            to_beat, arrived = best[k - 1, 0] if kept == k else 0.0, 0
            for entry in range(offsets[item], offsets[item + 1]):
                session = holders[entry]
                if session >= seen:
                    continue
                count = shared[session] + 1
                shared[session], touched[found] = count, session
                found += count == 1
                score = float(count) ** 2 / sizes[session]
                if score >= to_beat:  # The order of the list keeps this insertion short.
                    place = arrived
                    while place and _is_better(
                        score, session, newcomers[place - 1, 0], newcomers[place - 1, 1]
                    ):
                        newcomers[place, 0] = newcomers[place - 1, 0]
                        newcomers[place, 1] = newcomers[place - 1, 1]
                        place -= 1
                    newcomers[place, 0], newcomers[place, 1] = score, session
                    arrived = min(arrived + 1, k)
                    if arrived == k:
                        to_beat = newcomers[k - 1, 0]
            old = new = count = 0
            while count < k and (old < kept or new < arrived):
                if old < kept and (
                    new == arrived
                    or _is_better(best[old, 0], best[old, 1], newcomers[new, 0], newcomers[new, 1])
                ):
                    score, number = best[old, 0], best[old, 1]
                    old += 1
                    if float(shared[int(number)]) ** 2 / sizes[int(number)] > score:
                        continue  # It rose, and is among the newcomers.
                else:
                    score, number = newcomers[new, 0], newcomers[new, 1]
                    new += 1
                merged[count, 0], merged[count, 1] = score, number
                count += 1
            best, merged, kept = merged, best, count
        done = stops[query]
        for place in range(kept):
            ids[query, place] = best[place, 1]
            similarity[query, place] = np.sqrt(best[place, 0] / distinct)  # Eq. 1


@compiled_helper
def _is_better(score: float, session: float, other_score: float, other_session: float) -> bool:
    return score > other_score or (score == other_score and session > other_session)
