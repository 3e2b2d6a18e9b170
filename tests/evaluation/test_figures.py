"""A figure is the same by every route, and output that is cut never passes for whole."""

import io
import json
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import sessrec
from sessrec.evaluation.presenting import readable
from sessrec.ui.results import tables
from tests import logs

TRAIN, TEST = logs.ring(200)
LOG = logs.frame(TRAIN, [(times, [*items[:-1], "new"]) for times, items in TEST])


def test_ranks_sum_to_the_metrics_by_every_route(cli):
    logs.trained(LOG, "sknn")
    expected, frame = sessrec.evaluate("run").iloc[0], sessrec.ranks("run")
    printed = cli("evaluate run --ranks")
    assert {row.rpartition(",")[2] for row in printed.splitlines()} >= {"2", "inf"}
    for table in (
        frame,
        pd.read_csv(io.StringIO(printed)),
        pd.read_csv(io.StringIO(sessrec.export(frame, "csv"))),
        pd.DataFrame(cli("evaluate run --ranks --json")["ranks"]),
    ):
        rank = table["rank"]
        assert (rank <= 20).mean() == pytest.approx(expected["recall@20"])
        assert (rank > 20).mean() == pytest.approx(1 - expected["recall@20"])
        assert ((rank <= 20) / rank).mean() == pytest.approx(expected["mrr@20"])
        assert (1 / rank).mean() == pytest.approx((1 / rank).sum() / expected["examples"])
    assert "12345" in sessrec.export(frame.assign(rank=12345.0), "markdown")


def test_a_miss_among_the_disagreements_is_a_rank_too():
    examples = pd.DataFrame({"session": ["s"], "length": [1], "target": ["x"]})
    ranks = {"a": np.array([2]), "b": np.array([np.iinfo(np.int64).max])}
    won, _ = tables.disagreements(examples, ranks, {"x": "X"})
    assert won[["Rank by a", "Rank by b"]].to_numpy().tolist() == [[2, np.inf]]


@pytest.fixture
def runs():
    sessrec.import_log(LOG, name="shop")
    ks = {"a": 1, "b": 2, "c": 5, "d": 30}
    for name, k in ks.items():
        sessrec.train("shop", name=name, model="sknn", settings={"k": k})
    return list(ks)


@pytest.mark.parametrize("metric", ["mrr@20", "ndcg@5"])
def test_the_page_and_the_command_give_one_p_and_one_verdict(runs, open_page, request, metric):
    page = open_page("compare", metric=metric, **{"compared-shop": ",".join(runs)})
    board = page.dataframe[0].value.set_index("label")[["p_adjusted", "significant"]]
    assert any("0.001" < p < "1" for p in board["p_adjusted"]), "or no correction would show"
    # Only now: it leaves the folder from which Streamlit reads its config, once for all tests.
    shell = request.getfixturevalue("cli")
    asked = [f"--metric {metric}", f"--metric {metric} --metric recall@10"]
    for flags in asked + [""] * (metric == "mrr@20"):
        found = pd.DataFrame(shell(f"compare {' '.join(runs)} {flags} --json")["differences"])
        shown = readable(found[found["metric"] == metric], [])
        by_pair = {frozenset(row[["run", "against"]]): row for _, row in shown.iterrows()}
        for other, row in board[1:].iterrows():
            assert row.tolist() == by_pair[frozenset([board.index[0], other])][row.index].tolist()


def test_the_page_says_which_runs_it_leaves_out(runs, open_page):
    (notice,) = open_page("compare").info
    assert "3 of the 4 runs" in notice.value and "without d." in notice.value
    assert not open_page("compare", **{"compared-shop": ",".join(runs)}).info


# Forks share one import of PyTorch. Each becomes the command, with a standard output of its own.
CUTTING = """
import json, os, resource, sys, sessrec.api
from sessrec.cli import main

def status(command, cut):
    if cut == "pipe":
        reader, target = os.pipe()
        os.close(reader)
    else:
        target = os.open("out", os.O_WRONLY | os.O_CREAT | os.O_TRUNC)
    if not (child := os.fork()):
        os.dup2(target, 1)
        if cut == "disk":  # Room for all but the last byte, which makes the last write short.
            resource.setrlimit(resource.RLIMIT_FSIZE, [size - 1] * 2)
        sys.argv[1:] = command.split()
        main()
    os.close(target)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])

found = {}
for command in sys.argv[1:]:
    found[command] = [status(command, None)]
    size = os.path.getsize("out")
    found[command] += [status(command, "disk"), status(command, "pipe")]
print(json.dumps(found))
"""
COMMANDS = ["--version", "list", "evaluate run --ranks"]


@pytest.mark.skipif(sys.platform != "linux", reason="It forks, and limits a file's size.")
@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_cut_output_never_exits_0(tmp_path, unbuffered):
    sessrec.evaluate(logs.trained(LOG, "pop"))
    done = subprocess.run(
        [sys.executable, "-c", CUTTING, *COMMANDS],
        cwd=tmp_path,
        env={**os.environ, "PYTHONUNBUFFERED": unbuffered},
        capture_output=True,
        text=True,
    )
    assert json.loads(done.stdout) == {command: [0, 1, 1] for command in COMMANDS}
    assert done.stderr.count("The output is cut short (File too large)") == len(COMMANDS)
    assert "Traceback" not in done.stderr and "Exception ignored" not in done.stderr


def test_closed_output_never_exits_0(cli, monkeypatch):
    monkeypatch.setattr(sys, "stdout", None)
    assert "Standard output is closed" in cli("--version", code=1)
