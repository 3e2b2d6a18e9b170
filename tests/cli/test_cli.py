import io
import os
import re
import subprocess
import sys
from pathlib import Path
from unittest.mock import Mock

import pandas as pd
import pytest

import sessrec
from sessrec.evaluation.metrics import METRICS
from sessrec.evaluation.presenting import with_interval
from sessrec.experiments.results import ReproductionResults
from sessrec.models.registry import MODELS
from sessrec.workspace.plans import Plan
from sessrec.workspace.runs import Run
from tests import logs


@pytest.mark.parametrize("model", ["icm-sr", "tscia-stamp", "intent-vote"])
def test_from_a_file_to_an_explanation(cli, model):
    log = pd.read_csv("log.csv")
    imported = cli("import log.csv --name shop --catalog items.csv --json")
    examples = (log["split"] == "test").sum() - 10
    assert (imported["clicks"], imported["items"], imported["dropped"]) == (len(log), 40, {})
    assert imported["test"] == {"sessions": 10, "examples": examples}

    trained = cli(f"train shop --model {model} --name r --set epochs=2 --set k=7 --seed 3 --json")
    assert (trained["recipe"], trained["seed"], trained["settings"]["k"]) == ("fast", 3, 7)
    assert cli("list --json")["runs"][0]["model"] == model

    scored = cli("evaluate r --by length --set k=2 --json")
    in_python = sessrec.evaluate("r", settings={"k": 2}).iloc[0]
    assert scored["metrics"] == in_python[list(METRICS)].to_dict()
    assert scored["intervals"]["mrr@5"] == in_python[["mrr@5_low", "mrr@5_high"]].tolist()
    by_length = sessrec.evaluate("r", by="length", settings={"k": 2})
    pd.testing.assert_frame_equal(pd.DataFrame(scored["by_length"]), by_length)
    assert sum(row["examples"] for row in scored["by_length"]) == examples
    assert f"{100 * in_python['mrr@20']:.2f}" in cli("evaluate r --set k=2")

    answer = cli("recommend r i0 new --top 3 --at 2023-11-15T00:00Z --explain --json")
    assert answer["unknown_items"] == ["new"]
    assert len(answer["recommendations"]) == 3
    for row in answer["recommendations"]:
        assert sum(part["value"] for part in row["parts"]) == pytest.approx(row["score"], abs=1e-4)
    assert bool(answer["intent"]) == (model != "tscia-stamp")
    nearest = answer["neighbors"][0]
    ended = log.loc[log["session_id"] == nearest["session"], "time"].max()
    assert nearest["age_seconds"] == 1_700_006_400 - ended
    assert ("time_weight" in nearest) == (model != "icm-sr")

    printed = cli("recommend r i0 --top 40 --explain")
    assert "[bold]Boots[/]" in printed and ("own session" in printed or "encoder" in printed)


def test_ctrl_c_says_how_to_go_on(cli, monkeypatch):
    monkeypatch.setattr(Plan, "train", Mock(side_effect=KeyboardInterrupt))
    cli("import log.csv --name shop")
    assert "Run the same command to go on" in cli("train shop --name run", code=130)


def test_the_version_is_in_the_changelog(cli):
    changelog = (Path(__file__).parents[2] / "CHANGELOG.md").read_text("utf-8")
    assert f"\n## {cli('--version').strip()} " in changelog


def test_sweep_compare_and_export(cli):
    cli("import log.csv --name shop")
    cells = cli("sweep shop --model sknn --grid k=1,30 --json")["cells"]
    assert [(cell["k"], cell["method"]) for cell in cells] == [(1, "retrained"), (30, "retrained")]
    runs = " ".join(cell["run"] for cell in cells)
    found = cli(f"compare {runs} --metric mrr@20 --json")
    (difference,) = found["differences"]
    assert difference["difference"] == pytest.approx(cells[0]["mrr@20"] - cells[1]["mrr@20"])
    assert [run["recall@5"] for run in found["runs"]] == [cell["recall@5"] for cell in cells]
    shown = f"{100 * difference['difference']:+.2f} [{100 * difference['difference_low']:+.2f}"
    for format in ("table", "markdown", "latex"):
        assert shown in cli(f"compare {runs} --format {format}")
    table = pd.read_csv(io.StringIO(cli(f"compare {runs} --by repeat --format csv")))
    assert table["repeat"].tolist() == ["new", "repeat"] * 2
    ranks = pd.read_csv(io.StringIO(cli("evaluate shop-sknn-k=30 --ranks")))
    assert (ranks["rank"] <= 5).mean() == pytest.approx(cells[1]["recall@5"])
    assert "k=-1 will not do" in cli("sweep shop --model sknn --grid k=-1,2", code=1)
    assert "shop-sknn-k=2" in cli("list")


