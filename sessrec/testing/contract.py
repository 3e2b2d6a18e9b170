"""What every model must do, as tests for pytest. docs/plugins.md shows how to run them."""

import gc
import weakref
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Barrier
from typing import Any, ClassVar

import numpy as np
import pandas as pd
import pytest
import torch

from sessrec import api
from sessrec.errors import SessrecError
from sessrec.evaluation.ranks import rank_examples
from sessrec.inference.lists import top_lists
from sessrec.inference.ranking import MISS
from sessrec.modeling.config import NeuralConfig
from sessrec.models.registry import model_class
from sessrec.testing.logs import frame, ring
from sessrec.workspace.importing import import_log
from sessrec.workspace.runs import Run

TRAIN, TEST = ring()
_QUICK = {"dim": 16, "epochs": 2}
_QUICK_ON_PAPER = {"learning_rate": 0.02, "batch_size": 64}
_LEAST_RECALL = 0.3  # At 20, on the large log. Chance is 0.006, and popularity alone gives 0.4.

_runs: dict[tuple[type, str, str, bool], Run] = {}


def reopened(run: Run) -> Run:
    """The `run` as from its stored weights. It shares none, and has built no index yet."""
    return Run.restored(run.name, run.info, run.dataset, run.weights(), torch.device("cpu"))


def _scores_by_id(run: Run, items: list[str]) -> "pd.Series[float]":
    best = api.explain(run, items, top=10**6).recommendations
    return best.set_index("item")["score"].sort_index()


