"""Each example's rank: where a model puts the item that was clicked next."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from sessrec.data.arrays import Flags, Floats, Ints
from sessrec.data.sessions import Examples
from sessrec.inference.batches import for_each_batch
from sessrec.inference.lists import top_lists
from sessrec.inference.ranking import MISS, ranks_from_prediction
from sessrec.modeling.config import Config
from sessrec.modeling.evidence import Evidence
from sessrec.modeling.recommender import Recommender
from sessrec.progress import Progress, silent

LIST_LENGTH = 20


def with_infinite_misses(ranks: Ints) -> Floats:
    """The `ranks` as users get them. A mean would skip NaN, and so leave the misses out.

    >>> with_infinite_misses(np.array([3, MISS])).tolist()
    [3.0, inf]
    """
    return np.where(ranks == MISS, np.inf, ranks)


def rank_examples(
    model: Recommender[Any, Any],
    examples: Examples,
    settings: Config,
    ks: Sequence[int] | None = None,
    progress: Progress = silent,
    listed: Flags | None = None,
) -> Ints:
    """[len(ks), examples] each target's rank in the whole catalog.

    Args:
        model: An indexed model.
        examples: Prefixes, and the clicks that came next.
        settings: What the model retrieves with.
        ks: Neighbor counts to rank with, after one search. None may exceed that of the settings,
            which is the default.
        progress: Hears how many examples are done.
        listed: [len(ks), items] is set for every item that reaches a list of `LIST_LENGTH`.
    """
    ks = ks or [settings.neighbor_count]
    # A prefix with no known item gets the popular items, and those are numbered in order.
    by_popularity = np.where(examples.targets < model.item_count, examples.targets + 1, MISS)
    ranks = np.tile(by_popularity, (len(ks), 1))
    if listed is not None and (examples.prefixes.stops == examples.prefixes.starts).any():
        listed[:, :LIST_LENGTH] = True

    def rank(rows: Ints, evidence: Evidence) -> None:
        for place, k in enumerate(ks):
            prediction = model.score(evidence.nearest(k))
            ranks[place, rows] = ranks_from_prediction(prediction, examples.targets[rows])
            if listed is not None:
                items, scores = top_lists(prediction, LIST_LENGTH, prediction.threshold)
                listed[place, items[scores > prediction.threshold]] = True

    for_each_batch(model, examples.prefixes, settings, rank, partial(progress, "Ranking"))
    return ranks
