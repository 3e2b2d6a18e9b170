"""The loss, the stages of a fit, and their cost in memory."""

import numpy as np
import pytest
import torch
from torch.overrides import TorchFunctionMode

from sessrec.ingest.loading import load_log
from sessrec.modeling.config import NeuralConfig
from sessrec.modeling.recommender import FitContext
from sessrec.models.baselines.encoder_only import Gru4Rec
from sessrec.models.registry import MODELS
from sessrec.training import batches, loss
from sessrec.training.trainer import Trainer
from tests import logs

CPU = torch.device("cpu")
TRAIN, _ = logs.ring(100)


def plain_model(vectors):
    model = Gru4Rec(NeuralConfig.create("paper", {"dim": vectors.shape[1]}), len(vectors), True)
    model.embedding.weight.data = vectors.clone()
    return model


def sampled(clicks, count, bound=0):
    return loss.SampledSoftmax(np.array(clicks), count, bound, CPU, np.random.default_rng(0))


@pytest.fixture(params=[False, True], ids=["float32", "bfloat16"])
def tolerance(request):
    with torch.autocast("cpu", enabled=request.param):
        yield 3e-2 if request.param else 1e-5


def test_softmax_is_applied_once(tolerance):
    arguments = plain_model(torch.eye(3)).embedding, torch.tensor([[10.0, 0, 0]]), torch.tensor([0])
    assert loss.full_softmax(*arguments).item() == pytest.approx(9.08e-5, rel=2e-3)
    assert sampled([1, 1, 1], 3)(*arguments).item() == pytest.approx(9.08e-5, rel=2e-2)


@pytest.mark.parametrize("bound", [0, 12])
def test_a_sample_of_everything_has_the_full_loss_and_gradients(tolerance, bound):
    torch.manual_seed(0)
    vectors, start, results = torch.randn(30, 4), torch.randn(6, 4), []
    for function in (loss.full_softmax, sampled(range(30), 50, bound)):
        model, queries = plain_model(vectors), start.clone().requires_grad_()
        value = function(model.embedding, queries, torch.tensor([0, 29, 3, 3, 8, 1]))
        value.backward()
        results.append((value, queries.grad, model.embedding.weight.grad))
    torch.testing.assert_close(*results, atol=tolerance, rtol=0)


def test_the_sample_estimates_the_whole_sum_without_bias():
    function, model = (
        sampled([10_000, *range(49)], 10),
        plain_model(torch.linspace(0, 1, 50)[:, None]),
    )
    assert all(len(set(function.draw().tolist())) == 10 for _ in range(100))
    arguments = model.embedding, torch.ones(1, 1), torch.tensor([7])
    estimate = np.mean([function(*arguments).exp().item() for _ in range(1000)])
    assert estimate == pytest.approx(loss.full_softmax(*arguments).exp().item(), rel=0.02)


def test_early_stopping_keeps_the_best_epoch():
    model = plain_model(torch.zeros(3, 2))
    trainer, merits = Trainer(model, None, FitContext(None)), iter([1, 3, 2, 2, 2, 9])

    def epoch(number):
        model.embedding.weight.data.fill_(number)
        trainer.history.append({})

    assert trainer.train_with_early_stopping(epoch, lambda: np.array([next(merits)]), np.mean) == 2
    assert (len(trainer.history), model.embedding.weight.max().item()) == (5, 2)


@pytest.mark.parametrize("recipe", ["fast", "paper"])
def test_the_seed_decides_the_weights_and_leaves_the_callers_alone(recipe, two_threads):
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
    data = load_log(log)
    model = MODELS[name](NeuralConfig(dim=4), 5, True)
    sizes = []

    def kept(tensor):
        sizes.append(tensor.numel())
        return tensor

    with torch.autograd.graph.saved_tensors_hooks(kept, lambda tensor: tensor):
        model.encode(data.train.examples().prefixes)
    # Padding, or attention over all of the long session, would need 10,000 numbers a click.
    assert 0 < sum(sizes) / len(log) < 1000


def test_large_logits_do_not_overflow():
    arguments = (
        plain_model(torch.eye(3)).embedding,
        torch.tensor([[0.0, 500, 0]]),
        torch.tensor([0]),
    )
    assert sampled([1, 1, 1], 3)(*arguments).item() == pytest.approx(500)


def test_an_items_first_step_turns_it_by_the_same_angle_at_any_length():
    table = MODELS["stamp"](NeuralConfig(dim=2), 3, True).embedding
    table.weight.data = torch.tensor([[1.0, 0], [5, 0], [1, 0]])
    (table(torch.tensor([0, 1])) * torch.tensor([[7.0, 3], [7, 0.1]])).sum().backward()
    table.step(torch.zeros(3), rate=0.5)
    torch.testing.assert_close(table.weight.data, torch.tensor([[1, -0.5], [5, -2.5], [1, 0]]))


class HostTraffic(TorchFunctionMode):
    """Counts the calls that would make a GPU and its host wait for each other, or copy data."""

    CALLS = frozenset(
        [
            "item",
            "cpu",
            "numpy",
            "tolist",
            "nonzero",
            "unique",
            "coalesce",
            "__bool__",
            "__int__",
            "__float__",
        ]
    )
    count = 0

    def __torch_function__(self, function, types, args=(), kwargs=None):
        self.count += function.__name__ in self.CALLS or "non_blocking" in (kwargs or {})
        return function(*args, **(kwargs or {}))


@pytest.mark.parametrize(
    ("name", "make_batches"),
    [
        *((name, batches.without_neighbors) for name in ("narm", "stamp", "intent-vote")),
        ("tscia-narm", batches.with_cached_neighbors),
        ("icm-sr", batches.with_cached_evidence),
    ],
)
def test_most_steps_neither_wait_for_the_host_nor_upload(name, make_batches):
    data, traffic, counts = load_log(logs.frame(TRAIN)), HostTraffic(), []
    model = MODELS[name](MODELS[name].CONFIG(dim=8), data.items.known, True)
    trainer = Trainer(
        model,
        data.train,
        FitContext(np.random.default_rng(0), lambda *_: counts.append(traffic.count)),
    )
    stream = data.train.examples()
    with traffic:
        trainer.train_pass(
            "", stream.targets, make_batches(model, data.train, stream.prefixes, 8), lambda _: 1.0
        )
    # The first step loads the pass, and cached neighbors are refreshed twice in it.
    assert len(counts) > 30 and counts[0] and np.count_nonzero(np.diff(counts)) <= 2


@pytest.mark.parametrize("name", ["icm-sr", "intent-vote"])
def test_an_indexed_model_shares_the_weights_and_leaves_the_original_alone(name):
    data = load_log(logs.frame(TRAIN))
    model = MODELS[name](MODELS[name].CONFIG(dim=8), data.items.known, True).train()
    before = [dict(vars(module)) for module in model.modules()]
    indexed = model.indexed(data.train)
    assert not any(module.training for module in indexed.modules())
    assert all(module.training for module in model.modules())
    assert [vars(module).keys() for module in model.modules()] == [own.keys() for own in before]
    assert all(a is b for a, b in zip(model.parameters(), indexed.parameters(), strict=True))
