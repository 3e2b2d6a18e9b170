"""IntentVote's index: sessions found by weighted items, and items' popularity at any moment."""

from dataclasses import dataclass

import numpy as np

from sessrec.data.arrays import Float32s, Floats, Ints
from sessrec.data.sessions import Sessions
from sessrec.models.intent_vote.candidates import (
    Neighbors,
    QueryItems,
    count_votes,
    select_candidates,
)
from sessrec.neighbors.index import Matches, NeighborIndex
from sessrec.neighbors.kernels import (
    NO_KEY,
    SIMILARITY_STEPS,
    Lists,
    best_first,
    compiled,
    inverted_lists,
    kth_largest,
    sort_key,
)


@dataclass(frozen=True)
class WeightedQueries:
    """Queries as items with weights."""

    items: Ints  # [queries, any]
    weights: Float32s  # [queries, any]
    # [any] how many of its latest visible sessions the item in each column reaches. So a query's
    # cost does not grow with the log.
    depths: Ints
    visible: Ints  # [queries] how many sessions had ended

    def __len__(self) -> int:
        return len(self.items)


class WeightedSessionIndex(NeighborIndex[WeightedQueries]):
    """Ranks sessions by the summed weights of shared items / sqrt(their distinct items).

    Every answer is as of a moment, given as how many sessions were `visible` by then. Each of the
    `horizons` is a number of sessions over which popularity decays by e.
    """

    QUERIES_PER_TASK = 512

    def __init__(self, sessions: Sessions, item_count: int, horizons: Floats) -> None:
        super().__init__(sessions, item_count)
        self._clicks_of = Lists(sessions.offsets, sessions.items)
        self._sessions_of = inverted_lists(sessions.items, sessions.owners, item_count)
        sizes = np.bincount(self._sessions_of.values, minlength=len(sessions))
        self._inverse_norms = (sizes**-0.5).astype(np.float32)
        self._rates = (1 / horizons).astype(np.float32)
        self._log_counts = np.log(_decayed_counts(self._sessions_of, self._rates))

    def session_counts(self, items: Ints, visible: Ints) -> Ints:
        """[queries, any] how many `visible` sessions hold each of the `items`; 0 for padding."""
        return _counts(self._sessions_of, items, visible)

    def popularity(self, items: Ints, visible: Ints) -> Float32s:
        """[queries, any, 3 + horizons] features of the `items` in the `visible` sessions.

        They are an item's sessions; the sessions since its first and since its last, in units of
        the last horizon; and the log of each decayed count.
        """
        counts = self.session_counts(items, visible)
        return _popularity(self._sessions_of, self._log_counts, self._rates, items, counts, visible)

    def _search(self, queries: WeightedQueries, rows: slice, into: Matches) -> None:
        items, weights = queries.items[rows], queries.weights[rows]
        counts = self.session_counts(items, queries.visible[rows])
        stops = self._sessions_of.offsets[items] + counts
        starts = stops - np.minimum(counts, queries.depths) * (weights > 0)
        keys, most_touched = np.full_like(into.ids, NO_KEY), (stops - starts).sum(1).max() + 1
        holders = self._sessions_of.values
        _score(holders, self._inverse_norms, starts, stops, weights, most_touched, keys)
        best_first(keys, into)

    def item_shares(self, items: Ints, sessions: Ints) -> Float32s:
        """[queries, k] 1 / distinct items of `sessions[q, j]` if it holds `items[q]`, else 0."""
        (offsets, holders), width = self._sessions_of, len(self._inverse_norms) + 1
        pairs = np.repeat(np.arange(self.item_count), np.diff(offsets)) * width + holders
        asked = items[:, None] * width + sessions
        is_held = pairs[np.searchsorted(pairs[:-1], asked)] == asked
        shares: Float32s = is_held * self._inverse_norms[sessions] ** 2
        return shares

    def select_candidates(
        self, neighbors: Neighbors, clicks: Ints, intent: Ints, extra: int
    ) -> Ints:
        """The `intent`, and `extra` more items from the `clicks` and the `neighbors`."""
        return select_candidates(self._clicks_of, neighbors, clicks, intent, extra, self.item_count)

    def count_votes(
        self, neighbors: Neighbors, query_items: QueryItems, candidates: Ints
    ) -> Float32s:
        """The `candidates`' vote features, summed over the `neighbors` of the `query_items`."""
        return count_votes(
            self._clicks_of,
            self._inverse_norms,
            neighbors,
            query_items,
            candidates,
            self.item_count,
        )


