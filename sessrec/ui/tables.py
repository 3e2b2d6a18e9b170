"""An answer's frames, reshaped for reading."""

import numpy as np
import pandas as pd

from sessrec.data.times import DAY
from sessrec.evaluation.answers import Answer


def marked_items(items: pd.DataFrame, seen: list[str], true_next: str | None) -> pd.DataFrame:
    """Ranked items, with a note on the true next item and on those already clicked."""
    marks = [items["item"].isin([true_next]), items["item"].isin(seen)]
    notes = np.select([mark.to_numpy(bool) for mark in marks], ["★ next", "● seen"], "")
    shown = items.assign(note=notes)[["rank", "name", "note", "score", "category", "item"]]
    redundant = {
        "category": (items["category"] == "").all(),
        "item": items["item"].equals(items["name"]),
    }
    return shown.drop(columns=[column for column, drop in redundant.items() if drop])


def readable_neighbors(answer: Answer, seen: list[str], names: dict[str, str]) -> pd.DataFrame:
    """Neighbors under their numbers, with item names, ages in days and weights in percent."""
    found = answer.neighbors
    shared = set(seen)
    table = found.assign(
        items=found["items"].map(
            lambda items: [f"● {names[item]}" if item in shared else names[item] for item in items]
        ),
        age_seconds=found["age_seconds"] / DAY,
    ).rename(columns={"age_seconds": "age"})
    if "next_item" in table:
        table["next_item"] = [names[item] for item in table["next_item"]]
    for column in table.columns.intersection(["weight", "content_weight"]):
        table[column] = table[column] * 100
    table.insert(0, "number", np.arange(1, len(table) + 1))
    order = ["number", "weight", "content_weight", "time_weight", "similarity", "age", "found_by"]
    order += ["next_item", "session", "items"]
    return table.reindex(columns=order).dropna(axis="columns", how="all")
