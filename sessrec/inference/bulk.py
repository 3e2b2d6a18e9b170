"""Recommendations for many sessions at once, in the user's own ids."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from sessrec.data.arrays import Floats, Ints, offsets_of
from sessrec.data.dataset import Dataset
from sessrec.data.sessions import Prefixes
from sessrec.inference.batches import for_each_batch
from sessrec.inference.lists import ListOptions
from sessrec.modeling.config import Config
from sessrec.modeling.prediction import Prediction, by_popularity
from sessrec.modeling.recommender import Recommender
from sessrec.progress import Progress

_NOTES = ["", "popular: no known item in the session", "popular: no vote"]
_NO_KNOWN_ITEM, _NO_VOTE = 1, 2  # Places in `_NOTES`.


def recommend_all(
    model: Recommender[Any, Any],
    trained_on: Dataset,
    queries: Dataset,
    times: Floats,
    settings: Config,
    list_options: ListOptions,
    progress: Progress,
) -> pd.DataFrame:
    """A row for each session and rank: `session_id`, `rank`, the item, `score` and `note`.

    Args:
        model: An indexed model.
        trained_on: Its dataset.
        queries: The sessions to recommend for, with an item numbering of their own.
        times: Each one's time, before which its neighbors must have ended.
        settings: What the model retrieves with.
        list_options: How long a list is, and what it may hold.
        progress: Hears how many sessions are done.
    """
    clicks = trained_on.items.numbers(queries.items.table["item_id"].tolist())[
        queries.sessions.items
    ]
    is_known = clicks < model.item_count
    offsets = offsets_of(is_known)[queries.sessions.offsets]
    prefixes = Prefixes(clicks[is_known], offsets[:-1], offsets[1:], times)
    shape = (len(prefixes), min(list_options.top, model.item_count))
    items, scores, notes = np.zeros(shape, np.int64), np.zeros(shape), np.zeros(shape, np.int8)

    def enter(rows: Ints, prediction: Prediction) -> None:
        items[rows], scores[rows] = list_options.lists(prediction, prefixes[rows])
        notes[rows] = np.where(scores[rows] <= prediction.threshold, _NO_VOTE, 0)

    unknown = np.flatnonzero(prefixes.starts == prefixes.stops)
    if len(unknown):  # All of these get the same list.
        enter(unknown[:1], by_popularity(trained_on.items.train_clicks))
        items[unknown], scores[unknown] = items[unknown[0]], scores[unknown[0]]
        notes[unknown] = _NO_KNOWN_ITEM
    for_each_batch(
        model,
        prefixes,
        settings,
        lambda rows, evidence: enter(rows, model.score(evidence)),
        partial(progress, "Recommending"),
    )
    sessions, places = np.nonzero(scores > -np.inf)
    return pd.DataFrame(
        {
            "session_id": queries.session_ids[sessions],
            "rank": places + 1,
            **trained_on.items.describe(items[sessions, places]),
            "score": scores[sessions, places],
            "note": pd.array(_NOTES, "string").take(notes[sessions, places]),
        }
    )
