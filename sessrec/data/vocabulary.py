"""The user's item ids, names and categories, by item number."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from pandas.api.extensions import ExtensionArray

from sessrec.data.arrays import Ints, is_among
from sessrec.data.id_spellings import spelled_as
from sessrec.errors import SessrecError
from sessrec.once import cached_once


class _Names(dict[str, str]):
    """Names by id. An unknown id is its own name."""

    def __missing__(self, item: str) -> str:
        return item


@dataclass(frozen=True)
class Vocabulary:
    """Items are numbered by training popularity, then by id.

    So the lower number wins any tie in score, and the items that occur only in test sessions
    come last: a model knows exactly the first `known` items.
    """

    table: pd.DataFrame  # item_id, name, category, train_clicks

    def __len__(self) -> int:
        return len(self.table)

    @cached_once
    def known(self) -> int:
        return int((self.table["train_clicks"] > 0).sum())

    @cached_once
    def train_clicks(self) -> Ints:
        """Of the known items."""
        return self.table["train_clicks"].to_numpy(np.int64)[: self.known]

    @cached_once
    def _numbers(self) -> dict[str, int]:
        return {item: number for number, item in enumerate(self.table["item_id"].tolist())}

    @cached_once
    def _columns(self) -> dict[str, ExtensionArray]:
        names = {"item": "item_id", "name": "name", "category": "category"}
        return {name: self.table[column].array for name, column in names.items()}

    @cached_once
    def names(self) -> dict[str, str]:
        """Each id's name. An id that is not in the log stands for itself."""
        return _Names(zip(self.table["item_id"].tolist(), self.table["name"].tolist(), strict=True))

    @cached_once
    def _searched(self) -> "pd.Series[str]":
        known = self.table[: self.known]
        return (known["name"] + " " + known["item_id"] + " " + known["category"]).str.lower()

    def search(self, words: str, most: int) -> Ints:
        """At `most` so many known items that have all the `words` in name, id or category.

        An item with that very id comes first, and the others by their clicks.
        """
        found = self._searched
        for word in words.lower().split():
            found = found[found.str.contains(word, regex=False)]
        exact = [number for number in self.numbers([words.strip()]) if number < self.known]
        return np.array(list(dict.fromkeys([*exact, *found.index[:most]]))[:most], np.int64)

    def numbers(self, ids: Sequence[str]) -> Ints:
        """The number of each of the `ids`. One that is not in the log gets one past the last."""
        unknown = len(self)
        return np.array([self._numbers.get(item, unknown) for item in ids], np.int64)

    def spelled(self, ids: "pd.Index[str]", source: str) -> "pd.Index[str]":
        """`ids` from another file, spelled as here. `source` names that file in errors."""
        return spelled_as(pd.Index(self.table["item_id"]), ids, source)

    def listed(self, ids: "pd.Index[str]", source: str) -> Ints:
        """The numbers of a list's `ids`. `source` names the list in errors.

        Unknown ids are skipped, unless all are unknown or one differs from an item only in case.
        """
        numbers = self.numbers(self.spelled(ids, source).tolist())
        if not len(unknown := ids[numbers == len(self)]):
            return numbers
        if len(unknown) == len(ids):
            raise SessrecError(
                f"{source} has none of the run's items, only such as {ids[0]!r}. Use its own ids."
            )
        others = self.table["item_id"].drop(numbers, errors="ignore")
        if len(twins := others[is_among(others.str.lower(), unknown.str.lower())]):
            raise SessrecError(
                f"{source} has the run's item {twins.iloc[0]!r} with other capitals. "
                "Spell it as the run does, or take it out if it is another item."
            )
        return numbers[numbers < len(self)]

    def typed(self, items: Sequence[object]) -> list[str]:
        """The `items` that a user gave, as ids. 101.0 is the item 101, as in a log."""
        ids = [str(item) for item in items]
        whole = [item.removesuffix(".0") for item in ids]
        return [
            plain if item not in self._numbers and plain in self._numbers else item
            for item, plain in zip(ids, whole, strict=True)
        ]

    def ids(self, numbers: Ints) -> list[str]:
        """The user's id for each of the `numbers`."""
        ids: list[str] = self._columns["item"].take(numbers).to_numpy().tolist()
        return ids

    def describe(self, numbers: Ints) -> dict[str, ExtensionArray]:
        """The `item`, `name` and `category` for each of the `numbers`."""
        return {name: column.take(numbers) for name, column in self._columns.items()}
