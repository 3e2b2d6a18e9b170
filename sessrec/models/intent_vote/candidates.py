"""IntentVote's compiled loops: the candidates, and what clicks and neighbors say of them."""

from typing import NamedTuple

import numpy as np

from sessrec.data.arrays import Float32s, Ints
from sessrec.neighbors.kernels import Lists, compiled, kth_largest

VOTE_FEATURES = (
    "holds the item",
    "holds the item, at any age",
    "holds the item, and is very similar",
    "holds the item and the last click",
    "holds it soon after a shared click",
    "holds it soon before a shared click",
    "holds it right after the last click",
    "holds it right before the last click",
    "holds it and other intent items",
    "holds it and other intent items, at any age",
)
REPEAT_FEATURES = (
    "clicks on it",
    "nearness of its latest click",
    "is the last click",
    "is the last click but one",
    "distance of its first click",
    "nearness of its first click to the start",
    "came right after an earlier click on the last item",
    "came right before a click on the last item",
    "earlier repeats at the distance that it would have",
)
SESSION_FEATURES = (
    "clicks",
    "is the first click",
    "repeats at once",
    "later repeats",
    "the last click repeats at once",
    "the last click repeats the last but two",
    "the last click repeats an earlier one",
    "the last but one repeats at once",
    "the last but one repeats an earlier one",
)

_INTENT_WEIGHT = 4.0
_NEIGHBORS_FOR_CANDIDATES = 64  # The nearest neighbors, whose items may become candidates.


class Neighbors(NamedTuple):
    """Each query's neighbors, all [queries, k]."""

    sessions: Ints  # -1 past the last
    similarity: Float32s
    time_weights: Float32s


class QueryItems(NamedTuple):
    """The items that a query looks for."""

    clicks: Ints  # [queries, window] latest first; -1 past the first
    click_weights: Float32s  # 0 for all but an item's latest click
    intent: Ints  # [queries, any]
    intent_weights: Float32s


@compiled
def weigh_query_items(
    query_items: Ints, counts: Ints, probabilities: Float32s, visible: Ints
) -> Float32s:
    """A weight for each click and then each intent item. A duplicate gets 0.

    Args:
        query_items: [queries, window + intent] the clicks, latest first, and then the intent.
        counts: The same shape: how many sessions hold each.
        probabilities: [queries, intent] the encoder's.
        visible: [queries] how many sessions had ended.
    """
    weights = np.zeros(query_items.shape, np.float32)
    window = query_items.shape[1] - probabilities.shape[1]
    for query, items in enumerate(query_items):
        length = (items[:window] >= 0).sum()
        for place, item in enumerate(items):
            is_first = item >= 0
            for earlier in range(min(place, length)):
                is_first &= items[earlier] != item
            count = counts[query, place]
            if is_first and place < window:
                rarity = np.log1p((1 + visible[query]) / (1 + count))
                weights[query, place] = rarity / np.sqrt(1 + place)
            elif is_first:
                probability = probabilities[query, place - window]
                weights[query, place] = _INTENT_WEIGHT * probability / np.sqrt(3 + count)
        own = weights[query, :length]
        own /= np.sqrt((own * own).sum())
    return weights


