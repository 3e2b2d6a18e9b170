"""Slices, intervals, tests of significance and exports, against hand-worked cases and SciPy."""

import csv
import io
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from scipy import stats

import sessrec
from sessrec.evaluation.comparing import paired_differences
from sessrec.evaluation.exporting import save_table
from sessrec.evaluation.intervals import group_means
from sessrec.evaluation.metrics import METRICS
from sessrec.evaluation.results import Evaluation
from sessrec.workspace.runs import Run
from tests import logs


def scores(ranks, sessions):
    return Evaluation(pd.DataFrame({"session": sessions}), np.array(ranks), 0.0, "same")


def test_slices_by_hand():
    train = [(1, "aaa"), (2, "bbc"), (3, "def")]
    run = logs.trained(logs.frame(train, [(4, "abax"), (5, "xxd")]), "pop")
    table = sessrec.ranks(run)
    assert table.to_numpy().tolist() == [
        ["test0", 1, "b", "new", "middle", 2],
        ["test0", 2, "a", "repeat", "head", 1],
        ["test0", 3, "x", "new", "unseen", np.inf],
        ["test1", 1, "x", "repeat", "unseen", np.inf],
        ["test1", 2, "d", "new", "tail", 4],
    ]
    groups = sessrec.evaluate(run, by="repeat")
    assert groups[["repeat", "examples", "mrr@5"]].to_numpy().tolist() == [
        ["new", 3, 0.25],
        ["repeat", 2, 0.5],
    ]
    lengths = sessrec.evaluate(run, by="length")
    assert lengths["mrr@5_low"].isna().tolist() == [False, False, True], (
        "one session has no interval"
    )


@pytest.mark.parametrize("model", ["pop", "sknn", "narm", "intent-vote"])
def test_coverage_counts_the_items_in_any_list(model):
    train, test = logs.ring(items=200)
    run = logs.trained(logs.frame(train, test[:3]), model)
    listed = set()
    for times, items in test[:3]:
        for length in range(1, len(items)):
            answer = run.answer(items[:length], times[length - 1], {})
            listed |= set(answer.recommendations["item"][: 20 - answer.filler_count])
    assert sessrec.evaluate(run)["coverage@20"].item() == len(listed) / run.dataset.items.known


def test_intervals_equal_scipys_bootstrap_of_sessions():
    random = np.random.default_rng(1)
    sessions = np.repeat(np.arange(300), random.integers(1, 9, 300))
    values = (random.random(len(sessions)) < random.beta(0.3, 0.3, 300)[sessions]).astype(float)
    groups = random.integers(2, size=len(sessions))
    found = group_means(values[:, None], sessions, groups)
    for group in (0, 1):
        sums = [np.bincount(sessions, weights * (groups == group)) for weights in (values, 1.0)]
        expected = stats.bootstrap(
            sums,
            lambda hits, counts, axis: hits.sum(axis) / counts.sum(axis),
            paired=True,
            method="percentile",
            rng=0,
        ).confidence_interval
        assert found.mean[group, 0] == pytest.approx(values[groups == group].mean())
        assert (found.low[group, 0], found.high[group, 0]) == pytest.approx(expected, abs=0.006)


def test_repeating_a_sessions_examples_adds_no_certainty():
    ranks, names = np.random.default_rng(0).integers(1, 40, 200), np.arange(200)
    once, often = scores(ranks, names).summary(), scores(ranks.repeat(9), names.repeat(9)).summary()
    pd.testing.assert_frame_equal(once.drop(columns="examples"), often.drop(columns="examples"))


