"""Item vectors laid out in two dimensions."""

import numpy as np
import pandas as pd

from sessrec.data.arrays import Ints
from sessrec.errors import SessrecError
from sessrec.workspace.runs import Run

MOST_ITEMS = 600
STEPS_ON_A_MAP = 50  # With their intents they fill it.


def clicks_on_map(step: int) -> slice:
    """The clicks that share a map with this step, which counts from 1.

    >>> clicks_on_map(50).start, clicks_on_map(51).start
    (0, 50)
    """
    first = (step - 1) // STEPS_ON_A_MAP * STEPS_ON_A_MAP
    return slice(first, first + STEPS_ON_A_MAP)


def item_map(run: Run, around: Ints) -> pd.DataFrame:
    """Lay out the item vectors of the `run` with t-SNE: all, or those nearest the items `around`.

    The frame has `x`, `y` and the catalog's columns, by item number.
    """
    from sklearn.manifold import TSNE
    from sklearn.preprocessing import normalize

    if (vectors := run.model().item_vectors()) is None:
        raise SessrecError(f"{run.info.model} learns no item vectors. Choose a neural model's run.")
    vectors = normalize(vectors)
    if min(vectors.shape) < 3:
        raise SessrecError("A map needs three items or more, and a dim of 3 or more.")
    closeness = (vectors @ vectors[around].T).max(1, initial=-1)
    closeness[around] = np.inf
    shown = np.sort(np.argsort(-closeness, kind="stable")[: max(MOST_ITEMS, len(around))])
    layout = TSNE(perplexity=min(25, (len(shown) - 1) / 3), max_iter=500, random_state=0)
    x, y = layout.fit_transform(vectors[shown]).T
    return pd.DataFrame({**run.dataset.items.describe(shown), "x": x, "y": y}, shown)