@compiled
def _decayed_counts(sessions_of: Lists, rates: Float32s) -> Float32s:
    """For each entry of the lists, its item's decayed counts just after that session."""
    offsets, sessions = sessions_of
    counts = np.ones((len(sessions), len(rates)), np.float32)
    for item in range(len(offsets) - 1):
        for entry in range(offsets[item] + 1, offsets[item + 1]):
            gap = sessions[entry] - sessions[entry - 1]
            for column, rate in enumerate(rates):
                counts[entry, column] += counts[entry - 1, column] * np.exp(-gap * rate)
    return counts


@compiled
def _counts(sessions_of: Lists, items: Ints, visible: Ints) -> Ints:
    offsets, sessions = sessions_of
    counts = np.zeros(items.shape, np.int64)
    for query, place in np.ndindex(items.shape):
        item = items[query, place]
        if item >= 0 and offsets[item] < offsets[item + 1]:
            start, stop = offsets[item], offsets[item + 1]
            if sessions[stop - 1] < visible[query]:
                counts[query, place] = stop - start
            else:
                counts[query, place] = np.searchsorted(sessions[start:stop], visible[query])
    return counts


@compiled
def _popularity(
    sessions_of: Lists,
    log_counts: Float32s,
    rates: Float32s,
    items: Ints,
    counts: Ints,
    visible: Ints,
) -> Float32s:
    offsets, sessions = sessions_of
    features = np.zeros((*items.shape, 3 + len(rates)), np.float32)
    for query, place in np.ndindex(items.shape):
        count = counts[query, place]
        if count > 0:
            first = offsets[items[query, place]]
            last = first + count - 1
            idle = visible[query] - 1 - sessions[last]
            features[query, place, 0] = count
            features[query, place, 1] = (visible[query] - 1 - sessions[first]) * rates[-1]
            features[query, place, 2] = idle * rates[-1]
            for column in range(len(rates)):
                features[query, place, 3 + column] = log_counts[last, column] - idle * rates[column]
        else:
            features[query, place, 3:] = -np.inf
    return features


@compiled
def _score(
    sessions: Ints,
    inverse_norms: Float32s,
    starts: Ints,
    stops: Ints,
    weights: Float32s,
    most_touched: int,
    keys: Ints,
) -> None:
    """Fill `keys` [queries, k]. Each weight is added to its range of `sessions`."""
    totals, k = np.zeros(len(inverse_norms), np.float32), keys.shape[1]
    touched, similarity = np.empty(most_touched, np.int32), np.empty(most_touched, np.int32)
    for query in range(len(keys)):
        found = 0
        for column in range(weights.shape[1]):
            weight = weights[query, column]
            for entry in range(starts[query, column], stops[query, column]):
                touched[found] = session = sessions[entry]
                found += totals[session] == 0
                totals[session] += weight
        for place in range(found):
            session = touched[place]
            similarity[place] = np.rint(totals[session] * inverse_norms[session] * SIMILARITY_STEPS)
            totals[session] = 0
        least = kth_largest(similarity[:found], k) if found > k else -1
        kept = tied = 0
        for place in range(found):
            session = touched[place]
            if similarity[place] > least:
                keys[query, kept] = sort_key(similarity[place] / SIMILARITY_STEPS, session)
                kept += 1
            touched[tied] = session  # Those that tie move to the front, which has been read.
            tied += similarity[place] == least
        if tied:  # Of equals, the latest.
            first = kth_largest(touched[:tied], k - kept)
            for session in touched[:tied]:
                if session >= first:
                    keys[query, kept] = sort_key(least / SIMILARITY_STEPS, session)
                    kept += 1