def test_reproduce_writes_every_table_and_figure_and_then_trains_nothing(cli, monkeypatch):
    cli("import log.csv --name shop")
    command = "reproduce shop --set epochs=1 --set dim=8 --paper-recipe shop --json"
    files = cli(command)["files"]
    wanted = ["icm-sr-table-2.tex", "tscia-table-2.md", "tscia-table-3.md", "icm-sr-figure-2.html"]
    assert {*wanted, "tscia-figure-4.html", "tscia-figure-5.html"} < set(files)
    results = ReproductionResults.read(Path("reproduction"))
    rows = results.models("shop")
    assert rows["model"].tolist() == [*MODELS, "icm-sr"]
    narm = sessrec.evaluate("shop-narm-epochs=1-dim=8")["mrr@10"].item()
    assert re.search(
        rf"\| narm .* {100 * narm:.2f}", Path("reproduction/tscia-table-3.md").read_text()
    )
    names = [f"shop-tscia-narm-epochs=1-dim=8{end}" for end in ("", "-time_encoding=false")]
    gain = with_interval(sessrec.compare(*names), "difference", signed=True)[1]
    assert gain in Path("reproduction/gain-from-time.md").read_text()
    monkeypatch.delattr(Plan, "train")
    monkeypatch.delattr(Run, "evaluate")
    assert cli(command)["files"] == files


@pytest.mark.parametrize("model", ["intent-vote", "tscia-narm", "sknn"])
def test_a_file_of_sessions_gets_each_ones_own_answer(cli, model):
    run = logs.trained(Path("log.csv"), model)
    asked = {
        "007": (logs.START + 4000, ["i3", "new", "i4"]),
        "b": (logs.START + 10**6, ["new"]),
        "c": (logs.START + 10**6, ["i9"]),
    }
    rows = [(name, item, at) for name, (at, items) in asked.items() for item in items]
    pd.DataFrame(rows, columns=["trip", "sku", "time"]).to_csv("asked.csv", index=False)
    Path("allow.txt").write_text("\n".join(f"i{n}" for n in range(12)))
    Path("exclude.csv").write_text("item_id,why\ni5,sold out\nelse,gone\n")
    lists = "--allow allow.txt --exclude exclude.csv --exclude-seen --top 10"
    command = f"recommend run --sessions asked.csv --session trip {lists} --out out."
    assert cli(command + "parquet --json")["sessions"] == 3
    cli(command + "csv")
    table = pd.read_parquet("out.parquet").set_index("session_id")
    assert pd.read_csv("out.csv", dtype=str)["session_id"].tolist() == table.index.tolist()
    for name, (at, items) in asked.items():
        everything = sessrec.explain(run, items, at=at, top=40).recommendations
        wanted = everything["item"].isin({f"i{n}" for n in range(12)} - {"i5", *items})
        expected = everything[wanted][:10]
        assert table.loc[name, "item"].tolist() == expected["item"].tolist()
        assert table.loc[name, "score"].tolist() == pytest.approx(
            expected["score"].tolist(), abs=1e-4
        )
    assert set(table.loc["b", "note"]) == {"popular: no known item in the session"}
    alone = cli(f"recommend run i9 --at {asked['c'][0]} {lists} --json")["recommendations"]
    assert [row["item"] for row in alone] == table.loc["c", "item"].tolist()
    assert "Name a new" in cli(command + "csv", code=1)


