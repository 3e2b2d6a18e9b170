"""The loss, the stages of a fit, and their cost in memory."""

import numpy as np
import pytest
import torch

from sessrec.data.preparing import prepare
from sessrec.data.reading import read_clicks
from sessrec.models.config import NeuralConfig
from sessrec.models.encoder_only import Gru4Rec
from sessrec.models.registry import MODELS
from sessrec.progress import silent
from sessrec.training import loss
from sessrec.training.trainer import Trainer
from tests import logs

CPU = torch.device("cpu")
TRAIN, _ = logs.ring(100)


def plain_model(vectors):
    model = Gru4Rec(NeuralConfig.create("paper", {"dim": vectors.shape[1]}), len(vectors), True)
    model.embedding.weight.data = vectors.clone()
    return model


def sampled(clicks, count):
    return loss.SampledSoftmax(np.array(clicks), count, CPU, np.random.default_rng(0))


@pytest.fixture(params=[torch.float32, torch.bfloat16], ids=str)
def tolerance(request, monkeypatch):
    monkeypatch.setattr(loss, "_training_dtype", lambda _: request.param)
    return 1e-5 if request.param == torch.float32 else 2e-2


def test_softmax_is_applied_once(tolerance):
    arguments = plain_model(torch.eye(3)), torch.tensor([[10.0, 0, 0]]), np.array([0])
    assert loss.full_softmax(*arguments).item() == pytest.approx(9.08e-5, rel=2e-3)
    assert sampled([1, 1, 1], 3)(*arguments).item() == pytest.approx(9.08e-5, rel=2e-2)


def test_a_sample_of_everything_has_the_full_loss_and_gradients(tolerance):
    torch.manual_seed(0)
    vectors, start, results = torch.randn(30, 4), torch.randn(6, 4), []
    for function in (loss.full_softmax, sampled(range(30), 50)):
        model, queries = plain_model(vectors), start.clone().requires_grad_()
        value = function(model, queries, np.array([0, 29, 3, 3, 8, 1]))
        value.backward()
        results.append((value, queries.grad, model.embedding.weight.grad))
    torch.testing.assert_close(*results, atol=tolerance, rtol=0)


def test_the_sample_estimates_the_whole_sum_without_bias():
    function, model = (
        sampled([10_000, *range(49)], 10),
        plain_model(torch.linspace(0, 1, 50)[:, None]),
    )
    assert all(len(set(function.draw())) == 10 for _ in range(100))
    arguments = model, torch.ones(1, 1), np.array([7])
    estimate = np.mean([function(*arguments).exp().item() for _ in range(1000)])
    assert estimate == pytest.approx(loss.full_softmax(*arguments).exp().item(), rel=0.02)


def test_early_stopping_keeps_the_best_epoch():
    model = plain_model(torch.zeros(3, 2))
    trainer, merits = Trainer(model, None, None, silent), iter([1, 3, 2, 2, 2, 9])

    def epoch(number):
        model.embedding.weight.data.fill_(number)
        trainer.history.append({})

    assert trainer.stop_early(epoch, lambda: np.array([next(merits)]), np.mean) == 2
    assert (len(trainer.history), model.embedding.weight.max().item()) == (5, 2)


@pytest.mark.parametrize("recipe", ["fast", "paper"])
def test_the_seed_decides_the_weights_and_leaves_the_callers_alone(recipe):
    state = torch.get_rng_state()
    first, again, other = (
        logs.trained(logs.frame(TRAIN), "tscia-narm", f"r{n}", recipe, seed).model().table
        for n, seed in enumerate([1, 1, 2])
    )
    assert torch.equal(first, again) and not torch.equal(first, other)
    assert torch.equal(state, torch.get_rng_state())


@pytest.mark.parametrize("recipe", ["fast", "paper"])
@pytest.mark.parametrize("refit", [True, False])
def test_only_the_refit_learns_from_validation_sessions(recipe, refit):
    turned = TRAIN[:-9] + [(times, items[::-1]) for times, items in TRAIN[-9:]]
    first, second = (
        logs.trained(logs.frame(train), "icm-sr", name, recipe, refit=refit, epochs=1).model().table
        for name, train in [("a", TRAIN), ("b", turned)]
    )
    assert torch.equal(first, second) != refit


@pytest.mark.parametrize("recipe", ["fast", "paper"])
@pytest.mark.parametrize("name", ["icm-sr", "tscia-narm", "tscia-stamp"])
def test_every_weight_gets_a_gradient(name, recipe, monkeypatch):
    unreached, step = {}, torch.optim.Adam.step

    def watched(adam):
        for parameter in (p for group in adam.param_groups for p in group["params"]):
            reached = parameter.grad is not None and parameter.grad.any()
            unreached[parameter] = unreached.get(parameter, True) and not reached
        return step(adam)

    monkeypatch.setattr(torch.optim.Adam, "step", watched)
    logs.trained(logs.frame(TRAIN), name, recipe=recipe)
    assert unreached and not any(unreached.values())


@pytest.mark.parametrize("name", ["gru4rec", "narm", "stamp"])
def test_one_long_session_does_not_pad_the_others(name):
    log = logs.frame([(at, "ab") for at in range(10_000)] + [(0, "abcde" * 1000)])
    data = prepare(read_clicks([log], {}))
    model = MODELS[name].model(NeuralConfig(dim=4), 5, True)
    sizes = []

    def kept(tensor):
        sizes.append(tensor.numel())
        return tensor

    with torch.autograd.graph.saved_tensors_hooks(kept, lambda tensor: tensor):
        model.encode(data.train.examples().prefixes)
    # Padding, or attention over all of the long session, would need 10,000 numbers a click.
    assert 0 < sum(sizes) / len(log) < 1000
