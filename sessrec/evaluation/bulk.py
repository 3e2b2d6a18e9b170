"""Recommendations for many sessions at once, in the user's own ids."""

from typing import Any

import numpy as np
import pandas as pd
import torch

from sessrec.data.arrays import Floats, Ints, offsets_of, slices
from sessrec.data.dataset import Dataset
from sessrec.data.sessions import Prefixes
from sessrec.evaluation.lists import Choice, top_lists
from sessrec.models.base import Prediction, Recommender
from sessrec.models.config import Config
from sessrec.models.counting import popular
from sessrec.models.tensors import rows_per_product
from sessrec.neighbors.threads import in_threads
from sessrec.progress import Progress

_SESSIONS_PER_LOOKUP = 8192
_NOTES = ["", "popular: no known item in the session", "popular: no vote"]


@torch.inference_mode()
def recommend_all(
    model: Recommender[Any],
    trained_on: Dataset,
    asked: Dataset,
    times: Floats,
    settings: Config,
    choice: Choice,
    progress: Progress,
) -> pd.DataFrame:
    """A row for each session and rank: `session_id`, `rank`, the item, `score` and `note`."""
    clicks = trained_on.items.numbers(asked.items.table["item_id"].tolist())[asked.sessions.items]
    is_known = clicks < model.item_count
    offsets = offsets_of(is_known)[asked.sessions.offsets]
    prefixes = Prefixes(clicks[is_known], offsets[:-1], offsets[1:], times)
    shape = (len(prefixes), min(choice.top, model.item_count))
    items, scores, notes = np.zeros(shape, np.int64), np.zeros(shape), np.zeros(shape, np.int8)

    def enter(rows: Ints, prediction: Prediction) -> None:
        items[rows], scores[rows] = top_lists(
            prediction, choice.top, choice.barred(prefixes[rows], model.item_count)
        )
        notes[rows] = 2 * (scores[rows] <= prediction.floor)

    if len(unknown := np.flatnonzero(prefixes.starts == prefixes.stops)):
        enter(unknown[:1], popular(trained_on.items.train_clicks))
        items[unknown], scores[unknown], notes[unknown] = items[unknown[0]], scores[unknown[0]], 1
    answerable = np.flatnonzero(prefixes.starts < prefixes.stops)

    def answer_group(rows: Ints) -> None:
        evidence = model.look_up(prefixes[rows], settings)
        size = rows_per_product(model.item_count, evidence.ids.device)
        in_threads(lambda batch: enter(rows[batch], model.decide(evidence[batch])), len(rows), size)

    for group in slices(len(answerable), _SESSIONS_PER_LOOKUP):
        answer_group(answerable[group])
        progress("Recommending", group.stop, len(answerable))
    sessions, places = np.nonzero(scores > -np.inf)
    return pd.DataFrame(
        {
            "session_id": asked.session_ids[sessions],
            "rank": places + 1,
            **trained_on.items.describe(items[sessions, places]),
            "score": scores[sessions, places],
            "note": pd.array(_NOTES, "string").take(notes[sessions, places]),
        }
    )
