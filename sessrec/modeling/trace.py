"""What a model shows of one prediction. Every view of a prediction reads this."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Self

from sessrec.data.arrays import Flags, Float32s, Ints

GENERAL_REASON = "Fits your clicks"

_TINY = 1e-12


class Part(NamedTuple):
    """One term of a score."""

    label: str
    neighbor: int | None = None  # Its place in the trace's neighbors, if it comes from one.
    reason: str | None = GENERAL_REASON  # In a shopper's words; None if it is no reason at all.


class Stage(NamedTuple):
    """What one stage of a search leaves."""

    label: str
    entries: int
    matches: int | None = None  # Those of them that the intent found.


@dataclass(frozen=True)
class Intent:
    """The best guesses from the clicks alone, best first."""

    items: Ints
    scores: Float32s


@dataclass(frozen=True)
class TimeWeighting:
    """How age changes one query's weights. A model without attention heads has one head."""

    ages: Float32s  # [neighbors] as the model counts them: true ages, less some constant.
    content: Float32s  # [heads, neighbors] the weights with age left out.
    weigh: Callable[[Float32s], Float32s]  # Ages -> [heads, ages] the factors on `content`.

    @classmethod
    def of_curve(
        cls, ages: Float32s, similarity: Float32s, curve: Callable[[Float32s], Float32s]
    ) -> Self:
        """For weights in proportion to `similarity` times a `curve` over the `ages`."""
        content = (similarity + _TINY) / (similarity + _TINY).sum()
        typical = (content * curve(ages)).sum() if len(ages) else 1
        return cls(ages, content[None], lambda asked: curve(asked)[None] / typical)

    @property
    def weight(self) -> Float32s:
        weight: Float32s = (self.content * self.weigh(self.ages)).mean(0)
        return weight


@dataclass(frozen=True)
class NeighborTrace:
    """One value for each neighbor, best first."""

    sessions: Ints  # Rows of the model's indexed sessions.
    similarity: Float32s
    weight: Float32s
    # Where a neighbor is a prefix and its next click, not a whole session:
    prefix_lengths: Ints | None = None
    is_filler: Flags | None = None
    funnel: list[Stage] | None = None
    time_weighting: TimeWeighting | None = None  # Where age changes the weight.

    @classmethod
    def by_similarity(cls, ids: Ints, similarity: Float32s) -> Self:
        """From one query's `ids` and `similarity`, where nothing else sets the weights."""
        found = similarity[ids >= 0]
        return cls(ids[ids >= 0], found, found / found.sum())

    @property
    def content_weight(self) -> Float32s | None:
        return self.time_weighting.content.mean(0) if self.time_weighting else None

    @property
    def time_weight(self) -> Float32s | None:
        """`weight` is `content_weight` times this."""
        if not (time_weighting := self.time_weighting):
            return None
        shares = time_weighting.content / time_weighting.content.sum(0)
        factors: Float32s = (shares * time_weighting.weigh(time_weighting.ages)).sum(0)
        return factors


@dataclass(frozen=True)
class Trace:
    """One query's prediction, taken apart."""

    parts: list[Part]
    values: Callable[[Ints], Float32s]  # Items -> [items, parts]; each row sums to the score.
    neighbors: NeighborTrace | None = None
    intent: Intent | None = None
    neighbor_gate: Float32s | None = None  # How far the gate lets neighbors in, from 0 to 1.