@compiled
def select_candidates(
    clicks_of: Lists, neighbors: Neighbors, clicks: Ints, intent: Ints, extra: int, item_count: int
) -> Ints:
    """[queries, intent + extra] the intent, then the session's own items, then the best-voted.

    Args:
        clicks_of: Each indexed session's items.
        neighbors: Each query's.
        clicks: [queries, window] latest first.
        intent: [queries, K] items.
        extra: How many candidates to add to those.
        item_count: The size of the catalog.
    """
    offsets, items = clicks_of
    sessions, similarity, time_weights = neighbors
    candidates = np.full((len(intent), intent.shape[1] + extra), -1)
    support, voted_for = np.zeros(item_count, np.float32), np.empty(item_count + 1, np.int64)
    for query, chosen in enumerate(candidates):
        count, others = intent.shape[1], 0
        for place, item in enumerate(intent[query]):
            chosen[place], support[item] = item, -np.inf
        for item in clicks[query]:
            if item >= 0 and support[item] == 0 and count < len(chosen):
                chosen[count], support[item] = item, -np.inf
                count += 1
        for place, session in enumerate(sessions[query, :_NEIGHBORS_FOR_CANDIDATES]):
            if session < 0:
                break
            weight = similarity[query, place] * time_weights[query, place] + 1e-9
            for click in range(offsets[session], offsets[session + 1]):
                item = items[click]
                voted_for[others] = item
                others += support[item] == 0
                support[item] += weight
        # Floats that are not negative order as their bits do.
        totals, room = support[voted_for[:others]].view(np.int32), len(chosen) - count
        least = kth_largest(totals, room) if 0 < room < others else 0
        for tied in (False, True):  # Of equals, those that a nearer neighbor voted for.
            for place in range(others):
                if count < len(chosen) and (
                    totals[place] == least if tied else totals[place] > least
                ):
                    chosen[count] = voted_for[place]
                    count += 1
        support[voted_for[:others]] = 0
        support[chosen[:count]] = 0
    return candidates


@compiled
def count_votes(
    clicks_of: Lists,
    inverse_norms: Float32s,
    neighbors: Neighbors,
    query_items: QueryItems,
    candidates: Ints,
    item_count: int,
) -> Float32s:
    """[queries, candidates, VOTE_FEATURES] each a plain sum over the query's neighbors.

    Args:
        clicks_of: Each indexed session's items.
        inverse_norms: One over the root of each session's number of items.
        neighbors: Each query's.
        query_items: What they were searched by.
        candidates: [queries, candidates] the items to count votes for.
        item_count: The size of the catalog.
    """
    offsets, items = clicks_of
    sessions, _, time_weights = neighbors
    clicks, click_weights, intent, intent_weights = query_items
    votes = np.zeros((*candidates.shape, len(VOTE_FEATURES)), np.float32)
    # Items that matter to the query get a slot: its candidates first, then its other items.
    slots = 1 + candidates.shape[1] + clicks.shape[1] + intent.shape[1]
    slot_of, item_in = np.zeros(item_count, np.int32), np.zeros(slots, np.int64)
    click_weight_of, intent_weight_of = np.zeros(slots, np.float32), np.zeros(slots, np.float32)
    distance = np.empty(slots, np.int64)
    # An item counts once for each neighbor, so each of the two passes over one stamps its slots.
    stamp = np.empty(slots, np.int64)
    sums = np.empty((slots, len(VOTE_FEATURES)), np.float32)
    for query in range(len(candidates)):
        used = 1
        for group in (candidates[query], clicks[query], intent[query]):
            for item in group:
                if item >= 0 and slot_of[item] == 0:
                    slot_of[item], item_in[used] = used, item
                used += 1
        click_weight_of[:] = 0
        intent_weight_of[:] = 0
        distance[:] = slots
        stamp[:] = -1
        sums[:] = 0
        for back, item in enumerate(clicks[query]):
            if item >= 0 and back < distance[slot_of[item]]:
                distance[slot_of[item]] = back
                click_weight_of[slot_of[item]] = click_weights[query, back]
        for place, item in enumerate(intent[query]):
            intent_weight_of[slot_of[item]] = intent_weights[query, place]

        last = clicks[query, 0]
        for place, session in enumerate(sessions[query]):
            if session < 0:
                break
            start, stop = offsets[session], offsets[session + 1]
            similarity = intent_similarity = np.float32(0)
            # Packs how far back the query clicked a shared item, and where the neighbor has it, so
            # that one `min` finds both for the latest such click.
            packed = slots << 32
            for click in range(start, stop):
                slot = np.uint64(slot_of[items[click]])
                is_first = np.float32(stamp[slot] != 2 * place)
                stamp[slot] = 2 * place
                similarity += is_first * click_weight_of[slot]
                intent_similarity += is_first * intent_weight_of[slot]
                packed = min(packed, (distance[slot] << 32) + click - start)
            clicks_back, anchor = packed >> 32, start + packed % 2**32
            similarity *= inverse_norms[session]
            time_weight, inverse_norm = time_weights[query, place], inverse_norms[session]
            timed_similarity = similarity * time_weight
            has_last = time_weight * np.float32(clicks_back == 0)
            # Products stand for branches here: a mispredicted branch costs more than all the sums.
            # The columns of `sums` are those of VOTE_FEATURES, in order.
            for click in range(start, stop):
                slot = np.uint64(slot_of[items[click]])
                is_first = np.float32(stamp[slot] == 2 * place)
                stamp[slot] = 2 * place + 1
                other_intent = max(intent_similarity - intent_weight_of[slot], np.float32(0))
                other_intent = is_first * other_intent * inverse_norm
                sums[slot, 8] += other_intent * time_weight
                sums[slot, 9] += other_intent
                if similarity == 0:  # It shares no click, as most of the far ones do.
                    continue
                per_distance = timed_similarity / np.float32(max(abs(click - anchor), 1))
                follows = (click > start) & (items[click - 1] == last)
                precedes = (click + 1 < stop) & (items[min(click + 1, stop - 1)] == last)
                sums[slot, 0] += is_first * timed_similarity
                sums[slot, 1] += is_first * similarity
                sums[slot, 2] += is_first * timed_similarity * similarity * similarity
                sums[slot, 3] += is_first * has_last
                sums[slot, 4] += per_distance * np.float32(click > anchor)
                sums[slot, 5] += per_distance * np.float32(click < anchor)
                sums[slot, 6] += time_weight * np.float32(follows)
                sums[slot, 7] += time_weight * np.float32(precedes)
        for place, kind in np.ndindex(votes.shape[1:]):
            votes[query, place, kind] = sums[1 + place, kind]
        for item in item_in:
            slot_of[item] = 0
    return votes


