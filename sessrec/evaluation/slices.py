"""What kind of example each test example is."""

import hashlib
import json

import numpy as np
import pandas as pd

from sessrec.data.arrays import Ints
from sessrec.data.dataset import Dataset
from sessrec.errors import SessrecError

SLICES = ("length", "repeat", "popularity")

_FEWEST_EXAMPLES, _FEWEST_LENGTHS, _MOST_LENGTHS = 200, 3, 20


def describe_examples(dataset: Dataset) -> pd.DataFrame:
    """A row for each test example of the `dataset`: `session`, `target`, and its slices' groups.

    The head, the middle and the tail of the catalog each have a third of the training clicks.
    """
    test, clicks = dataset.test, dataset.items.table["train_clicks"].to_numpy()
    examples = test.examples()
    is_repeat = pd.Series(test.owners * len(clicks) + test.items).duplicated().to_numpy()
    thirds = 3 * (clicks.cumsum() - clicks) // clicks.sum()
    return pd.DataFrame(
        {
            "session": dataset.session_ids[test.numbers[examples.sessions]],
            "length": examples.lengths,
            "target": dataset.items.describe(examples.targets)["item"],
            "repeat": _labeled(is_repeat[examples.prefixes.stops].astype(int), ["new", "repeat"]),
            "popularity": _labeled(thirds[examples.targets], ["head", "middle", "tail", "unseen"]),
        }
    )


def _labeled(codes: Ints, labels: list[str]) -> "pd.Categorical[str]":
    return pd.Categorical.from_codes(codes, pd.Index(labels), ordered=True)


def examples_fingerprint(dataset: Dataset) -> str:
    """A digest of the test examples of the `dataset`, whatever it trains on."""
    test = dataset.test
    ids = [dataset.session_ids[test.numbers].tolist(), dataset.items.ids(test.items)]
    return hashlib.sha256(json.dumps([*ids, test.offsets.tolist()]).encode()).hexdigest()


def groups_of(examples: pd.DataFrame, by: str | None, pooled: bool = False) -> "pd.Series[str]":
    """The group of each of the `examples` when they are split `by` a slice, or else "all".

    `pooled` puts the lengths that are too rare to be more than noise together.

    >>> groups_of(pd.DataFrame({"length": [1, 2, 3, 9]}), "length", pooled=True).tolist()
    ['1', '2', '3+', '3+']
    """
    if by is None:
        return pd.Series("all", examples.index)
    if by not in SLICES:
        raise SessrecError(f"Metrics cannot be split by {by!r}. Use one of: {', '.join(SLICES)}.")
    if by != "length" or not pooled:
        return examples[by]
    lengths = examples[by].to_numpy()
    common = int((np.bincount(lengths) >= _FEWEST_EXAMPLES).sum())
    last = min(max(common + 1, _FEWEST_LENGTHS), _MOST_LENGTHS)
    labels = [*map(str, range(1, last)), f"{last}+"]
    return pd.Series(_labeled(np.minimum(lengths, last) - 1, labels), examples.index)
