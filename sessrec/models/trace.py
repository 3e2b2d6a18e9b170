"""What a model shows of one prediction. Every view of a prediction reads this."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Self

from sessrec.data.arrays import Flags, Ints, Singles

_TINY = 1e-12


class Part(NamedTuple):
    """One term of a score."""

    label: str
    neighbor: int | None = None  # Its place in the trace's neighbors, if it comes from one.


class Stage(NamedTuple):
    """What one stage of a search leaves."""

    label: str
    entries: int
    matches: int | None = None  # Those of them that the intent found.


@dataclass(frozen=True)
class Intent:
    items: Ints
    scores: Singles


@dataclass(frozen=True)
class Aging:
    """How age changes one query's weights. A model without attention heads has one head."""

    ages: Singles  # [neighbors] as the model counts them: true ages, less some constant.
    content: Singles  # [heads, neighbors] the weights with age left out.
    weigh: Callable[[Singles], Singles]  # Ages -> [heads, ages] the factors on `content`.

    @classmethod
    def of_curve(
        cls, ages: Singles, similarity: Singles, curve: Callable[[Singles], Singles]
    ) -> Self:
        """For weights in proportion to similarity times a curve over age."""
        content = (similarity + _TINY) / (similarity + _TINY).sum()
        typical = (content * curve(ages)).sum() if len(ages) else 1
        return cls(ages, content[None], lambda asked: curve(asked)[None] / typical)

    @property
    def weight(self) -> Singles:
        weight: Singles = (self.content * self.weigh(self.ages)).mean(0)
        return weight


@dataclass(frozen=True)
class NeighborTrace:
    """One value for each neighbor, best first."""

    sessions: Ints  # Rows of the model's indexed sessions.
    similarity: Singles
    weight: Singles
    # Where a neighbor is a prefix and its next click, not a whole session:
    prefix_lengths: Ints | None = None
    is_filler: Flags | None = None
    funnel: list[Stage] | None = None
    aging: Aging | None = None  # Where age changes the weight.

    @classmethod
    def by_similarity(cls, ids: Ints, similarity: Singles) -> Self:
        """From one query's row of a search, where nothing else sets the weights."""
        found = similarity[ids >= 0]
        return cls(ids[ids >= 0], found, found / found.sum())

    @property
    def content_weight(self) -> Singles | None:
        return self.aging.content.mean(0) if self.aging else None

    @property
    def time_weight(self) -> Singles | None:
        """`weight` is `content_weight` times this."""
        if not (aging := self.aging):
            return None
        shares = aging.content / aging.content.sum(0)
        factors: Singles = (shares * aging.weigh(aging.ages)).sum(0)
        return factors


@dataclass(frozen=True)
class Trace:
    parts: list[Part]
    values: Callable[[Ints], Singles]  # Items -> [items, parts]; each row sums to the score.
    neighbors: NeighborTrace | None = None
    intent: Intent | None = None
    neighbor_gate: Singles | None = None  # How far the gate lets neighbors in, from 0 to 1.
