"""What every model must do. A model in the registry is tested here without further work."""

import gc
import json
import shutil
import subprocess
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from threading import Barrier

import numpy as np
import pandas as pd
import pytest
import torch

import sessrec
from sessrec.evaluation.ranks import MISS, rank_examples
from sessrec.modeling.recommender import Prediction
from sessrec.models.registry import MODELS
from sessrec.workspace.runs import Run
from tests import logs

TRAIN, TEST = logs.ring()
every_model = pytest.mark.parametrize("model", MODELS)
KINDS = [(model, recipe) for model, kind in MODELS.items() for recipe in kind.config.recipes()]
every_kind = pytest.mark.parametrize(("model", "recipe"), KINDS)


@cache
def ring_run(model, recipe):
    settings = {"learning_rate": 0.02, "batch_size": 64} if recipe == "paper" else {}
    return logs.trained(logs.frame(TRAIN, TEST), model, "ring", recipe, **settings)


@pytest.fixture(params=KINDS, ids="-".join)
def run(request):
    return ring_run(*request.param)


def unopened_copy(run):
    """It shares no weights with the run, and has built no index yet."""
    return Run.restored(run.name, run.info, run.dataset, run.weights(), torch.device("cpu"))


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
    assert answer.neighbors["similarity"].is_monotonic_decreasing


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
def test_every_example_counts_once_at_any_batch_size(run, size, monkeypatch, two_threads):
    examples = run.test_examples[:7]
    expected = rank_examples(run.model(), examples, run.config)
    monkeypatch.setattr("sessrec.inference.batches.rows_per_product", lambda *_: size)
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

    monkeypatch.setattr(run.model(), "score", all_equal, raising=False)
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


def test_threads_get_the_answers_that_they_would_get_alone(run, two_threads):
    shared, together = unopened_copy(run), Barrier(20)

    def ask(run, number):
        wishes = {"k": number, "memory": 50 * number + 9, "index": ["train", "rolling"][number % 2]}
        settings = {key: value for key, value in wishes.items() if key in run.config.SCORING}
        answer = sessrec.explain(run, [f"i{number}", "i7"], top=40, settings=settings)
        best = answer.recommendations
        parts = answer.trace.values(np.arange(40))
        return np.column_stack([best["score"].to_numpy()[best["item"].argsort()], parts])

    def visit(number):
        together.wait()
        return ask(shared, number)

    with ThreadPoolExecutor(20) as pool:
        for number, found in enumerate(pool.map(visit, range(20))):
            np.testing.assert_allclose(found, ask(run, number), atol=1e-5)


def test_an_answer_and_its_run_are_freed_without_the_garbage_collector(run):
    """A server drops both all the time, and a cycle would hold their tensors for much longer."""
    gc.disable()
    try:
        run = unopened_copy(run)
        answer = sessrec.explain(run, ["i3", "i4"])
        rerun = answer.without([0]).with_equal_ages()
        for shown in (answer, rerun):
            assert len(shown.neighbors) <= len(shown.parts(shown.recommendations["item"][:1]))
        run.rank_test({})
        held = [run, run.model(), *run.model().parameters(), answer, answer.trace, rerun.trace]
        held = [*map(weakref.ref, [*held, answer._prediction, answer._evidence])]
        del run, answer, rerun, shown
        assert [ref() for ref in held if ref() is not None] == []
    finally:
        gc.enable()


def test_leaving_out_the_last_neighbors_equals_asking_for_fewer(run):
    if run.config.neighbor_count:
        answer = sessrec.explain(run, ["i3", "i4"], settings={"k": 5}, top=40)
        fewer = sessrec.explain(run, ["i3", "i4"], settings={"k": 3}, top=40)
        rerun = answer.without([3, 4])
        pd.testing.assert_frame_equal(rerun.recommendations, fewer.recommendations, atol=1e-5)
        kept = answer.without([0, 2]).neighbors["session"]
        assert kept.tolist() == answer.neighbors["session"][[1, 3, 4]].tolist()


def test_equal_ages_leave_no_time_weight(run):
    answer = sessrec.explain(run, ["i3", "i4"])
    same = answer.with_equal_ages()
    if "time_weight" in answer.neighbors:
        np.testing.assert_allclose(same.neighbors["time_weight"], 1, atol=1e-4)
        np.testing.assert_allclose(
            answer.trace.neighbors.time_weighting.weight, answer.neighbors["weight"], atol=1e-5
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


def watch_searches(kind, monkeypatch):
    """A list that gains, for each neighbor found, whether it ended before its query."""
    method = next(name for name in ("poll", "find", "retrieve") if hasattr(kind, name))
    original, in_time = getattr(kind, method), []

    def watched(self, prefixes, *rest):
        evidence = original(self, prefixes, *rest)
        queries, places = np.nonzero(evidence.ids.numpy() >= 0)
        rows = evidence.ids.numpy()[queries, places]
        rows = self.memory.entries.sessions[rows] if hasattr(self, "memory") else rows
        in_time.extend(self.sessions.ended[rows] < prefixes.times[queries])
        return evidence

    monkeypatch.setattr(kind, method, watched)
    return in_time


@every_kind
def test_training_sees_no_test_label_later_click_or_future_neighbor(model, recipe, monkeypatch):
    """The two logs differ only in the test session's ending, which has an item new to the log."""
    in_time = watch_searches(kind := MODELS[model].model, monkeypatch)
    runs = [
        logs.trained(logs.frame(TRAIN[:80], [(TEST[0][0][0], items)]), model, name, recipe)
        for name, items in [("a", ["i1", "i2", "i3", "i4"]), ("b", ["i1", "i2", "a-new", "i30"])]
    ]
    assert all(in_time)
    assert in_time or not (getattr(kind, "HEAD", None) or hasattr(kind, "poll"))
    assert all(value.isfinite().all() for value in weights(runs[0]).values())
    torch.testing.assert_close(*map(weights, runs), atol=0, rtol=0)
    first, second = (run.model().predict(run.test_examples.prefixes) for run in runs)
    torch.testing.assert_close(first.scores[:2], second.scores[:2], atol=1e-5, rtol=0)
    if runs[0].config.neighbor_count:
        assert list(first.trace(1).neighbors.sessions) == list(second.trace(1).neighbors.sessions)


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


@pytest.mark.parametrize("model", [model for model in MODELS if logs.is_neural(model)])
def test_nan_is_an_error(model):
    run = unopened_copy(ring_run(model, "fast"))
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
