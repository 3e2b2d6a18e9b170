"""What a model shows of one prediction. Every view of a prediction reads this."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from sessrec.data.arrays import Flags, Ints, Singles


class Part(NamedTuple):
    """One term of a score."""

    label: str
    neighbor: int | None = None  # Its place in the trace's neighbors, if it comes from one.


@dataclass(frozen=True)
class Intent:
    items: Ints
    scores: Singles


@dataclass(frozen=True)
class NeighborTrace:
    """One value for each neighbor, most similar first."""

    sessions: Ints  # Rows of the model's indexed sessions.
    similarity: Singles
    weight: Singles
    # Where a neighbor is a prefix and its next click, not a whole session:
    prefix_lengths: Ints | None = None
    is_filler: Flags | None = None
    # Where age changes the weight: weight = content_weight * time_weight.
    content_weight: Singles | None = None
    time_weight: Singles | None = None


@dataclass(frozen=True)
class Trace:
    parts: list[Part]
    values: Callable[[Ints], Singles]  # Items -> [items, parts]; each row sums to the score.
    neighbors: NeighborTrace | None = None
    intent: Intent | None = None
    neighbor_gate: Singles | None = None  # How far the gate lets neighbors in, from 0 to 1.
