"""What IntentVote's mixer is told: features of each candidate item, and of the query."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from sessrec.data.arrays import Float32s, Ints
from sessrec.modeling.recommender import Evidence
from sessrec.modeling.tensors import to_device, to_host
from sessrec.models.intent_vote import candidates
from sessrec.models.intent_vote.candidates import Cues, Voters, count_repeats
from sessrec.models.intent_vote.index import WeightedSessionIndex

POPULARITY_MEMORIES = np.array([1 / 3, 1 / 12, 1 / 48, 1 / 192])  # Of the training sessions.
_COMPARED_CLICKS = 4
_VOTE_UNIT = 1 / 8
_LEAST_LOG = -20  # Far below it, an exponential is a slow denormal.
_TINY = 1e-12

_SIZES = {
    "encoder": 6,
    "popularity": 3 + len(POPULARITY_MEMORIES),
    "repeat": len(candidates.REPEATS),
    "votes": len(candidates.VOTES),
}
_ENDS = np.cumsum(list(_SIZES.values())).tolist()
COLUMNS = {name: slice(end - _SIZES[name], end) for name, end in zip(_SIZES, _ENDS, strict=True)}
"""Where each group of an item's features is."""
FEATURE_COUNT = _ENDS[-1]
CONTEXT_COUNT = len(candidates.HABITS) + 7


@dataclass(frozen=True, kw_only=True)
class Poll(Evidence):
    ages: Tensor
    features: Tensor
    intent: Tensor
    intent_scores: Tensor
    clicks: Ints  # [queries, window] latest first
    cue_weights: Float32s  # [queries, window + intent cues]
    visible: Ints  # [queries] how many indexed sessions had ended
    room: Ints  # [queries] how many candidates to add to the intent

    @property
    def cues(self) -> Cues:
        own, meant = np.hsplit(self.cue_weights, [self.clicks.shape[1]])
        intent = to_host(self.intent)[:, : meant.shape[1]]
        return Cues(self.clicks, own.copy(), intent.copy(), meant.copy())


class Tally(NamedTuple):
    queries: Tensor  # [queries, dim] whose products with the items are the encoder's scores
    candidates: Tensor  # [queries, candidates] -1 past the last
    scores: Tensor  # [queries, candidates] the encoder's
    lifts: Tensor  # [queries, candidates] what stands in for them where an item is new to it
    features: Tensor  # [queries, candidates, features]
    context: Tensor  # [queries, context]
    voters: Voters


def count(
    poll: Poll,
    voters: Voters,
    queries: Tensor,
    table: Tensor,
    is_new: Tensor,
    index: WeightedSessionIndex,
) -> Tally:
    """`queries` are [queries, dim], `table` [items, dim], and `is_new` [items] to the encoder."""

    def on_device(array: Ints | Float32s) -> Tensor:
        return to_device(array, table.device)

    items = index.nominate(voters, poll.clicks, to_host(poll.intent), int(poll.room[0]))
    repeats, habits = map(on_device, count_repeats(poll.clicks, items))
    votes = on_device(index.count_votes(voters, poll.cues, items))
    history = on_device(index.history(items, poll.visible))
    amounts = [
        (voters.similarity * voters.time_weights).sum(1),
        voters.similarity.sum(1),
        voters.similarity.max(1, initial=0),
        (voters.sessions >= 0).sum(1),
        index.counts(poll.clicks[:, :1].copy(), poll.visible)[:, 0],
    ]
    turnout = on_device(np.array(amounts, np.float32).T)

    candidates = on_device(items)
    rows, latest = candidates.clamp_min(0), poll.clicks[:, :_COMPARED_CLICKS]
    vectors, novelty = functional.embedding(rows, table), is_new[rows]
    best, total = poll.intent_scores[:, :1], poll.intent_scores.logsumexp(1, keepdim=True)
    expected = (poll.intent_scores - total).exp()[:, None] @ vectors[:, : poll.intent.shape[1]]
    clicked = functional.embedding(on_device(np.where(latest < 0, latest[:, :1], latest)), table)
    probes = torch.cat([queries[:, None], functional.normalize(expected, dim=2), clicked], 1)
    products = probes @ vectors.mT
    scores = products[:, 0]
    # A new item that had all the votes would start level with the encoder's best.
    shares = (votes[..., 0] + repeats[..., 0]) / (2 + turnout[:, :1])
    lifts = novelty * (best + (shares + _TINY).log()).relu()

    encoder = [scores - total, *products[:, 1:4].unbind(1), products[:, 2:].amax(1), novelty]
    features = [
        torch.stack(encoder, 2),
        history[..., :3].log1p(),
        history[..., 3:].clamp_min(_LEAST_LOG).exp_().log1p_(),
        repeats.log1p_(),
        votes.div_(_VOTE_UNIT).log1p_(),
    ]
    context = torch.cat([habits, turnout.log1p(), total, best - total], 1)
    return Tally(queries, candidates, scores, lifts, torch.cat(features, 2), context, voters)


def share_out(
    terms: Tensor, lifts: Tensor, features: Tensor, votes: Tensor
) -> tuple[Tensor, Tensor]:
    """Give the mixer's vote `terms` [items, features] and the `lifts` to those who earned them.

    `votes` are [neighbors, items, kinds]. Returns the repeats' share and [items, neighbors].
    """
    sums, clicks = votes.sum(0), features[:, COLUMNS["repeat"].start].expm1()
    per_vote = terms[:, COLUMNS["votes"]] / sums.clamp_min(_TINY)
    per_lifting_vote = lifts / (sums[:, 0] + clicks).clamp_min(_TINY)
    per_vote[:, 0] += per_lifting_vote
    return clicks * per_lifting_vote, (votes * per_vote).sum(2).T
