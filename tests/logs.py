"""Small click logs of known structure."""

import numpy as np
import pandas as pd

import sessrec
from sessrec.modeling.config import NeuralConfig
from sessrec.models.registry import MODELS

START = 1_700_000_000


def frame(train, test=()):
    """Sessions as (time, items): one time for the session, or one for each click."""
    rows = [
        (f"{split}{number}", str(item), at, split)
        for split, sessions in (("train", train), ("test", test))
        for number, (time, items) in enumerate(sessions)
        for item, at in zip(items, np.broadcast_to(time, len(items)), strict=True)
    ]
    return pd.DataFrame(rows, columns=["session_id", "item_id", "time", "split"])


def ring(sessions=400, items=40, seed=0):
    """Walks around a ring of items, mostly one step at a time. Nearby sessions overlap in time."""
    random = np.random.default_rng(seed)
    walks = []
    for number in range(sessions):
        length = random.integers(2, 8)
        steps = random.choice([1, 2, 0], length, p=[0.85, 0.1, 0.05])
        path = (random.integers(items) + steps.cumsum()) % items
        walks.append((START + 100 * number + 45 * np.arange(length), [f"i{at}" for at in path]))
    return walks[: sessions * 9 // 10], walks[sessions * 9 // 10 :]


def is_neural(model):
    return issubclass(MODELS[model].config, NeuralConfig)


def trained(log, model, name="run", recipe="fast", seed=0, device="cpu", **settings):
    if is_neural(model):
        settings = {"dim": 16, "epochs": 2, **settings}
    sessrec.import_log(log, name=name)
    return sessrec.train(
        name, name=name, model=model, recipe=recipe, seed=seed, device=device, settings=settings
    )


def all_scores(run, items, **options):
    """The score of every item, by id."""
    best = sessrec.explain(run, items, top=10**6, **options).recommendations
    return best.set_index("item")["score"].sort_index()
