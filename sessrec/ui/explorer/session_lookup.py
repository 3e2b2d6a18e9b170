"""Find the session that a page steps through: a test session, or one typed in."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from sessrec.data.arrays import Flags
from sessrec.data.dataset import Dataset
from sessrec.errors import SessrecError
from sessrec.ui.components import text
from sessrec.ui.state import id_lists

_SUGGESTED = 100
_GOOD_LENGTH = 6


@dataclass(frozen=True)
class ViewedSession:
    """A session's item ids and times. At step n, the model has seen its first n clicks."""

    items: list[str]
    times: list[float] | None = None  # None for a typed session, which comes after the log's end.

    @property
    def steps(self) -> int:
        """How many steps it has. A test session's last click is only ever a target."""
        return len(self.items) if self.times is None else len(self.items) - 1

    def time_at(self, step: int) -> float | None:
        """The time of the last click seen at `step`, or None for a typed session."""
        return None if self.times is None else self.times[step - 1]

    def next_after(self, step: int) -> str | None:
        """The id of the item that was clicked after `step`, if any was."""
        return self.items[step] if step < len(self.items) else None


def stored_session(dataset: Dataset, session_id: str) -> ViewedSession:
    """The `dataset`'s test session of this `session_id`, or an error that says why not."""
    row = dataset.session_ids.get_indexer(pd.Index([session_id]))[0]
    if row < 0 or not dataset.is_test[row]:
        reason = "is not in this dataset" if row < 0 else "was trained on"
        raise SessrecError(f"Session {session_id!r} {reason}. Pick a test session from the list.")
    clicks = dataset.sessions.clicks_of(row)
    session = ViewedSession(
        dataset.items.ids(dataset.sessions.items[clicks]), dataset.sessions.times[clicks].tolist()
    )
    if not session.steps:
        raise SessrecError(f"Session {session_id!r} has only one click. Pick a longer one.")
    return session


def examples_with_item(dataset: Dataset, words: str) -> Flags:
    """For each of the `dataset`'s test examples, whether its session has such an item.

    `words` is an item's id, or else words to search the catalog for.
    """
    test, items = dataset.test, dataset.items.numbers([words.strip()])
    if items[0] == len(dataset.items):
        items = dataset.items.search(words, len(dataset.items))
    has_it = np.bincount(test.owners, np.isin(test.items, items), len(test)) > 0
    return np.repeat(has_it, test.lengths - 1)


def matching_sessions(dataset: Dataset, wanted: Flags) -> tuple[int, dict[str, tuple[int, str]]]:
    """Count the `dataset`'s test sessions that have a `wanted` example, and sample them.

    The sample maps each session's id to its first wanted step and a one-line preview. Those of a
    good length to step through come first.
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
        session_id: (step, f"{session_id} · {length} clicks · {text.shorten(name)}")
        for session_id, step, length, name in zip(ids, steps, chosen.lengths, names, strict=True)
    }


def typed_session(dataset: Dataset, typed: str) -> ViewedSession:
    """A session from the `dataset`'s item ids or names, `typed` with commas between them."""
    return ViewedSession(item_ids(dataset, id_lists.split_clicks(typed)))


def item_ids(dataset: Dataset, typed: Sequence[str]) -> list[str]:
    """The ids of the `dataset`'s items that were `typed` by id or by name.

    What is neither stays as it is, to be reported as unknown.
    """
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
