"""A prediction's neighbors and a session's intents, as tables for reading."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from sessrec.data.arrays import Ints
from sessrec.data.times import DAY
from sessrec.data.vocabulary import Vocabulary
from sessrec.inference.answers import Answer

_STEPS_SHOWN, _BEST_OF_EACH, _MOST_ROWS = 16, 4, 24


def readable_neighbors(answer: Answer, seen: Sequence[str], names: dict[str, str]) -> pd.DataFrame:
    """The `answer`'s neighbors, numbered, with ages in days and weights in percent.

    Items appear under their `names`, with ● before those that the session has `seen`.
    """
    found = {name: column.to_numpy() for name, column in answer.neighbors.items()}
    marked = {item: f"● {names[item]}" for item in seen}

    def named(items: Sequence[str]) -> list[str]:
        return [marked.get(item) or names[item] for item in items]

    ages = found["age_seconds"].astype(float)
    columns: dict[str, Any] = {
        "number": np.arange(1, len(ages) + 1),
        "weight": 100 * found["weight"],
    }
    if "content_weight" in found:
        columns["content_weight"] = 100 * found["content_weight"]
    if "time_weight" in found:
        columns["time_weight"] = found["time_weight"]
    columns["similarity"] = found["similarity"]
    if not np.isnan(ages).all():
        columns["age"] = ages / DAY
    if "next_item" in found:
        columns["next_item"] = [names[item] for item in found["next_item"]]
    if "found_by" in found:
        columns["found_by"] = found["found_by"]
    columns["session"] = found["session"]
    columns["items"] = np.fromiter(map(named, found["items"]), object, len(ages))
    return pd.DataFrame(columns)


def intent_ranks(intents: Ints, step: int, items: Vocabulary) -> pd.DataFrame:
    """The rank in the intent, at the steps around `step`, of each item that nears its top.

    `intents` is [steps, intent items], in the numbers of the vocabulary `items`.
    """
    if not intents.size:
        return pd.DataFrame()
    first = max(0, min(step - _STEPS_SHOWN // 2, len(intents) - _STEPS_SHOWN))
    intents = intents[first : first + _STEPS_SHOWN]
    best = intents[:, : max(1, min(_BEST_OF_EACH, 2 * _MOST_ROWS // len(intents)))]
    shown = pd.unique(best[best >= 0])
    is_there = shown[:, None, None] == intents
    ranks = np.where(is_there.any(2), is_there.argmax(2) + 1, np.nan)
    return pd.DataFrame(
        ranks,
        pd.Index(items.describe(shown)["name"], name="item"),
        first + 1 + np.arange(len(intents)),
    )
