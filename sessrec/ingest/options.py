"""A user's choices for an import: how to read the log, and what to keep of it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real

from sessrec.errors import SessrecError

_UNITS = {"s": 1, "sec": 1, "m": 60, "min": 60, "h": 3600, "d": 86_400}
_LEAST = {"test_days": 1e-9, "min_item_count": 1, "min_session_length": 2, "max_session_length": 2}


ROLES = ("session", "user", "item", "time", "order", "split", "event")


@dataclass(frozen=True)
class Reading:
    """How to read a log. What is None is recognized, or taken from an earlier import."""

    # The columns, where their names are not recognized. An empty name leaves one out.
    session: str | None = None
    user: str | None = None
    item: str | None = None
    time: str | None = None
    order: str | None = None
    split: str | None = None
    event: str | None = None

    events: Sequence[str] | None = None  # The event types to keep. None of them means all.
    gap: str | None = None  # The idle time after which a new session begins, such as 30m.
    time_format: str | None = None
    encoding: str | None = None

    def __post_init__(self) -> None:
        if self.gap:
            gap_seconds(self.gap)


@dataclass(frozen=True)
class Cleaning:
    test_days: float | None = None
    min_item_count: int | None = None
    min_session_length: int | None = None
    max_session_length: int | None = None
    collapse_repeats: bool | None = None

    def __post_init__(self) -> None:
        for key, least in _LEAST.items():
            value = getattr(self, key)
            if value is not None and not (isinstance(value, Real) and float(value) >= least):
                wanted = "a number above 0" if key == "test_days" else f"{least} or more"
                raise SessrecError(f"--{key.replace('_', '-')} is {value!r}. Give {wanted}.")


def gap_seconds(gap: str) -> float:
    """
    >>> gap_seconds("30m"), gap_seconds("1.5 h")
    (1800.0, 5400.0)
    """
    match = re.fullmatch(r"(\d+\.?\d*) *([a-z]+)", str(gap).strip().lower())
    if not match or (seconds := float(match[1]) * _UNITS.get(match[2], 0)) < 1:
        raise SessrecError(
            f"--gap is {gap!r}. Give a second or more with its unit: 90s, 30m, 2h, 1d."
        )
    return seconds