def test_the_default_model_takes_new_sessions(cli):
    cli("import log.csv --name shop")
    assert cli("train shop --name r --set epochs=1 --json")["model"] == "intent-vote"
    pd.DataFrame({"visit": "v", "item_id": ["i1", "007"], "time": 1_800_000_000}).to_csv("new.csv")
    added = cli("extend r new.csv --name more --session visit --json")["added"]
    assert added == {"sessions": 1, "items": 1}
    assert "1 more session and" in cli("extend r new.csv --name again --session visit")
    assert cli("recommend more 007 --json")["unknown_items"] == []


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("import missing.csv --name x", "no file missing.csv"),
        ("train nothing --name x", "choose one of: shop"),
        ("train shop --name x --model bert", "icm-sr"),
        ("train shop --name x --set kk=3", "no setting 'kk'"),
        ("train shop --name x --set k=-1", "k=-1"),
        ("train shop --name x --set k", "KEY=VALUE"),
        ("train shop --name x --model tscia-narm --set dim=10", "multiple"),
        ("train shop --name x --model icm-sr --set decay=0.1", "--recipe paper"),
        ("train shop --name x --model icm-sr --set memory=lots", "'all'"),
        ("train shop --name x --recipe paper", "comes from no paper"),
        ("evaluate bare --set dim=8", "fixed by training"),
        ("evaluate bare --set k=5", "trained with k=0"),
        ("evaluate bare --metric hits", "no metric 'hits'"),
        ("recommend bare", "Give either"),
        ("recommend bare i1 --out x.csv", "Give either"),
        ("recommend bare i1 --exclude log.csv", "leave no trained item"),
        ("import log.csv --name x --gap 30", "with its unit"),
        ("import log.csv --name x --preset amazon", "diginetica"),
        ("import log.csv log.csv --name x", "given twice"),
        ("import log.csv --name x --time-format soon", "day-first"),
        ("import log.csv --name x --encoding klingon", "--encoding"),
        ("download diginetica", "--preset"),
        ("compare bare", "two or more"),
        ("compare bare bare", "each of them once"),
        ("sweep shop", "--grid k="),
        ("sweep shop --grid kk=1", "no setting 'kk'"),
        ("sweep shop --grid k=", "no list of values"),
        ("sweep shop --grid seed=a", "whole numbers"),
        ("sweep shop --grid k=1 --set k=2", "Keep one"),
        ("sweep shop --grid dim=8 --rescore", "those are: k"),
        ("reproduce shop --set k=7", "set k themselves"),
        ("reproduce shop --out .", "holds other files"),
        ("reproduce shop --paper-recipe other", "not among"),
        ("recommend bare i1 --at yesterday", "not a time"),
        ("recommend bare i1 --top 0", "at least 1"),
    ],
)
def test_mistakes_get_one_clear_line(cli, command, message):
    cli("import log.csv --name shop")
    cli("train shop --name bare --set k=0 --set epochs=1")
    printed = cli(command, code=1)
    assert message in printed and printed.count("\n") == 1


@pytest.mark.parametrize(
    ("program", "absent"),
    [
        ("from sessrec.cli import cli; cli(['--help'], standalone_mode=False)", "torch pandas"),
        ("import sessrec.api, sessrec.experiments.demo", "streamlit plotly"),
    ],
)
def test_heavy_libraries_load_only_where_needed(program, absent):
    check = f"{program}; import sys; assert not set({absent.split()}) & set(sys.modules)"
    subprocess.run([sys.executable, "-c", check], check=True, capture_output=True)


def test_redirected_output_keeps_ids_that_the_locale_lacks(tmp_path):
    log = logs.frame(*logs.ring(30)).assign(item_id=lambda log: "店" + log["item_id"])
    logs.trained(log, "pop")
    log.to_csv(tmp_path / "new.csv", index=False)
    command = [sys.executable, "-m", "sessrec", "recommend", "run", "--sessions", "new.csv"]
    environment = {**os.environ, "PYTHONIOENCODING": "cp1252"}
    printed = subprocess.check_output(command, cwd=tmp_path, env=environment)
    assert set(pd.read_csv(io.BytesIO(printed))["item"]) <= set(log["item_id"])


def test_a_warning_is_one_plain_line(tmp_path):
    logs.trained(logs.frame(*logs.ring(30)), "sknn")
    old = pd.DataFrame({"session_id": "old", "item_id": ["i1", "i2"], "time": 1_000_000_000})
    old.to_csv(tmp_path / "old.csv", index=False)
    command = [sys.executable, "-m", "sessrec", "recommend", "run", "--sessions", "old.csv"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert done.stderr.splitlines()[0] == (
        "Warning: No neighbors for 1 session from before the run's log began."
    )
    assert "recommend_all" not in done.stderr
