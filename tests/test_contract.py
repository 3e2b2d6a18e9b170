"""What every model must do. A model in the registry is tested here without further work."""

import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np
import pandas as pd
import pytest
import torch

import sessrec
from sessrec.evaluation.ranks import MISS, rank_examples
from sessrec.models.base import Prediction
from sessrec.models.registry import MODELS
from tests import logs

TRAIN, TEST = logs.ring()
every_model = pytest.mark.parametrize("model", MODELS)
NEURAL = [model for model in MODELS if logs.is_neural(model)]
KINDS = [(model, "fast") for model in MODELS]
KINDS += [(model, "paper") for model in NEURAL if model != "intent-vote"]
every_kind = pytest.mark.parametrize(("model", "recipe"), KINDS)


@cache
def ring_run(model, recipe):
    settings = {"learning_rate": 0.02, "batch_size": 64} if recipe == "paper" else {}
    settings = {"epochs": 4, **settings} if logs.is_neural(model) else {}
    return logs.trained(logs.frame(TRAIN, TEST), model, "ring", recipe, **settings)


@pytest.fixture(params=KINDS, ids="-".join)
def run(request):
    return ring_run(*request.param)


def weights(run):
    return {key: value.clone() for key, value in run.model().state_dict().items()}


def test_learns_a_known_structure(run):
    # Chance is 5 in 40. A model that is blind to order, as sknn is, gets about 0.7.
    recall = sessrec.evaluate(run)["recall@5"].item()
    if run.info.model in ("pop", "s-pop"):  # A walk seldom returns, and favors no item.
        assert recall < 0.3
    else:
        assert recall > (0.8 if weights(run) else 0.6)


def test_parts_sum_to_the_score(run):
    answer = sessrec.explain(run, ["i3", "i4", "i4", "i6"], top=40)
    best = answer.recommendations.set_index("item")["score"]
    parts = answer.parts(list(best.index))
    np.testing.assert_allclose(parts.groupby("item")["value"].sum()[best.index], best, atol=1e-4)
    assert not parts.duplicated(["item", "label"]).any()
    assert len(answer.neighbors) == 0 or answer.neighbors["weight"].sum() == pytest.approx(1)


def test_scores_do_not_depend_on_the_batch(run):
    model, prefixes = run.model(), run.test_examples.prefixes
    before = weights(run), model.sessions.items.copy()
    together = model.predict(prefixes).scores
    backwards = model.predict(prefixes[::-1]).scores.flip(0)
    alone = torch.cat([model.predict(prefixes[[row]]).scores for row in range(0, len(prefixes), 9)])
    torch.testing.assert_close(backwards, together, atol=1e-4, rtol=0)
    torch.testing.assert_close(alone, together[::9], atol=1e-4, rtol=0)
    assert torch.equal(model.predict(prefixes).scores, together)
    torch.testing.assert_close(weights(run), before[0], atol=0, rtol=0)
    np.testing.assert_array_equal(model.sessions.items, before[1])


@pytest.mark.parametrize("size", [1, 2, 100])
def test_every_example_counts_once_at_any_batch_size(run, size, monkeypatch):
    examples = run.test_examples[:7]
    expected = rank_examples(run.model(), examples, run.config)
    monkeypatch.setattr("sessrec.evaluation.ranks.rows_per_product", lambda *_: size)
    np.testing.assert_array_equal(rank_examples(run.model(), examples, run.config), expected)


def test_the_measured_rank_is_the_place_in_the_whole_list(run):
    examples, items = run.test_examples[:12], run.dataset.items
    for row in range(len(examples)):
        prefixes = examples.prefixes
        seen = items.ids(prefixes.items[prefixes.starts[row] : prefixes.stops[row]])
        answer = run.answer(seen, prefixes.times[row], {}, top=40)
        shown = answer.recommendations["item"]
        for place in (1, 21, 40):
            asked = examples[[row]]
            asked.targets[:] = items.numbers([shown[place - 1]])
            expected = place if place <= 40 - answer.filler_count else MISS
            assert rank_examples(run.model(), asked, run.config).item() == expected


def test_ties_are_no_hits(run, monkeypatch):
    def all_equal(evidence):
        return Prediction(torch.ones(len(evidence.ids), 40).__getitem__, None)

    monkeypatch.setattr(run.model(), "decide", all_equal, raising=False)
    examples = run.test_examples[np.arange(40)]
    examples.targets[:] = np.arange(40)
    assert rank_examples(run.model(), examples, run.config)[0].tolist() == list(range(1, 41))


def test_neighbors_ended_before_the_query(run):
    model = run.model()
    examples = model.sessions.examples()
    examples = examples[np.r_[:30, len(examples) - 30 : len(examples)]]
    prediction, found = model.predict(examples.prefixes), 0
    for row in range(len(examples)):
        if neighbors := prediction.trace(row).neighbors:
            found += len(neighbors.sessions)
            assert (model.sessions.ended[neighbors.sessions] < examples.prefixes.times[row]).all()
            assert examples.sessions[row] not in neighbors.sessions
    assert bool(found) == bool(run.config.neighbor_count)
    assert prediction.scores.isfinite().all()


def test_only_a_rolling_index_holds_test_sessions(run):
    for index in ["train", "rolling"] if run.config.neighbor_count else []:
        answer = sessrec.explain(run, TEST[-1][1], settings={"index": index})
        assert answer.neighbors["session"].str.startswith("test").any() == (index == "rolling")
    assert ("rolling" in run.describe()) == run.config.rolling


