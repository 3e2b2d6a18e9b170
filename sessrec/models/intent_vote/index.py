"""IntentVote's index: sessions found by weighted items, and items' popularity at any moment."""

import numpy as np

from sessrec.data.arrays import Float32s, Floats, Ints
from sessrec.data.sessions import Sessions
from sessrec.models.intent_vote import candidates
from sessrec.models.intent_vote.candidates import Cues, Voters
from sessrec.neighbors.kernels import (
    NOBODY,
    SIMILARITY_STEPS,
    Lists,
    Matches,
    best_first,
    compiled,
    group,
    kth_largest,
    no_matches,
    sort_key,
)
from sessrec.neighbors.threads import parallel_for

_QUERIES_PER_TASK = 512


class WeightedSessionIndex:
    """Every answer is as of a moment, given as how many sessions were `visible` by then."""

    def __init__(self, sessions: Sessions, item_count: int, memories: Floats) -> None:
        """Each of the `memories` is a number of sessions over which popularity fades by e."""
        owners = sessions.owners
        self._item_count = item_count
        self._clicks_of = Lists(sessions.offsets, sessions.items)
        self._sessions_of = group(sessions.items, owners, item_count)
        sizes = np.bincount(self._sessions_of.values, minlength=len(sessions))
        self._inverse_norms = (sizes**-0.5).astype(np.float32)
        self._rates = (1 / memories).astype(np.float32)
        self._log_counts = np.log(_fading_counts(self._sessions_of, self._rates))

    def counts(self, items: Ints, visible: Ints) -> Ints:
        """[queries, any] how many visible sessions hold each item; 0 for the padding, -1."""
        return _counts(self._sessions_of, items, visible)

    def history(self, items: Ints, visible: Ints) -> Float32s:
        """[queries, any, 3 + memories] for each item: its sessions; the sessions since its first
        and since its last, in units of the last memory; and the log of each fading count."""
        counts = self.counts(items, visible)
        return _history(self._sessions_of, self._log_counts, self._rates, items, counts, visible)

    def search(self, cues: Ints, weights: Float32s, depths: Ints, visible: Ints, k: int) -> Matches:
        """The k sessions whose cues weigh most, over the root of their number of items.

        `cues` and `weights` are [queries, cues]. The cue in column `c` reaches the latest
        `depths[c]` visible sessions that hold it, so a query's cost does not grow with the log.
        """
        found = no_matches(len(cues), min(k, len(self._inverse_norms)))

        def search_rows(rows: slice) -> None:
            counts = self.counts(cues[rows], visible[rows])
            stops = self._sessions_of.offsets[cues[rows]] + counts
            starts = stops - np.minimum(counts, depths) * (weights[rows] > 0)
            keys, room = np.full_like(found.ids[rows], NOBODY), (stops - starts).sum(1).max() + 1
            _score(
                self._sessions_of.values,
                self._inverse_norms,
                starts,
                stops,
                weights[rows],
                room,
                keys,
            )
            found.ids[rows], found.similarity[rows] = best_first(keys, found.ids.shape[1])

        if found.ids.size:
            parallel_for(search_rows, len(cues), _QUERIES_PER_TASK)
        return found

    def shares(self, items: Ints, sessions: Ints) -> Float32s:
        """[queries, k] the query's item as a share of each session's items; 0 for the padding."""
        (offsets, holders), width = self._sessions_of, len(self._inverse_norms) + 1
        pairs = np.repeat(np.arange(self._item_count), np.diff(offsets)) * width + holders
        asked = items[:, None] * width + sessions
        is_held = pairs[np.searchsorted(pairs[:-1], asked)] == asked
        shares: Float32s = is_held * self._inverse_norms[sessions] ** 2
        return shares

    def nominate(self, voters: Voters, clicks: Ints, intent: Ints, room: int) -> Ints:
        return candidates.nominate(self._clicks_of, voters, clicks, intent, room, self._item_count)

    def count_votes(self, voters: Voters, cues: Cues, candidates: Ints) -> Float32s:
        return candidates.count_votes(
            self._clicks_of, self._inverse_norms, voters, cues, candidates, self._item_count
        )


@compiled
def _fading_counts(sessions_of: Lists, rates: Float32s) -> Float32s:
    """For each entry of the lists, its item's fading counts just after that session."""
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
def _history(
    sessions_of: Lists,
    log_counts: Float32s,
    rates: Float32s,
    items: Ints,
    counts: Ints,
    visible: Ints,
) -> Float32s:
    offsets, sessions = sessions_of
    history = np.zeros((*items.shape, 3 + len(rates)), np.float32)
    for query, place in np.ndindex(items.shape):
        count = counts[query, place]
        if count > 0:
            first = offsets[items[query, place]]
            last = first + count - 1
            idle = visible[query] - 1 - sessions[last]
            history[query, place, 0] = count
            history[query, place, 1] = (visible[query] - 1 - sessions[first]) * rates[-1]
            history[query, place, 2] = idle * rates[-1]
            for column in range(len(rates)):
                history[query, place, 3 + column] = log_counts[last, column] - idle * rates[column]
        else:
            history[query, place, 3:] = -np.inf
    return history


@compiled
def _score(
    sessions: Ints,
    inverse_norms: Float32s,
    starts: Ints,
    stops: Ints,
    weights: Float32s,
    room: int,
    keys: Ints,
) -> None:
    """Fill `keys` [queries, k]. Each of [queries, cues] weights goes to a range of `sessions`."""
    totals, k = np.zeros(len(inverse_norms), np.float32), keys.shape[1]
    touched, similarity = np.empty(room, np.int32), np.empty(room, np.int32)
    for query in range(len(keys)):
        found = 0
        for cue in range(weights.shape[1]):
            weight = weights[query, cue]
            for entry in range(starts[query, cue], stops[query, cue]):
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
            touched[tied], tied = session, tied + (similarity[place] == least)
        if tied:  # Of equals, the latest.
            first = kth_largest(touched[:tied], k - kept)
            for session in touched[:tied]:
                if session >= first:
                    keys[query, kept] = sort_key(least / SIMILARITY_STEPS, session)
                    kept += 1
