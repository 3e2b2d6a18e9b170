"""What IntentVote's mixer is told: features of each candidate item, and of the query."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from sessrec.data.arrays import Float32s, Ints
from sessrec.modeling.evidence import SHARED, AgedEvidence, EncodedEvidence, IntentEvidence
from sessrec.modeling.tensors import to_device, to_host
from sessrec.models.intent_vote.candidates import (
    REPEAT_FEATURES,
    SESSION_FEATURES,
    VOTE_FEATURES,
    Neighbors,
    QueryItems,
    count_repeats,
)
from sessrec.models.intent_vote.index import WeightedSessionIndex

# Popularity fades over each of these shares of the training sessions.
POPULARITY_HORIZONS = np.array([1 / 3, 1 / 12, 1 / 48, 1 / 192])
_COMPARED_CLICKS = 4
_VOTE_UNIT = 1 / 8
_LEAST_LOG = -20  # Far below it, an exponential is a slow denormal.
_TINY = 1e-12
_PLAIN_COUNTS = 3  # The popularity features before the decayed ones.
_MAIN_VOTE = VOTE_FEATURES.index("holds the item")
_OWN_CLICKS = REPEAT_FEATURES.index("clicks on it")

_SIZES = {
    "encoder": 6,  # Five products, and whether the item is new.
    "popularity": _PLAIN_COUNTS + len(POPULARITY_HORIZONS),
    "repeat": len(REPEAT_FEATURES),
    "votes": len(VOTE_FEATURES),
}
_ENDS = np.cumsum(list(_SIZES.values())).tolist()
COLUMNS = {name: slice(end - _SIZES[name], end) for name, end in zip(_SIZES, _ENDS, strict=True)}
"""Where each group of an item's features is."""
FEATURE_COUNT = _ENDS[-1]
CONTEXT_COUNT = len(SESSION_FEATURES) + 7  # Five of `_support`, and two of how sure the encoder is.


@dataclass(frozen=True, kw_only=True)
class VoteEvidence(EncodedEvidence, IntentEvidence, AgedEvidence):
    """The intent and the neighbors, with the items that those were searched by."""

    clicks: Ints  # [queries, window] latest first
    item_weights: Float32s  # [queries, window + some of the intent] in the search
    visible: Ints  # [queries] how many indexed sessions had ended
    extra_items: int = field(metadata=SHARED)  # How many candidates to add to the intent.

    @property
    def query_items(self) -> QueryItems:
        """The items that were searched by, with their weights."""
        of_clicks, of_intent = np.hsplit(self.item_weights, [self.clicks.shape[1]])
        intent = to_host(self.intent)[:, : of_intent.shape[1]]
        return QueryItems(self.clicks, of_clicks.copy(), intent.copy(), of_intent.copy())


class CandidateFeatures(NamedTuple):
    """The items that the mixer rescores, and all that it knows of them."""

    query_vectors: Tensor  # [queries, dim] whose products with the items are the encoder's scores
    candidates: Tensor  # [queries, candidates] -1 past the last
    scores: Tensor  # [queries, candidates] the encoder's
    new_item_scores: Tensor  # [queries, candidates] for items that it never learned; otherwise 0
    features: Tensor  # [queries, candidates, features]
    context: Tensor  # [queries, context]
    neighbors: Neighbors


def time_weights(ages: Float32s, half_life: float, floor: float) -> Float32s:
    """The weights of these `ages`: they halve their distance to the `floor` every `half_life`."""
    weights: Float32s = floor + (1 - floor) * np.exp2(ages / np.float32(-half_life))
    return weights


