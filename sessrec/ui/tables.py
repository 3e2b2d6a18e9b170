"""Frames, reshaped for reading."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from sessrec.data.arrays import Ints
from sessrec.data.times import DAY
from sessrec.data.vocabulary import Vocabulary
from sessrec.evaluation.ranks import LIST_LENGTH, with_infinite_misses
from sessrec.evaluation.results import COVERAGE
from sessrec.inference.answers import Answer

_STEPS_SHOWN, _BEST_OF_EACH, _MOST_ROWS = 16, 4, 24


def readable_neighbors(answer: Answer, seen: Sequence[str], names: dict[str, str]) -> pd.DataFrame:
    """Neighbors under their numbers, with item names, ages in days and weights in percent."""
    found = {name: column.to_numpy() for name, column in answer.neighbors.items()}
    marked = {item: f"● {names[item]}" for item in seen}
    clicks = ([marked.get(item) or names[item] for item in items] for items in found["items"])
    ages = found["age_seconds"].astype(float)
    columns: dict[str, Any] = {
        "number": np.arange(1, len(ages) + 1),
        "weight": 100 * found["weight"],
        "content_weight": 100 * found["content_weight"] if "content_weight" in found else None,
        "time_weight": found.get("time_weight"),
        "similarity": found["similarity"],
        "age": None if np.isnan(ages).all() else ages / DAY,
        "next_item": [names[item] for item in found["next_item"]] if "next_item" in found else None,
        "found_by": found.get("found_by"),
        "session": found["session"],
        "items": np.fromiter(clicks, object, len(ages)),
    }
    return pd.DataFrame({name: column for name, column in columns.items() if column is not None})


def intent_places(intents: Ints, step: int, items: Vocabulary) -> pd.DataFrame:
    """The place in the intent, at steps near this one, of each item that is ever near its top."""
    if not intents.size:
        return pd.DataFrame()
    first = max(0, min(step - _STEPS_SHOWN // 2, len(intents) - _STEPS_SHOWN))
    intents = intents[first : first + _STEPS_SHOWN]
    best = intents[:, : max(1, min(_BEST_OF_EACH, 2 * _MOST_ROWS // len(intents)))]
    shown = pd.unique(best[best >= 0])
    is_there = shown[:, None, None] == intents
    places = np.where(is_there.any(2), is_there.argmax(2) + 1, np.nan)
    return pd.DataFrame(
        places,
        pd.Index(items.describe(shown)["name"], name="item"),
        first + 1 + np.arange(len(intents)),
    )


def leaderboard(rows: pd.DataFrame, leads: pd.DataFrame, metric: str) -> pd.DataFrame:
    """Each run's metric, the best one's lead over it, and its cost."""
    kept = ["difference", "difference_low", "difference_high", "p_adjusted", "significant"]
    return (
        rows[["label", metric, f"{metric}_low", f"{metric}_high"]]
        .join(leads.set_index("against").reindex(columns=kept), "label")
        .join(rows[["seconds", COVERAGE, "recipe"]])
    )


def disagreements(
    examples: pd.DataFrame, ranks: dict[str, Ints], names: dict[str, str]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The examples that only the first of two runs hits, and those that only the second does."""
    return _won(examples, ranks, names), _won(examples, dict(reversed(ranks.items())), names)


def _won(examples: pd.DataFrame, ranks: dict[str, Ints], names: dict[str, str]) -> pd.DataFrame:
    """The starkest first."""
    own, other = ranks.values()
    rows = np.flatnonzero((own <= LIST_LENGTH) & (other > LIST_LENGTH))
    rows = rows[np.lexsort((-other[rows], own[rows]))]
    found = examples.iloc[rows][["session", "length", "target"]]
    return found.assign(
        target=found["target"].map(names.__getitem__),
        **{f"Rank by {run}": with_infinite_misses(values[rows]) for run, values in ranks.items()},
    )
