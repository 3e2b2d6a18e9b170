"""A model's predictions at every click of one session."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch

from sessrec.data.arrays import Floats, Ints
from sessrec.data.dataset import Dataset
from sessrec.data.sessions import Sessions
from sessrec.evaluation.ranks import rank_examples
from sessrec.modeling.config import Config
from sessrec.modeling.recommender import Recommender
from sessrec.modeling.tensors import to_host


class Walkthrough(NamedTuple):
    """Row `i` is the prediction after click `i + 1`."""

    ranks: Ints  # [clicks - 1] of the click that came next
    intents: Ints  # [clicks, K] items; -1 where no item so far is known. K is 0 without an intent.


@torch.inference_mode()
def walk_through(
    model: Recommender[Any, Any],
    dataset: Dataset,
    items: Sequence[str],
    times: Floats,
    settings: Config,
) -> Walkthrough:
    """Predict after each click of one session.

    Args:
        model: An indexed model.
        dataset: The one that it was trained on.
        items: The session's ids, oldest first.
        times: Of its clicks, on the dataset's clock.
        settings: What the model retrieves with.
    """
    # One more click, so that the whole session is a prefix too.
    numbers = np.append(dataset.items.numbers(items), 0)
    session = Sessions(
        numbers, np.append(times, 0), np.array([0, len(numbers)]), times[-1:], np.zeros(1, np.int64)
    )
    examples = session.examples(model.item_count)
    intents = np.empty((len(examples), 0), np.int64)
    answerable = examples.prefixes.stops > examples.prefixes.starts
    if answerable.any():
        intent = model.retrieve(examples.prefixes[answerable], settings).intent_items()
        if intent is not None:
            intents = np.full((len(examples), intent.shape[1]), -1)
            intents[answerable] = to_host(intent)
    return Walkthrough(rank_examples(model, examples[:-1], settings)[0], intents)
