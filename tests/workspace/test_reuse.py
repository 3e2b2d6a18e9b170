"""Nothing stored is used again once the code, the weights or the file itself has changed."""

import importlib
import json
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import sessrec
from sessrec.experiments import ablations, cells, reproduction
from sessrec.models.registry import MODELS
from sessrec.workspace import model_code
from sessrec.workspace.evaluations import stored_evaluation
from sessrec.workspace.run_info import read_run_info
from tests import logs

PACKAGE = Path(sessrec.__file__).parent
LOG = logs.frame(*logs.ring(100))
MINE = """
from dataclasses import replace
from sessrec.models.baselines.counting import Pop

class Mine(Pop):
    def score(self, evidence):
        found = super().score(evidence)
        return replace(found, score_rows=lambda rows: found.score_rows(rows){}, shortlist=None)
"""
BACKWARDS = ".flip(1)"


@pytest.fixture(autouse=True)
def shop():
    sessrec.import_log(LOG, name="shop")


@pytest.fixture(params=["file", "notebook"])
def define(request, tmp_path, monkeypatch):
    """Defines the model `mine`, anew at each call."""
    monkeypatch.syspath_prepend(tmp_path)

    def defined(ending):
        if request.param == "file":
            (tmp_path / "mine.py").write_text(MINE.format(ending))
            sys.modules.pop("mine", None)
            names = vars(importlib.import_module("mine"))
        else:
            exec(MINE.format(ending), names := {})
        monkeypatch.setitem(MODELS, "mine", names["Mine"])

    yield defined
    sys.modules.pop("mine", None)


def sweep(model, **options):
    return sessrec.sweep("shop", model=model, grid={"seed": [0]}, **options).iloc[0]


def test_a_model_that_is_defined_again_is_scored_and_trained_again(define):
    define("")
    first = sweep("mine")
    assert (first["status"], sweep("mine")["status"]) == ("done", "reused")
    define(BACKWARDS)
    second = sweep("mine")
    assert second["status"] == "done" and second["run"] != first["run"]
    assert sessrec.evaluate(first["run"])["mrr@20"].item() == second["mrr@20"] != first["mrr@20"]


PROGRAM = """
import json, pathlib, sys, sessrec
sweep = sessrec.sweep
for path, text in json.loads(sys.argv[1]):
    pathlib.Path(path).write_text(text, "utf-8")
found = [sweep("shop", model=model, grid={"seed": [0]}).iloc[0] for model in ("pop", "gru4rec")]
print(json.dumps([[cell["status"], cell["mrr@20"]] for cell in found]))
"""


def test_an_edit_to_the_package_redoes_the_models_that_it_touches(tmp_path):
    """The edit comes under a process that has loaded the old code, and that then stores results."""
    copy = shutil.copytree(PACKAGE, tmp_path / "clone/sessrec")

    def elsewhere(*edits):
        command = [sys.executable, "-c", PROGRAM, json.dumps(edits)]
        return json.loads(subprocess.check_output(command, cwd=copy.parent))

    before = [sweep(model)["mrr@20"] for model in ("pop", "gru4rec")]
    path = copy / "models/baselines/counting.py"
    edited = f"{path.read_text('utf-8')}\n{MINE.format(BACKWARDS)}\nPop = Mine\n"
    edited = edited.replace("from sessrec.models.baselines.counting import Pop", "")
    edited += "Mine.__qualname__ = 'Pop'\n"
    assert elsewhere([str(path), edited]) == [["done", before[0]], ["reused", before[1]]]
    (status, mrr), other = elsewhere()
    assert status == "done" and mrr != before[0] and other == ["reused", before[1]]


@pytest.mark.parametrize(
    ("file", "counts"),
    [
        ("models/tscia/model.py", True),
        ("modeling/nn/encoders.py", True),
        ("neighbors/kernels.py", True),
        ("training/loss.py", True),
        ("evaluation/ranks.py", True),
        ("data/sessions.py", True),
        ("models/baselines/stan.py", False),
        ("models/registry.py", False),
        ("cli/output.py", False),
    ],
)
def test_a_models_code_is_all_that_it_stands_on(file, counts):
    assert (PACKAGE / file in model_code._code(MODELS["tscia-narm"]).files) == counts


def test_a_run_of_unknown_code_is_no_cell_and_no_retrained_point(home):
    shutil.copytree(Path(__file__).parents[1] / "stored/format-1/runs/sknn", home / "runs/sknn")
    shutil.copytree(home / "runs/sknn/data", home / "datasets/old")
    assert {point.run for point in ablations.points("sknn", "k", "retrained")} == {None}
    (cell,) = sessrec.sweep("old", model="sknn", grid={"seed": [0]}).itertuples()
    assert cell.run != "sknn" and read_run_info(cell.run).identity == read_run_info("sknn").identity
    assert {point.run for point in ablations.points("sknn", "k", "retrained")} == {None, cell.run}


def test_a_damaged_run_is_no_cell(home):
    first = sweep("sknn")
    (path := home / "runs" / first["run"] / "data/clicks.parquet").write_bytes(
        path.read_bytes()[::-1]
    )
    second = sweep("sknn")
    assert second["status"] == "done" and second["run"] != first["run"]


def test_a_worker_with_other_code_gives_no_result(monkeypatch):
    digests = iter(["here", "on the worker"])
    monkeypatch.setattr(cells, "source_digest", lambda _: next(digests))
    assert "Install the same sessrec" in sweep("pop")["error"]


def test_weights_changed_in_memory_have_scores_of_their_own():
    stored = sessrec.ranks(logs.trained(LOG, "gru4rec"))
    run = sessrec.load("run")
    for weight in run._weights.parameters():
        weight.data.neg_()
    assert not sessrec.ranks(run).equals(stored)
    pd.testing.assert_frame_equal(sessrec.ranks("run"), stored)


def test_no_damage_to_a_score_file_changes_a_figure(home):
    info = logs.trained(LOG, "sknn").info
    sessrec.evaluate("run")
    (path,) = (home / "scores").iterdir()
    whole, right = path.read_bytes(), stored_evaluation(info, {})
    for at in range(0, len(whole), 13):
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :])
        if found := stored_evaluation(info, {}):
            assert found.table().equals(right.table()) and found.coverage == right.coverage

    path.write_bytes(whole)
    pd.read_parquet(path).assign(rank=1).to_parquet(path)
    assert sessrec.ranks("run").equals(right.table())
    sessrec.evaluate("run", settings={"k": 1})
    (other,) = set(path.parent.iterdir()) - {path}
    other.replace(path)
    assert sessrec.ranks("run").equals(right.table())


def test_reproduce_leaves_no_table_of_an_earlier_dataset(tmp_path, monkeypatch):
    curves = [reproduction.Curve("pop"), reproduction.Curve("sknn", "k", "rescored", (1, 2))]
    monkeypatch.setattr(reproduction, "_curves", lambda *_: curves)
    sessrec.import_log(LOG, name="other")
    for dataset in ("shop", "other"):
        sessrec.reproduce([dataset], out=tmp_path / "out")
    assert {path.stem for path in tmp_path.glob("out/accuracy-*")} == {"accuracy-other"}