def test_unknown_items_are_skipped_and_reported(run):
    pd.testing.assert_series_equal(
        logs.all_scores(run, ["i3", "new"]), logs.all_scores(run, ["i3"])
    )
    assert sessrec.explain(run, ["i3", "new", "new"]).unknown_items == ["new"]
    with pytest.warns(UserWarning, match="popular items"):
        fallback = sessrec.recommend(run, ["new"], top=3)
    clicks = pd.Series([item for _, items in TRAIN for item in items]).value_counts()
    assert list(fallback["item"]) == sorted(clicks.index, key=lambda i: (-clicks[i], i))[:3]


def test_threads_get_the_answers_that_they_would_get_alone(run):
    def ask(number):
        settings = {"k": number} if run.config.neighbor_count else {}
        return logs.all_scores(run, [f"i{number}", "i7"], settings=settings)

    with ThreadPoolExecutor(20) as pool:
        for number, scores in enumerate(pool.map(ask, range(20))):
            pd.testing.assert_series_equal(scores, ask(number), atol=1e-5)


def test_leaving_out_the_last_neighbors_equals_asking_for_fewer(run):
    if run.config.neighbor_count:
        answer = sessrec.explain(run, ["i3", "i4"], settings={"k": 5}, top=40)
        fewer = sessrec.explain(run, ["i3", "i4"], settings={"k": 3}, top=40)
        pd.testing.assert_frame_equal(answer.without([3, 4]).recommendations, fewer.recommendations)
        kept = answer.without([0, 2]).neighbors["session"]
        assert kept.tolist() == answer.neighbors["session"][[1, 3, 4]].tolist()


def test_equal_ages_leave_no_time_weight(run):
    answer = sessrec.explain(run, ["i3", "i4"])
    same = answer.with_equal_ages()
    if "time_weight" in answer.neighbors:
        np.testing.assert_allclose(same.neighbors["time_weight"], 1, atol=1e-4)
        np.testing.assert_allclose(
            answer.trace.neighbors.aging.weight, answer.neighbors["weight"], atol=1e-5
        )
    else:
        pd.testing.assert_frame_equal(same.recommendations, answer.recommendations)


def test_a_curve_over_k_equals_separate_evaluations(run):
    if not run.config.neighbor_count:
        with pytest.raises(sessrec.SessrecError, match="no setting 'k'"):
            run.rank_test({}, [0, 3])
        return
    separately = [run.rank_test({"k": k})[0] for k in (0, 3, 50)]
    np.testing.assert_array_equal(run.rank_test({}, [0, 3, 50]), separately)


@every_kind
def test_test_labels_and_later_clicks_change_nothing(model, recipe):
    """The two logs differ only in the test session's ending, which has an item new to the log."""
    runs = [
        logs.trained(logs.frame(TRAIN[:80], [(TEST[0][0][0], items)]), model, name, recipe)
        for name, items in [("a", ["i1", "i2", "i3", "i4"]), ("b", ["i1", "i2", "a-new", "i30"])]
    ]
    torch.testing.assert_close(*map(weights, runs), atol=0, rtol=0)
    first, second = (run.model().predict(run.test_examples.prefixes) for run in runs)
    torch.testing.assert_close(first.scores[:2], second.scores[:2], atol=1e-5, rtol=0)
    if runs[0].config.neighbor_count:
        assert list(first.trace(1).neighbors.sessions) == list(second.trace(1).neighbors.sessions)


@every_kind
def test_training_looks_up_no_neighbor_from_the_future(model, recipe, monkeypatch):
    kind, checked = MODELS[model].model, []
    method = next(name for name in ("poll", "find", "look_up") if hasattr(kind, name))
    original = getattr(kind, method)

    def watched(self, prefixes, *rest):
        evidence = original(self, prefixes, *rest)
        queries, places = np.nonzero(evidence.ids.numpy() >= 0)
        rows = evidence.ids.numpy()[queries, places]
        rows = self.memory.entries.sessions[rows] if hasattr(self, "memory") else rows
        checked.extend(self.sessions.ended[rows] < prefixes.times[queries])
        return evidence

    monkeypatch.setattr(kind, method, watched)
    run = logs.trained(logs.frame(TRAIN[:80]), model, recipe=recipe)
    assert all(checked)
    assert checked or not (getattr(kind, "HEAD", None) or method == "poll")
    assert all(value.isfinite().all() for value in weights(run).values())


@every_model
def test_padding_is_no_item_and_an_unknown_target_is_a_miss(model):
    train = [(1, "01"), (2, "12"), (3, "20"), (4, "012")]
    run = logs.trained(logs.frame(train, [(5, "01x"), (6, "x2")]), model)
    assert sorted(sessrec.recommend(run, ["0"], top=10)["item"]) == ["0", "1", "2"]
    result = sessrec.evaluate(run).iloc[0]
    assert (result["examples"], result["recall@5"]) == (3, pytest.approx(2 / 3))


@every_model
def test_a_log_without_times_has_no_ages(model):
    run = logs.trained(logs.frame(TRAIN[:80], TEST).drop(columns="time"), model)
    neighbors = sessrec.explain(run, ["i3"]).neighbors
    assert neighbors["age_seconds"].isna().all()
    assert "time_weight" not in neighbors
    with pytest.raises(sessrec.SessrecError, match="no times"):
        sessrec.recommend(run, ["i3"], at="2024-01-01")


@pytest.mark.parametrize("model", NEURAL)
def test_nan_is_an_error(model):
    run = logs.trained(logs.frame(TRAIN[:80], TEST), model)
    run.model().table[5] = torch.nan
    for verb in (sessrec.evaluate, lambda run: sessrec.recommend(run, ["i3"])):
        with pytest.raises(sessrec.SessrecError, match="NaN"):
            verb(run)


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
    assert json.loads(subprocess.check_output([sys.executable, "-c", script, *MODELS])) == expected
    kinds = {file.suffix for file in (tmp_path / "moved").rglob("*") if file.is_file()}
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