@compiled
def count_repeats(clicks: Ints, candidates: Ints) -> tuple[Float32s, Float32s]:
    """How the `candidates` stand in the `clicks` (latest first), and how those repeat themselves.

    Returns [queries, candidates, REPEAT_FEATURES], which are 0 for an item not in the session,
    and [queries, SESSION_FEATURES].
    """
    repeats = np.zeros((*candidates.shape, len(REPEAT_FEATURES)), np.float32)
    session_features = np.zeros((len(clicks), len(SESSION_FEATURES)), np.float32)
    for query, session in enumerate(clicks):
        length = (session >= 0).sum()
        gaps = np.zeros(length + 1, np.int64)  # From each click back to the same item; 0 if none.
        for back in range(length):
            for earlier in range(length - 1, back, -1):
                if session[earlier] == session[back]:
                    gaps[back] = earlier - back
        own = (
            np.log(length),
            1.0 * (length == 1),
            np.log1p((gaps == 1).sum()),
            np.log1p((gaps > 1).sum()),
            1.0 * (gaps[0] == 1),
            1.0 * (gaps[0] == 2),
            1.0 * (gaps[0] > 2),
            1.0 * (gaps[1] == 1),
            1.0 * (gaps[1] > 1),
        )
        for kind, value in enumerate(own):
            session_features[query, kind] = value
        for back in range(length - 1, -1, -1):
            for at, item in enumerate(candidates[query]):
                if item == session[back]:
                    row = repeats[query, at]
                    row[0] += 1
                    row[1], row[2], row[3] = 1 / (1 + back), back == 0, back == 1
                    if gaps[back] == 0:
                        row[4], row[5] = np.log(2 + back), 1 / (length - back)
                    row[6] += back + 1 < length and session[back + 1] == session[0]
                    row[7] += back > 0 and session[back - 1] == session[0]
                    row[8] = (gaps == back + 1).sum()
                    break
    return repeats, session_features
