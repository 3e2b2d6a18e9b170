"""The session that a page steps through: a test session, or one typed in."""

import csv
import io
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from sessrec.data.arrays import Flags
from sessrec.data.dataset import Dataset
from sessrec.errors import SessrecError
from sessrec.ingest.limits import check_typed_session
from sessrec.ui import text

_SUGGESTED = 100
_GOOD_LENGTH = 6
_MOST_TYPED_CHARACTERS = 50_000


@dataclass(frozen=True)
class Walk:
    items: list[str]
    times: list[float] | None = None  # None for a typed session, which comes after the log's end.

    @property
    def steps(self) -> int:
        """A test session's last click is only ever the answer."""
        return len(self.items) - (self.times is not None)

    def time_at(self, step: int) -> float | None:
        return None if self.times is None else self.times[step - 1]

    def next_after(self, step: int) -> str | None:
        return self.items[step] if step < len(self.items) else None


def stored_walk(dataset: Dataset, session_id: str) -> Walk:
    row = dataset.session_ids.get_indexer(pd.Index([session_id]))[0]
    if row < 0 or not dataset.is_test[row]:
        reason = "is not in this dataset" if row < 0 else "was trained on"
        raise SessrecError(f"Session {session_id!r} {reason}. Pick a test session from the list.")
    clicks = dataset.sessions.clicks_of(row)
    walk = Walk(
        dataset.items.ids(dataset.sessions.items[clicks]), dataset.sessions.times[clicks].tolist()
    )
    if not walk.steps:
        raise SessrecError(f"Session {session_id!r} has only one click. Pick a longer one.")
    return walk


def holding(dataset: Dataset, words: str) -> Flags:
    """For each test example, whether its session has the item of this id, or of such a name."""
    test, items = dataset.test, dataset.items.numbers([words.strip()])
    if items[0] == len(dataset.items):
        items = dataset.items.search(words, len(dataset.items))
    has_it = np.bincount(test.owners, np.isin(test.items, items), len(test)) > 0
    return np.repeat(has_it, test.lengths - 1)


def matching_sessions(dataset: Dataset, wanted: Flags) -> tuple[int, dict[str, tuple[int, str]]]:
    """How many test sessions have a wanted example; for some, by id, its step and a preview.

    Those of a good length to step through come first.
    """
    test = dataset.test
    examples = test.examples()[wanted]
    rows, firsts = np.unique(examples.sessions, return_index=True)
    spread = np.arange(len(rows))[:: max(1, len(rows) // _SUGGESTED)][:_SUGGESTED]
    spread = spread[np.argsort(abs(test.lengths[rows[spread]] - _GOOD_LENGTH), kind="stable")]
    chosen, steps = test[rows[spread]], examples.lengths[firsts[spread]].tolist()
    names = dataset.items.describe(chosen.items[chosen.offsets[:-1]])["name"]
    ids = dataset.session_ids.take(chosen.numbers)
    return len(rows), {
        session: (step, f"{session} · {length} clicks · {text.shorten(name)}")
        for session, step, length, name in zip(ids, steps, chosen.lengths, names, strict=True)
    }


def split_ids(typed: str) -> list[str]:
    if len(typed) > _MOST_TYPED_CHARACTERS:
        raise SessrecError(
            f"That is {len(typed):,} characters. Keep it to {_MOST_TYPED_CHARACTERS:,}."
        )
    cells = next(csv.reader(io.StringIO(typed, newline=""), skipinitialspace=True), [])
    return [cell.strip() for cell in cells if cell.strip()]


def split_clicks(typed: str) -> list[str]:
    clicks = split_ids(typed)
    check_typed_session(clicks)
    return clicks


def join_ids(ids: Sequence[str]) -> str:
    """The reverse of `split_ids`.

    >>> join_ids(["a", "b,c"])
    'a,"b,c"'
    """
    csv.writer(row := io.StringIO()).writerow(ids)
    return row.getvalue().removesuffix("\r\n")


def typed_walk(dataset: Dataset, typed: str) -> Walk:
    """From comma-separated ids or names."""
    return Walk(item_ids(dataset, split_clicks(typed)))


def item_ids(dataset: Dataset, typed: Sequence[str]) -> list[str]:
    """The ids of items typed by id or by name. What is neither stays, to be reported as unknown."""
    table, words = dataset.items.table, list(typed)
    places = np.flatnonzero(dataset.items.numbers(words) == len(table))
    if not len(places):
        return words
    names = table["name"].str.lower()
    is_typed = names.isin([words[place].lower() for place in places])
    ids = table["item_id"][is_typed].groupby(names[is_typed]).agg(list)
    for place in places:
        named = ids.get(words[place].lower(), [])
        if len(named) > 1:
            raise SessrecError(
                f"Several items are called {words[place]!r}. Type an id: {', '.join(named[:5])}."
            )
        words[place] = named[0] if named else words[place]
    return words
