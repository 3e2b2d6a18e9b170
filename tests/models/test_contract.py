"""Every built-in model keeps the contract, and the contract can be broken."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import torch

import sessrec
from sessrec.evaluation.ranks import rank_examples
from sessrec.modeling.nn.embedding_model import EmbeddingModel
from sessrec.modeling.prediction import Prediction
from sessrec.modeling.trace import Part
from sessrec.models.baselines.counting import Pop
from sessrec.models.intent_vote.model import IntentVote
from sessrec.models.registry import MODELS
from sessrec.testing.contract import TEST, TRAIN, ModelContract, reopened
from tests import logs

KINDS = [(model, recipe) for model, kind in MODELS.items() for recipe in kind.CONFIG.recipes()]
every_kind = pytest.mark.parametrize(("model", "recipe"), KINDS)


class TestBuiltInModels(ModelContract):
    models = tuple(MODELS)

    def test_it_learns_the_order_of_a_ring(self, run):
        # Chance is 5 in 40. A model that is blind to order, as sknn is, gets about 0.7.
        recall = sessrec.evaluate(run)["recall@5"].item()
        if run.info.model in ("pop", "s-pop"):  # A walk seldom returns, and favors no item.
            assert recall < 0.3
        else:
            assert recall > (0.8 if run.model().state_dict() else 0.6)

    def test_neighbors_come_by_similarity(self, run):
        answer = sessrec.explain(run, ["i3", "i4", "i4", "i6"])
        assert answer.neighbors["similarity"].is_monotonic_decreasing

    @pytest.mark.parametrize("size", [1, 2, 100])
    def test_every_example_counts_once_at_any_batch_size(self, run, size, monkeypatch, two_threads):
        examples = run.test_examples[:7]
        expected = rank_examples(run.model(), examples, run.config)
        monkeypatch.setattr("sessrec.inference.batches.rows_per_product", lambda *_: size)
        np.testing.assert_array_equal(rank_examples(run.model(), examples, run.config), expected)

    def test_ties_are_no_hits(self, run, monkeypatch):
        def all_equal(evidence):
            return Prediction(torch.ones(len(evidence.ids), 40).__getitem__, None)

        monkeypatch.setattr(run.model(), "score", all_equal)
        examples = run.test_examples[np.arange(40)]
        examples.targets[:] = np.arange(40)
        assert rank_examples(run.model(), examples, run.config)[0].tolist() == list(range(1, 41))


def test_a_pop_that_returns_noise_breaks_the_contract(monkeypatch):
    class Noise(Pop):
        def score(self, evidence):
            noise = np.random.default_rng(0).random(self.item_count, np.float32)
            return Prediction.of_parts({Part("noise"): np.tile(noise, (len(evidence.ids), 1))})

    monkeypatch.setitem(MODELS, "pop", Noise)
    run = (contract := ModelContract()).train(contract.large_log(), "pop")
    with pytest.raises(AssertionError, match=r"> 0\.3"):
        contract.test_it_learns_from_the_log(run)


def test_a_curve_over_k_needs_neighbors():
    with pytest.raises(sessrec.SessrecError, match="no setting 'k'"):
        logs.trained(logs.frame(TRAIN, TEST), "pop").rank_test({}, [0, 3])


@pytest.mark.parametrize(
    ("model", "recipe"),
    [
        kind
        for kind in KINDS
        if getattr(MODELS[kind[0]], "HEAD_TRAINING", 0) or kind[0] == "intent-vote"
    ],
)
def test_training_finds_no_neighbor_from_the_future(model, recipe, monkeypatch):
    method = "search" if MODELS[model] is IntentVote else "find_neighbors"
    original, in_time = getattr(MODELS[model], method), []

    def watched(self, prefixes, *rest):
        evidence = original(self, prefixes, *rest)
        queries, places = np.nonzero(evidence.ids.numpy() >= 0)
        rows = self.index.session_rows(evidence.ids.numpy()[queries, places])
        in_time.extend(self.sessions.ended[rows] < prefixes.times[queries])
        return evidence

    monkeypatch.setattr(MODELS[model], method, watched)
    logs.trained(logs.frame(TRAIN[:80]), model, recipe=recipe)
    assert in_time and all(in_time)


@pytest.mark.parametrize("model", [m for m in MODELS if issubclass(MODELS[m], EmbeddingModel)])
def test_nan_is_an_error(model):
    run = reopened(logs.trained(logs.frame(TRAIN[:80], TEST), model, epochs=1))
    run.model().table[5] = torch.nan
    for verb in (sessrec.evaluate, lambda run: sessrec.recommend(run, ["i3"])):
        with pytest.raises(sessrec.SessrecError, match="NaN"):
            verb(run)


def test_opening_a_run_draws_no_random_numbers():
    runs = [
        logs.trained(logs.frame(TRAIN[:40]), model, model, epochs=1)
        for model in ("tscia-narm", "sr-gnn", "intent-vote")
    ]
    state = torch.get_rng_state()
    assert all(map(reopened, runs)) and torch.equal(state, torch.get_rng_state())


REPORT = """
import json, sys, sessrec
def report(run):
    answer = sessrec.explain(run, ["i3", "i4"], device="cpu")
    tables = answer.recommendations, answer.neighbors, sessrec.evaluate(run, device="cpu")
    return [table.to_json(double_precision=5) for table in tables]
"""


def test_a_run_needs_nothing_but_its_folder(home, tmp_path, monkeypatch):
    logs.frame(TRAIN[:80], TEST).to_csv(log := tmp_path / "log.csv", index=False)
    exec(REPORT, shared := {})
    expected = {model: shared["report"](logs.trained(log, model, model)) for model in MODELS}
    log.unlink()
    shutil.rmtree(home / "datasets")
    shutil.rmtree(home / "scores")
    monkeypatch.setenv("SESSREC_HOME", str(home.rename(tmp_path / "moved")))
    script = REPORT + "print(json.dumps({name: report(name) for name in sys.argv[1:]}))"
    # Importing PyTorch's compiler would double the time of a one-off command.
    script += "\nassert not {'torch._dynamo', 'sympy', 'sklearn'} & sys.modules.keys()"
    assert json.loads(subprocess.check_output([sys.executable, "-c", script, *MODELS])) == expected
    kinds = {file.suffix for file in (tmp_path / "moved").glob("*/*/**/*") if file.is_file()}
    assert kinds == {".json", ".parquet", ".safetensors"}


@pytest.mark.gpu
@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")
@pytest.mark.parametrize("device", ["cpu", "cuda"])
@every_kind
def test_cpu_and_cuda_agree_wherever_a_run_was_trained(model, recipe, device):
    logs.trained(logs.frame(TRAIN, TEST), model, recipe=recipe, device=device)
    on_cpu, on_cuda = (sessrec.load("run", where) for where in ("cpu", "cuda"))
    scores = [logs.all_scores(run, ["i3", "i4"]) for run in (on_cpu, on_cuda)]
    pd.testing.assert_series_equal(*scores, atol=2e-3)
    assert (on_cpu.rank_test({}) != on_cuda.rank_test({})).mean() < 0.02
    answer = sessrec.explain(on_cuda, ["i3", "i4"], top=1)
    item, score = answer.recommendations.loc[0, ["item", "score"]]
    assert answer.parts([item])["value"].sum() == pytest.approx(score, abs=1e-3)
