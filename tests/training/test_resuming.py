"""A stopped training goes on from its last pass, to the very run that it would have been."""

import shutil

import pytest
import torch

import sessrec
from sessrec.models.registry import MODELS
from sessrec.workspace import unfinished
from sessrec.workspace.folders import DATASETS, RUNS
from tests import logs
from tests.damage import cut, flipped

SMALL = {"dim": 8, "epochs": 3, "patience": 3}
DEVICES = [
    "cpu",
    pytest.param(
        "cuda",
        marks=[pytest.mark.gpu, pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")],
    ),
]


@pytest.fixture(autouse=True)
def shop():
    sessrec.import_log(logs.frame(*logs.ring(400)), name="shop")


def train(name, model="gru4rec", recipe="fast", settings=(), device="cpu", **options):
    settings = {**SMALL, **dict(settings)}
    return sessrec.train(
        "shop", name=name, model=model, recipe=recipe, settings=settings, device=device, **options
    )


def stopping_in(wanted):
    def progress(step, done, total):
        if step.endswith(wanted):
            raise KeyboardInterrupt

    return progress


def steps_of(start):
    steps = []
    start(progress=lambda step, *_: steps.append(step))
    return list(dict.fromkeys(steps))


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(
    ("model", "recipe", "settings"),
    [
        ("intent-vote", "fast", {"epochs": 2}),
        ("tscia-narm", "fast", {"epochs": 1}),
        ("icm-sr", "fast", {"epochs": 1}),
        ("fpmc", "fast", {"learning_rate": 0.5}),
        ("narm", "paper", {"negatives": 10, "dropout": 0.1, "learning_rate": 0.03}),
    ],
)
def test_stopping_in_every_pass_changes_nothing(model, recipe, settings, device):
    whole = train("whole", model, recipe, settings, device)
    steps = [row["step"] for row in whole.info.history]
    assert (model == "intent-vote") == (steps[-1] == "Mixer")
    for done, step in enumerate(steps):

        def progress(now, *_, done=done, step=step):
            assert now not in steps[: max(done - 1, 0)]
            if now == step:
                raise KeyboardInterrupt

        with pytest.raises(KeyboardInterrupt):
            train("resumed", model, recipe, settings, device, progress=progress)
        assert RUNS.names() == ["whole"]
    resumed = train("resumed", model, recipe, settings, device)
    assert [row["step"] for row in resumed.info.history] == steps
    assert resumed.info.seconds > sum(row["seconds"] for row in resumed.info.history)
    assert list(unfinished.root().iterdir()) == []
    if device == "cpu":  # A GPU adds in any order.
        assert resumed.weights() == whole.weights()


def test_only_the_same_plan_goes_on():
    with pytest.raises(KeyboardInterrupt):
        train("a", progress=stopping_in("Epoch 3"))
    assert steps_of(lambda **more: train("a", seed=1, **more))[0] == "Epoch 1"
    assert steps_of(lambda **more: train("b", settings={"dropout": 0.3}, **more))[0] == "Epoch 1"
    DATASETS.existing("shop").rename(DATASETS.root / "earlier")
    sessrec.import_log(logs.frame(*logs.ring(399)), name="shop")
    assert steps_of(lambda **more: train("c", **more))[0] == "Epoch 1"
    shutil.rmtree(DATASETS.root / "shop")
    DATASETS.existing("earlier").rename(DATASETS.root / "shop")
    resumed = steps_of(lambda **more: train("renamed", **more))
    assert resumed[:2] == ["Resuming after: Epoch 2", "Epoch 3"]


def test_a_sweep_goes_on_inside_a_cell():
    def sweep(progress):
        sessrec.sweep(
            "shop", model="gru4rec", grid={"seed": [0]}, settings=SMALL, progress=progress
        )

    with pytest.raises(KeyboardInterrupt):
        sweep(stopping_in("Epoch 3"))
    assert [step.rpartition(": ")[2] for step in steps_of(sweep)[:2]] == ["Epoch 2", "Epoch 3"]
    assert unfinished.count() == 0


@pytest.mark.parametrize("damage", [cut, flipped])
def test_a_damaged_state_is_not_used(damage):
    with pytest.raises(KeyboardInterrupt):
        train("a", progress=stopping_in("Epoch 3"))
    (state,) = unfinished.root().glob("*/passes/*")
    state.write_bytes(damage(state.read_bytes()))
    assert steps_of(lambda **more: train("a", **more))[0] == "Epoch 1"


def test_a_state_that_other_code_left_is_not_used(monkeypatch):
    with pytest.raises(KeyboardInterrupt):
        train("a", progress=stopping_in("Epoch 2"))
    monkeypatch.setitem(MODELS, "gru4rec", MODELS["narm"])
    assert steps_of(lambda **more: train("a", **more))[0] == "Epoch 1"
    assert unfinished.count() == 0