class ModelContract:
    """Subclass it with a name that begins with `Test`, and name your models.

    Each is trained under each of its recipes on a log of 40 items, and under the fast recipe on
    one of over 3,000. A neural model trains with `dim=16` and `epochs=2` unless `settings` differ.
    """

    models: ClassVar[Sequence[str]]
    settings: ClassVar[Mapping[str, Any]] = {}

    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> None:
        """Have pytest's `metafunc` repeat each test for every model, recipe and size."""
        assert not isinstance(self.models, str), f"Write models = ({self.models!r},)"
        small: list[tuple[str, str, bool]] = [
            (model, recipe, False)
            for model in self.models
            for recipe in model_class(model).CONFIG.recipes()
        ]
        large: list[tuple[str, str, bool]] = [(model, "fast", True) for model in self.models]
        for name, cases in {"run": small, "large_run": large, "any_run": small + large}.items():
            if name in metafunc.fixturenames:
                ids = [f"{model}-{'large' if is_large else how}" for model, how, is_large in cases]
                metafunc.parametrize(name, cases, indirect=True, ids=ids)
        if "model" in metafunc.fixturenames:
            metafunc.parametrize("model", self.models)

    @pytest.fixture(autouse=True)
    def _own_workspace(self, tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
        monkeypatch.setenv("SESSREC_HOME", str(tmp_path / "contract"))

    @pytest.fixture
    def _two_threads(self) -> Iterator[None]:
        before = torch.get_num_threads()
        torch.set_num_threads(2)
        yield
        torch.set_num_threads(before)

    def large_log(self) -> pd.DataFrame:
        """More items than a step samples, and enough for top lists to take their quick way."""
        return frame(*ring(sessions=2500, items=4000, from_popular=0.4))

    def train(self, log: pd.DataFrame, model: str, recipe: str = "fast", name: str = "run") -> Run:
        """A quickly trained run of the `model` on the `log`, by this `recipe` and `name`."""
        settings: dict[str, Any] = {}
        if issubclass(model_class(model).CONFIG, NeuralConfig):
            settings = _QUICK | (_QUICK_ON_PAPER if recipe == "paper" else {})
        settings |= self.settings
        import_log(log, name=name)
        return api.train(
            name, name=name, model=model, recipe=recipe, settings=settings, device="cpu"
        )

    def _shared_run(self, request: pytest.FixtureRequest) -> Run:
        model, recipe, is_large = request.param
        if (key := (type(self), model, recipe, is_large)) not in _runs:
            log = self.large_log() if is_large else frame(TRAIN, TEST)
            _runs[key] = self.train(log, model, recipe, "ring")
        return _runs[key]

    run = pytest.fixture(name="run")(_shared_run)
    large_run = pytest.fixture(name="large_run")(_shared_run)
    any_run = pytest.fixture(name="any_run")(_shared_run)

    def test_it_learns_from_the_log(self, large_run: Run) -> None:
        assert large_run.dataset.items.known > NeuralConfig().negatives
        assert api.evaluate(large_run)["recall@20"].item() > _LEAST_RECALL

    def test_parts_sum_to_the_score(self, any_run: Run) -> None:
        answer = api.explain(any_run, ["i3", "i4", "i4", "i6"], top=40)
        best = answer.recommendations.set_index("item")["score"]
        parts = answer.parts(list(best.index))
        sums = parts.groupby("item")["value"].sum()[best.index]
        np.testing.assert_allclose(sums, best, atol=1e-4, rtol=1e-5)
        assert not parts.duplicated(["item", "label"]).any()
        assert len(answer.neighbors) == 0 or answer.neighbors["weight"].sum() == pytest.approx(1)

    def test_scores_do_not_depend_on_the_batch(self, any_run: Run) -> None:
        model, prefixes = any_run.model(), any_run.test_examples.prefixes
        prefixes = prefixes[prefixes.stops > prefixes.starts][:150]
        weights, indexed = any_run.weights(), model.sessions.items.copy()
        together = model.predict(prefixes).scores
        backwards = model.predict(prefixes[::-1]).scores.flip(0)
        rows = range(0, len(prefixes), 9)
        alone = torch.cat([model.predict(prefixes[row : row + 1]).scores for row in rows])
        hint = "Scores change with the batch. Does padding change your encoder's result?"
        assert torch.allclose(backwards, together, atol=1e-4, rtol=1e-5), hint
        assert torch.allclose(alone, together[::9], atol=1e-4, rtol=1e-5), hint
        assert torch.equal(model.predict(prefixes).scores, together)
        assert any_run.weights() == weights
        np.testing.assert_array_equal(model.sessions.items, indexed)

    def test_ranks_and_top_lists_are_those_of_a_full_sort(self, any_run: Run) -> None:
        examples = any_run.test_examples
        examples = examples[examples.prefixes.stops > examples.prefixes.starts][:40]
        prediction = any_run.model().predict(examples.prefixes)
        scores = prediction.scores.numpy()
        order = np.argsort(-scores, kind="stable")
        np.testing.assert_array_equal(top_lists(prediction, 20)[0], order[:, :20])
        for place in (1, 21, 40):
            examples.targets[:] = order[:, place - 1]
            is_recommended = scores[np.arange(len(order)), examples.targets] > prediction.threshold
            ranks = rank_examples(any_run.model(), examples, any_run.config)[0]
            np.testing.assert_array_equal(ranks, np.where(is_recommended, place, MISS))

    def test_its_stored_weights_give_the_same_scores(self, any_run: Run) -> None:
        """If not, `fit` keeps something that is neither a parameter, a buffer nor in `arrays`."""
        own, stored = (_scores_by_id(run, ["i3", "i4"]) for run in (any_run, reopened(any_run)))
        pd.testing.assert_series_equal(stored, own, atol=1e-5)

    def test_neighbors_ended_before_the_query(self, run: Run) -> None:
        model = run.model()
        examples = model.sessions.examples()
        examples = examples[np.r_[:30, len(examples) - 30 : len(examples)]]
        prediction, found = model.predict(examples.prefixes), 0
        for row, time in enumerate(examples.prefixes.times):
            if neighbors := prediction.trace(row).neighbors:
                found += len(neighbors.sessions)
                assert (model.sessions.ended[neighbors.sessions] < time).all()
                assert examples.sessions[row] not in neighbors.sessions
        assert bool(found) == bool(run.config.neighbor_count)
        assert prediction.scores.isfinite().all()

    def test_only_a_rolling_index_holds_test_sessions(self, run: Run) -> None:
        items = [str(item) for item in TEST[-1][1]]
        for index in ["train", "rolling"] if run.config.neighbor_count else []:
            answer = api.explain(run, items, settings={"index": index})
            assert answer.neighbors["session"].str.startswith("test").any() == (index == "rolling")
        assert ("rolling" in run.describe()) == run.config.rolling

    def test_unknown_items_are_skipped_and_reported(self, run: Run) -> None:
        pd.testing.assert_series_equal(
            _scores_by_id(run, ["i3", "new"]), _scores_by_id(run, ["i3"])
        )
        assert api.explain(run, ["i3", "new", "new"]).unknown_items == ["new"]
        with pytest.warns(UserWarning, match="popular items"):
            fallback = api.recommend(run, ["new"], top=3)
        clicks = frame(TRAIN)["item_id"].value_counts()
        assert list(fallback["item"]) == sorted(clicks.index, key=lambda i: (-clicks[i], i))[:3]

    @pytest.mark.usefixtures("_two_threads")
    def test_threads_get_the_answers_that_they_would_get_alone(self, run: Run) -> None:
        shared, together = reopened(run), Barrier(20)

        def ask(asked: Run, number: int) -> Any:
            wishes = {"k": number, "index": ["train", "rolling"][number % 2]}
            settings = wishes if run.config.neighbor_count else {}
            answer = api.explain(asked, [f"i{number}", "i7"], top=40, settings=settings)
            scores = answer.recommendations.sort_values("item")["score"]
            return np.column_stack([scores, answer.trace.values(np.arange(40))])

        def visit(number: int) -> Any:
            together.wait()
            return ask(shared, number)

        with ThreadPoolExecutor(20) as pool:
            for number, found in enumerate(pool.map(visit, range(20))):
                np.testing.assert_allclose(found, ask(run, number), atol=1e-5)

    def test_an_answer_and_its_run_are_freed_without_the_garbage_collector(self, run: Run) -> None:
        """A server drops both all the time, and a cycle would hold their tensors for longer."""
        gc.disable()
        try:
            own = reopened(run)
            answer = api.explain(own, ["i3", "i4"])
            rerun = answer.without([0]).with_equal_ages()
            for shown in (answer, rerun):
                assert len(shown.neighbors) <= len(shown.parts(["i5"]))
            own.rank_test({})
            held = [own, own.model(), *own.model().parameters(), answer, answer.trace, rerun.trace]
            references = [weakref.ref(thing) for thing in held]
            del own, answer, rerun, shown, held
            assert [reference() for reference in references if reference() is not None] == []
        finally:
            gc.enable()

    def test_leaving_out_the_last_neighbors_equals_asking_for_fewer(self, run: Run) -> None:
        if not run.config.neighbor_count:
            assert api.explain(run, ["i3", "i4"]).neighbors.empty
            return
        answer, fewer = (api.explain(run, ["i3", "i4"], settings={"k": k}, top=40) for k in (5, 3))
        rerun = answer.without([3, 4])
        pd.testing.assert_frame_equal(rerun.recommendations, fewer.recommendations, atol=1e-5)
        kept = answer.without([0, 2]).neighbors["session"]
        assert kept.tolist() == answer.neighbors["session"].iloc[[1, 3, 4]].tolist()
        separately = [run.rank_test({"k": k})[0] for k in (0, 3, 50)]
        np.testing.assert_array_equal(run.rank_test({}, [0, 3, 50]), separately)

    def test_equal_ages_leave_no_time_weight(self, run: Run) -> None:
        answer = api.explain(run, ["i3", "i4"])
        same = answer.with_equal_ages()
        if weighting := answer.trace.neighbors and answer.trace.neighbors.time_weighting:
            np.testing.assert_allclose(same.neighbors["time_weight"], 1, atol=1e-4)
            np.testing.assert_allclose(weighting.weight, answer.neighbors["weight"], atol=1e-5)
        else:
            pd.testing.assert_frame_equal(same.recommendations, answer.recommendations)

    def test_training_is_repeatable_and_sees_no_test_label(self, run: Run) -> None:
        """The two logs differ only in the test session's ending, which has a new item."""
        endings = {"a": ["i3", "i4"], "b": ["a-new", "i30"]}
        start = np.min(TEST[0][0])
        first, second = (
            self.train(
                frame(TRAIN[:80], [(start, ["i1", "i2", *ending])]),
                run.info.model,
                run.info.recipe,
                name,
            )
            for name, ending in endings.items()
        )
        assert first.weights() == second.weights(), "Are all random numbers drawn from the seed?"
        # With longer prefixes of the same session in the batch, as in an evaluation.
        scores = [own.model().predict(own.test_examples.prefixes).scores for own in (first, second)]
        hint = "A prefix's scores depend on later clicks, or on padding."
        assert torch.allclose(scores[0][:2], scores[1][:2], atol=1e-5), hint

    def test_padding_is_no_item_and_an_unknown_target_is_a_miss(self, model: str) -> None:
        train = [(1, "01"), (2, "12"), (3, "20"), (4, "012")]
        run = self.train(frame(train, [(5, "01x"), (6, "x2")]), model)
        assert sorted(api.explain(run, ["0"], top=10).recommendations["item"]) == ["0", "1", "2"]
        result = api.evaluate(run).iloc[0]
        assert (result["examples"], result["recall@5"]) == (3, pytest.approx(2 / 3))

    def test_a_log_without_times_has_no_ages(self, model: str) -> None:
        run = self.train(frame(TRAIN[:80], TEST).drop(columns="time"), model)
        neighbors = api.explain(run, ["i3"]).neighbors
        assert neighbors["age_seconds"].isna().all()
        assert "time_weight" not in neighbors
        with pytest.raises(SessrecError, match="no times"):
            api.recommend(run, ["i3"], at="2024-01-01")
