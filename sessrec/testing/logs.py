"""Click logs of known structure."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

START = 1_700_000_000

Visit = tuple[ArrayLike, Sequence[object]]
"""A session's time, or each of its clicks' times, and its items."""


def frame(train: Iterable[Visit], test: Iterable[Visit] = ()) -> pd.DataFrame:
    """The prepared log with these `train` and `test` sessions."""
    rows = [
        (f"{split}{number}", str(item), at, split)
        for split, sessions in (("train", train), ("test", test))
        for number, (time, items) in enumerate(sessions)
        for item, at in zip(items, np.broadcast_to(time, len(items)), strict=True)
    ]
    return pd.DataFrame(rows, columns=["session_id", "item_id", "time", "split"])


def ring(
    sessions: int = 400, items: int = 40, seed: int = 0, from_popular: float = 0.0
) -> tuple[list[Visit], list[Visit]]:
    """Walks around a ring of items, mostly one step at a time. Nearby sessions overlap in time.

    Args:
        sessions: How many walks. The last tenth are returned apart, as the test set.
        items: The ring's size. They are called i0, i1 and so on.
        seed: The same one gives the same walks.
        from_popular: The share of the walks that begin among the first ten items.
    """
    random = np.random.default_rng(seed)
    walks: list[Visit] = []
    for number in range(sessions):
        length = random.integers(2, 8)
        steps = random.choice([1, 2, 0], length, p=[0.85, 0.1, 0.05])
        is_popular = from_popular and random.random() < from_popular
        path = (random.integers(10 if is_popular else items) + steps.cumsum()) % items
        walks.append((START + 100 * number + 45 * np.arange(length), [f"i{at}" for at in path]))
    return walks[: sessions * 9 // 10], walks[sessions * 9 // 10 :]
