"""The user's item ids, names and categories, by item number."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from sessrec.data.arrays import Ints


class _Names(dict[str, str]):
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

    @cached_property
    def known(self) -> int:
        return int((self.table["train_clicks"] > 0).sum())

    @cached_property
    def _ids(self) -> "pd.Index[Any]":
        ids: pd.Index[Any] = pd.Index(self.table["item_id"], dtype=object)
        return ids

    @cached_property
    def names(self) -> dict[str, str]:
        """Each id's name. An id that is not in the log stands for itself."""
        return _Names(zip(self.table["item_id"].tolist(), self.table["name"].tolist(), strict=True))

    def numbers(self, ids: Sequence[str]) -> Ints:
        """Each id's number; an id that is not in the log gets one past the last."""
        found = self._ids.get_indexer(pd.Index(list(ids), dtype=object))
        return np.where(found < 0, len(self), found)

    def ids(self, numbers: Ints) -> list[str]:
        return self._ids.take(numbers).tolist()

    def describe(self, numbers: Ints) -> pd.DataFrame:
        """The `item`, `name` and `category` of each number."""
        rows = self.table.iloc[numbers, :3].reset_index(drop=True)
        return rows.rename(columns={"item_id": "item"})