def candidate_features(
    evidence: VoteEvidence,
    neighbors: Neighbors,
    query_vectors: Tensor,
    table: Tensor,
    is_new: Tensor,
    index: WeightedSessionIndex,
) -> CandidateFeatures:
    """Choose each query's candidates, and describe them.

    Args:
        evidence: What was retrieved for the queries.
        neighbors: Its neighbors, with their time weights.
        query_vectors: [queries, dim] the encoder's vectors, scaled.
        table: [items, dim] the items' vectors.
        is_new: [items] whether the encoder never learned the item.
        index: Where the neighbors are.
    """

    def on_device(array: Ints | Float32s) -> Tensor:
        return to_device(array, table.device)

    clicks, intent_scores = evidence.clicks, evidence.intent_scores
    items = index.select_candidates(
        neighbors, clicks, to_host(evidence.intent), evidence.extra_items
    )
    repeats, session_features = map(on_device, count_repeats(clicks, items))
    votes = on_device(index.count_votes(neighbors, evidence.query_items, items))
    popularity = on_device(index.popularity(items, evidence.visible))
    support = on_device(_support(evidence, neighbors, index))

    candidates = on_device(items)
    rows, latest = candidates.clamp_min(0), clicks[:, :_COMPARED_CLICKS]
    vectors, is_new_candidate = functional.embedding(rows, table), is_new[rows]
    best, log_total = intent_scores[:, :1], intent_scores.logsumexp(1, keepdim=True)
    intent_mean = (intent_scores - log_total).exp()[:, None] @ vectors[:, : intent_scores.shape[1]]
    clicked = functional.embedding(on_device(np.where(latest < 0, latest[:, :1], latest)), table)
    compared = torch.cat(
        [query_vectors[:, None], functional.normalize(intent_mean, dim=2), clicked], 1
    )
    products = compared @ vectors.mT
    scores, to_intent, to_last, to_last_but_one = products[:, :4].unbind(1)
    to_nearest_click = products[:, 2:].amax(1)
    # A new item that had all the votes would start level with the encoder's best.
    vote_shares = (votes[..., _MAIN_VOTE] + repeats[..., _OWN_CLICKS]) / (2 + support[:, :1])
    new_item_scores = is_new_candidate * (best + (vote_shares + _TINY).log()).relu()

    from_encoder = [scores - log_total, to_intent, to_last, to_last_but_one, to_nearest_click]
    features = [
        torch.stack([*from_encoder, is_new_candidate], 2),
        popularity[..., :_PLAIN_COUNTS].log1p(),
        popularity[..., _PLAIN_COUNTS:].clamp_min(_LEAST_LOG).exp_().log1p_(),
        repeats.log1p_(),
        votes.div_(_VOTE_UNIT).log1p_(),
    ]
    context = torch.cat([session_features, support.log1p(), log_total, best - log_total], 1)
    return CandidateFeatures(
        query_vectors,
        candidates,
        scores,
        new_item_scores,
        torch.cat(features, 2),
        context,
        neighbors,
    )


def _support(evidence: VoteEvidence, neighbors: Neighbors, index: WeightedSessionIndex) -> Float32s:
    """[queries, 5] how much the log has to say about each query."""
    last_clicks = evidence.clicks[:, :1].copy()
    amounts = [
        (neighbors.similarity * neighbors.time_weights).sum(1),
        neighbors.similarity.sum(1),
        neighbors.similarity.max(1, initial=0),
        (neighbors.sessions >= 0).sum(1),
        index.session_counts(last_clicks, evidence.visible)[:, 0],
    ]
    return np.array(amounts, np.float32).T


def attribute_votes(
    terms: Tensor, new_item_scores: Tensor, features: Tensor, votes: Tensor
) -> tuple[Tensor, Tensor]:
    """Divide what the votes added to some items' scores among the neighbors that cast them.

    Args:
        terms: [items, features] what each feature adds in the mixer.
        new_item_scores: [items] their stand-in scores, to split between votes and repeats.
        features: [items, features]
        votes: [neighbors, items, kinds] each neighbor's votes.

    Returns:
        [items] the own clicks' share of the `new_item_scores`, and [items, neighbors].
    """
    sums, clicks = votes.sum(0), features[:, COLUMNS["repeat"].start].expm1()
    per_vote = terms[:, COLUMNS["votes"]] / sums.clamp_min(_TINY)
    per_vote_if_new = new_item_scores / (sums[:, _MAIN_VOTE] + clicks).clamp_min(_TINY)
    per_vote[:, _MAIN_VOTE] += per_vote_if_new
    return clicks * per_vote_if_new, (votes * per_vote).sum(2).T
