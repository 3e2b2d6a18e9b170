"""The session that the explorer steps through: a test session, or one typed in."""

import csv
import io
from dataclasses import dataclass

import numpy as np
import pandas as pd

from sessrec.data.arrays import Floats
from sessrec.data.dataset import Dataset
from sessrec.errors import SessrecError
from sessrec.ui import text

_SUGGESTED = 100
_GOOD_LENGTH = 6


@dataclass(frozen=True)
class Walk:
    items: list[str]
    times: Floats | None = None  # None for a typed session, which happens after the log's end.

    @property
    def steps(self) -> int:
        """A test session's last click is only ever the answer."""
        return len(self.items) - (self.times is not None)

    def time_at(self, step: int) -> float | None:
        return None if self.times is None else float(self.times[step - 1])

    def next_after(self, step: int) -> str | None:
        return self.items[step] if step < len(self.items) else None


def stored_walk(dataset: Dataset, session_id: str) -> Walk:
    row = dataset.session_ids.get_indexer(pd.Index([session_id]))[0]
    if row < 0 or not dataset.is_test[row]:
        reason = "is not in this dataset" if row < 0 else "was trained on"
        raise SessrecError(f"Session {session_id!r} {reason}. Pick a test session from the list.")
    clicks = dataset.sessions.clicks_of(row)
    walk = Walk(dataset.items.ids(dataset.sessions.items[clicks]), dataset.sessions.times[clicks])
    if not walk.steps:
        raise SessrecError(f"Session {session_id!r} has only one click. Pick a longer one.")
    return walk


def suggested_sessions(dataset: Dataset) -> dict[str, str]:
    """A preview by id of some test sessions, those of a good length to step through first."""
    test = dataset.test
    usable = np.flatnonzero(test.lengths > 1)
    spread = usable[:: max(1, len(usable) // _SUGGESTED)][:_SUGGESTED]
    chosen = test[spread[np.argsort(abs(test.lengths[spread] - _GOOD_LENGTH), kind="stable")]]
    firsts = dataset.items.describe(chosen.items[chosen.offsets[:-1]])["name"]
    ids = dataset.session_ids.take(chosen.numbers)
    return {
        session: f"{session} · {length} clicks · {text.shorten(first)}"
        for session, length, first in zip(ids, chosen.lengths, firsts, strict=True)
    }


def typed_walk(dataset: Dataset, typed: str) -> Walk:
    """Comma-separated ids or names. What is neither stays, to be reported as unknown."""
    table = dataset.items.table
    words = [word.strip() for word in next(csv.reader([typed], skipinitialspace=True))]
    words = [word for word in words if word]
    for place in np.flatnonzero(dataset.items.numbers(words) == len(table)):
        named = table.loc[table["name"].str.lower() == words[place].lower(), "item_id"].tolist()
        if len(named) > 1:
            raise SessrecError(
                f"Several items are called {words[place]!r}. Type an id: {', '.join(named[:5])}."
            )
        words[place] = named[0] if named else words[place]
    return Walk(words)


def with_click(typed: str, item: str) -> str:
    """The typed text with one more click, quoted if it holds a comma.

    >>> with_click("a", "b,c")
    'a, "b,c"'
    """
    cell = io.StringIO()
    csv.writer(cell, lineterminator="").writerow([item])
    return ", ".join(filter(None, [typed.strip(" ,"), cell.getvalue()]))
