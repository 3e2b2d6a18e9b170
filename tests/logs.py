"""Small click logs of known structure, and quick runs on them."""

import sessrec
from sessrec.modeling.config import NeuralConfig
from sessrec.models.registry import model_class
from sessrec.testing.logs import START, frame, ring

__all__ = ["START", "frame", "ring"]


def listed(dataset, sessions=None):
    sessions = dataset.sessions if sessions is None else sessions
    return {
        dataset.session_ids[number]: dataset.items.ids(sessions.items[sessions.clicks_of(row)])
        for row, number in enumerate(sessions.numbers)
    }


def is_neural(model):
    return issubclass(model_class(model).CONFIG, NeuralConfig)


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