def test_differences_have_scipys_p_values_with_holms_correction():
    random = np.random.default_rng(0)
    ranks = {"a": random.integers(1, 30, 600), "b": random.integers(1, 40, 600)}
    ranks["c"] = ranks["a"]
    scored = {name: scores(own, np.arange(600) // 3) for name, own in ranks.items()}
    table = paired_differences(scored, [("a", "b"), ("a", "c")])
    gains = [lambda r: 1.0 * (r <= 20), lambda r: (r <= 20) / r]
    p = [stats.ttest_rel(gain(ranks["a"]), gain(ranks["b"])).pvalue for gain in gains]
    assert table["p"].tolist() == pytest.approx([*p, 1, 1])
    assert table["p_adjusted"].tolist() == pytest.approx([4 * p[0], 3 * p[1], 1, 1])
    assert table["significant"].tolist() == [True, True, False, False]
    assert table["difference"][0] == pytest.approx(
        np.mean(ranks["a"] <= 20) - np.mean(ranks["b"] <= 20)
    )


@pytest.mark.parametrize("by", [None, "length"])
def test_the_rows_that_are_asked_for_change_no_figure(by):
    random = np.random.default_rng(0)
    examples = pd.DataFrame({"session": np.arange(900) // 3, "length": np.arange(900) % 3 + 1})
    scored = {
        name: Evaluation(examples, random.integers(1, worst, 900), 0.0, "same")
        for name, worst in {"a": 30, "b": 33, "c": 45}.items()
    }
    whole = paired_differences(scored, metrics=METRICS, by=by)
    assert whole["significant"].nunique() == 2
    for metric in METRICS:
        expected = whole[(whole["metric"] == metric) & (whole["run"] == "a")]
        found = paired_differences(scored, metrics=[metric], by=by, only="a")
        pd.testing.assert_frame_equal(found, expected.reset_index(drop=True))


def test_one_long_session_makes_no_significant_difference():
    sessions = [0] * 100 + list(range(1, 101))
    scored = {"a": scores([1] * 200, sessions), "b": scores([99] * 100 + [1] * 100, sessions)}
    row = paired_differences(scored, [("a", "b")]).iloc[0]
    assert row["p_adjusted"] < 1e-9 and not row["significant"]


def test_compare_needs_the_same_examples_and_not_the_same_training():
    train, test = logs.ring(100)
    changed = [*test[:-1], (test[-1][0], ["i0", *test[-1][1][1:]])]
    for name, log in {"a": (train, test), "b": (train[40:], test), "c": (train, changed)}.items():
        logs.trained(logs.frame(*log), "sknn", name)
    assert len(sessrec.compare("a", "b")) == 2
    with pytest.raises(sessrec.SessrecError, match="groups by popularity differ"):
        sessrec.compare("a", "b", by="popularity")
    with pytest.raises(sessrec.SessrecError, match="different examples"):
        sessrec.compare("a", "b", "c")


def test_ranks_are_kept_but_never_for_another_run_of_that_name(home, monkeypatch):
    log = logs.frame(*logs.ring(100))
    logs.trained(log, "sknn")
    first = sessrec.ranks("run")
    with monkeypatch.context() as patch:
        patch.delattr(Run, "rank_test")
        pd.testing.assert_frame_equal(sessrec.ranks("run", settings={"k": "100"}), first)
    (stored,) = (home / "scores").iterdir()
    stored.write_bytes(stored.read_bytes()[:100])
    pd.testing.assert_frame_equal(sessrec.ranks("run"), first)
    (home / "runs" / "run").rename(home / "gone")
    sessrec.train("run", name="run", model="pop")
    assert not sessrec.ranks("run").equals(first)


AWKWARD = [
    *("=1+1", "+x", "-x", "@x", "\t=x", "\n=x", "a\r=x", "007", "-5", "NA", 'say "hi", it\'s'),
    *("<img src=x>", "&amp;", "[a](b)", "![a](b)", "[a][b]", "a|b", "a\\|b", "__init__", "*a*"),
    *("`a`", "~~a~~", "50% & $x_1$ #{^}", "\\input{x}", "[1]", "a--b", "two\nlines", "\x01"),
]
names = st.lists(st.sampled_from([*AWKWARD, *"_*\\[]() a"]), min_size=1, max_size=4).map("".join)
name_lists = st.lists(names, min_size=1, max_size=5, unique=True)


def square(names):
    """Each name as a header, and in columns of every kind that can hold text."""
    kinds = ["str", "string", "category", object]
    columns = {name: pd.Series(names, dtype=kinds[at % 4]) for at, name in enumerate(names)}
    return pd.DataFrame(columns), [names, *([name] * len(names) for name in names)]


@given(name_lists)
@example(AWKWARD)
def test_csv_holds_no_formula(names):
    table, expected = square(names)
    found = csv.reader(io.StringIO(sessrec.export(table, "csv"), newline=""))
    assert list(found) == [
        ["'" * (cell[0] in "=+-@\t\r\n" and not cell[1:].isdigit()) + cell for cell in row]
        for row in expected
    ]


@given(name_lists)
@example(AWKWARD)
def test_markdown_renders_as_the_names_themselves(names):
    table, expected = square(names)
    parsed = MarkdownIt("js-default", {"html": True}).parse(sessrec.export(table, "markdown"))
    cells = [token.children for token in parsed if token.type == "inline"]
    assert {span.type for cell in cells for span in cell} <= {"text"}
    assert ["".join(span.content for span in cell) for cell in cells] == [
        " ".join(cell.replace("\x01", " ").split()) for row in expected for cell in row
    ]


def test_markdown_links_no_bare_address():
    table = pd.DataFrame({"recall@20 of a_b": ["https://www.example.org"]})
    header, _, row = sessrec.export(table, "markdown").splitlines()
    assert "recall@20 of a_b" in header and r"https\://www\.example.org" in row


@given(name_lists)
@example(AWKWARD)
def test_latex_holds_no_command(names):
    _, _, header, _, *rows, _, _ = sessrec.export(square(names)[0], "latex").splitlines()
    harmless = r"\\(textbackslash|textasciitilde|textbar|\^)\{\}|\\ensuremath\{[<>]\}|\\[&%$#_{}]"
    assert len(rows) == len(names)
    for row in (header, *rows):
        assert not re.search(r"^\s*[\[*]|--", row)
        left = re.sub(harmless + r"|\{\}", "", row.removesuffix(r"\\"))
        assert re.findall(r"[\\&%$#_{}^~|<>]", left) == ["&"] * (len(names) - 1)


@pytest.mark.parametrize("format", ["csv", "markdown", "latex"])
def test_exports_show_gaps_as_blanks_and_may_be_empty(format):
    table = pd.DataFrame({"item": ["007", None], "gap": pd.array([None, None], "string")})
    table = table.assign(rank=pd.array([None, -1], "Int64"), score=[0.5, np.nan])
    body = sessrec.export(table, format).split("score")[1]
    assert re.findall(r"-?[\d.]+|nan|NA|None", body) == ["007", "0.5", "-1"]
    assert "score" in sessrec.export(table[:0], format)


@pytest.mark.parametrize("name", ["out.csv", "out.parquet"])
def test_a_table_that_does_not_fit_leaves_the_folder_as_it_was(tmp_path, name):
    resource = pytest.importorskip("resource")
    save_table(pd.DataFrame({"a": [1]}), path := tmp_path / name)
    before, limits = path.read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (4096, limits[1]))
    try:
        with pytest.raises(sessrec.SessrecError, match=f"Cannot write .*{name}.*Free some space"):
            save_table(pd.DataFrame({"a": np.arange(9999) / 7}), path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert list(tmp_path.iterdir()) == [path] and path.read_bytes() == before
