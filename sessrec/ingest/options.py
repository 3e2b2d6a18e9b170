"""A user's choices for an import. The commands' flags and the Data page's form come from here."""

import codecs
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from numbers import Real
from typing import Any, NamedTuple

from sessrec.errors import SessrecError

_UNITS = {"s": 1, "sec": 1, "m": 60, "min": 60, "h": 3600, "d": 86_400}


class Option(NamedTuple):
    """How one choice is offered to users."""

    label: str
    help: str
    kind: type = str
    example: str = ""  # Of its value, in a flag's help.
    default: str = ""  # What happens without it, in a word or two.
    least: float | None = None

    def as_field(self) -> Any:
        """A dataclass field that is None unless the user gives it."""
        return field(default=None, metadata={"option": self})


def _column(label: str, help: str) -> Any:
    return Option(label, help, example="COL").as_field()


@dataclass(frozen=True)
class Reading:
    """How to read a log. What is None is recognized, or taken from an earlier import.

    An empty name leaves a column out, and an empty `events` keeps all.
    """

    session: str | None = _column(
        "Session", "The column that is the same for all clicks of a visit."
    )
    user: str | None = _column(
        "User", "The column that keeps strangers apart. Without sessions, a gap cuts its clicks."
    )
    item: str | None = _column("Item", "The column of what was clicked.")
    time: str | None = _column(
        "Time", "The column of times. Without one, sessions go by file order."
    )
    order: str | None = _column(
        "Order in the session", "A column of numbers. Without one, clicks go by time."
    )
    split: str | None = _column("Split", "A column of 'train' or 'test', in a prepared log.")
    event: str | None = _column(
        "Event type", "A column of types, such as view. Without one, every row is a click."
    )
    events: Sequence[str] | None = Option(
        "Event types to keep",
        "The event types that are clicks.",
        example="view,click",
        default="All",
    ).as_field()
    gap: str | None = Option(
        "Idle gap", "The idle time that ends a session.", example="30m", default="30m for users"
    ).as_field()
    time_format: str | None = Option(
        "Time format",
        "day-first, month-first, s, ms, excel, or a pattern such as %d/%m/%Y.",
        example="FORMAT",
        default="Detected",
    ).as_field()
    encoding: str | None = Option(
        "Encoding",
        "The encoding of files that are not Unicode, such as cp1252.",
        example="NAME",
        default="Unicode",
    ).as_field()
    collapse_repeats: bool | None = Option(
        "Count consecutive clicks on one item as one",
        "Keep one of consecutive clicks on an item.",
        bool,
    ).as_field()
    trust_clocks: bool | None = Option(
        "Keep times that lie far from the rest",
        "Keep times far from the rest, which otherwise count as wrong clocks.",
        bool,
    ).as_field()

    def __post_init__(self) -> None:
        if self.gap:
            gap_seconds(self.gap)
        try:
            codecs.lookup(self.encoding or "utf-8")
        except LookupError:
            raise SessrecError(f"--encoding is {self.encoding!r}. Give such as cp1252.") from None


@dataclass(frozen=True)
class Filters:
    """What an import keeps of a log, and where it splits it."""

    test_days: float | None = Option(
        "Days to test on",
        "Test on the last so many days.",
        float,
        default="To suit the log",
        least=1e-9,
    ).as_field()
    min_item_count: int | None = Option(
        "Fewest clicks of an item",
        "Drop items with fewer clicks than this in training.",
        int,
        default="Any",
        least=1,
    ).as_field()
    min_session_length: int | None = Option(
        "Shortest session", "Drop shorter sessions.", int, default="2", least=2
    ).as_field()
    max_session_length: int | None = Option(
        "Longest session", "Drop longer sessions, such as robots'.", int, default="Any", least=2
    ).as_field()

    def __post_init__(self) -> None:
        for name, option in options_of(Filters).items():
            value, least = getattr(self, name), option.least or 0
            if value is not None and not (isinstance(value, Real) and float(value) >= least):
                wanted = "a number above 0" if option.kind is float else f"{least} or more"
                raise SessrecError(f"{flag(name)} is {value!r}. Give {wanted}.")


def options_of(group: type[Reading | Filters]) -> dict[str, Option]:
    """The options in one `group`, by their names in Python."""
    return {own.name: own.metadata["option"] for own in fields(group)}


ROLES = tuple(name for name, option in options_of(Reading).items() if option.example == "COL")
"""The options that name a column."""


def flag(name: str) -> str:
    """The command's flag for the option of this `name`."""
    return "--" + name.replace("_", "-")


def gap_seconds(gap: str) -> float:
    """The seconds in a `gap` as users write it.

    >>> gap_seconds("30m"), gap_seconds("1.5 h")
    (1800.0, 5400.0)
    """
    match = re.fullmatch(r"(\d+\.?\d*) *([a-z]+)", str(gap).strip().lower())
    if not match or (seconds := float(match[1]) * _UNITS.get(match[2], 0)) < 1:
        raise SessrecError(
            f"--gap is {gap!r}. Give a second or more with its unit: 90s, 30m, 2h, 1d."
        )
    return seconds
