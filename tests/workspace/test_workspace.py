import json
import os
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

import sessrec
from sessrec import SessrecError
from sessrec.workspace import manifests
from sessrec.workspace.datasets import load_dataset
from sessrec.workspace.folders import DATASETS, RUNS
from sessrec.workspace.listing import contents
from tests import logs, stored_workspace
from tests.damage import cut, flipped

LOG = logs.frame(*logs.ring(30))
FORMAT_1 = Path(__file__).parents[1] / "stored/format-1"


def test_a_run_records_how_it_was_made(home):
    run = logs.trained(LOG, "icm-sr", seed=7, k=5)
    manifest = json.loads((home / "runs/run/run.json").read_text())
    stored_hash = json.loads((home / "datasets/run/dataset.json").read_text())["hash"]
    assert (manifest["format"], manifest["model"], manifest["seed"]) == (1, "icm-sr", 7)
    assert (manifest["settings"]["k"], manifest["settings"]["recipe"]) == (5, "fast")
    assert manifest["data_hash"] == stored_hash == sessrec.load("run").dataset.fingerprint
    assert sessrec.load("run").info == run.info


def test_names_are_never_overwritten():
    logs.trained(LOG, "sknn")
    with pytest.raises(SessrecError, match="already a dataset"):
        sessrec.import_log(LOG, name="run")
    with pytest.raises(SessrecError, match="already a run"):
        sessrec.train("run", name="run")


@pytest.mark.parametrize(
    "name", ["../out", "a/b", "/tmp/x", "..", ".hidden", "", "a\n", "x" * 101, "店" * 90]
)
def test_names_stay_inside_the_workspace(name):
    with pytest.raises(SessrecError, match="cannot name"):
        sessrec.import_log(LOG, name=name)
    with pytest.raises(SessrecError, match="cannot name"):
        sessrec.load(name)


def test_a_sweep_finds_names_beside_the_longest():
    sessrec.import_log(LOG, name="店" * 83)
    swept = sessrec.sweep("店" * 83, model="sknn", grid={"k": [1, 2]}, validation=True)
    assert sorted(swept["run"]) == RUNS.names() and len(RUNS.names()) == 2


def test_a_log_without_times_is_not_one_that_has_its_order_for_times():
    sessrec.import_log(LOG.drop(columns="time"), name="untimed")
    untimed = load_dataset("untimed")
    assert untimed.fingerprint != replace(untimed, timed=True).fingerprint


def replacing(old, new):
    return lambda data: data.replace(old.encode(), new.encode())


@pytest.mark.parametrize(
    ("file", "change", "message", "is_listed"),
    [
        ("run.json", cut, "is damaged", False),
        ("weights.safetensors", cut, "weights.safetensors has 100 bytes", False),
        ("data/clicks.parquet", cut, "clicks.parquet has 100 bytes", False),
        ("data/dataset.json", cut, "is damaged", False),
        ("weights.safetensors", flipped, "weights.safetensors has changed", False),
        ("data/items.parquet", flipped, "items.parquet has changed", False),
        ("run.json", None, "not written by sessrec", False),
        ("run.json", lambda _: b'{"optimizer": "adam"}', "not written by sessrec", False),
        ("run.json", lambda _: b"[1]", "not written by sessrec", False),
        ("run.json", replacing('"format": 1', '"format": 2'), "format 2.*Upgrade", False),
        ("run.json", replacing("gru4rec", "gru5rec"), "gru5rec.*upgrade sessrec", False),
        ("run.json", replacing('"dim"', '"depth"'), "setting 'depth'.*upgrade", False),
        ("run.json", replacing('"dim": 16', '"dim": -1'), "is damaged", False),
        ("run.json", replacing('"files"', '"notes"'), "lacks 'files'", False),
        ("run.json", replacing('"data_hash": "5', '"data_hash": "6'), "different data", False),
        ("data/dataset.json", None, "is damaged", False),
        ("data/dataset.json", replacing('"timed": true', '"timed": false'), "has changed", False),
        ("data/dataset.json", replacing('"sessions": 40', '"sessions": 4'), "has changed", False),
        ("run.json", replacing('"dim": 16', '"dim": 17'), "do not fit", True),
    ],
)
def test_a_bad_run_gets_one_line_and_the_others_open(home, file, change, message, is_listed):
    shutil.copytree(FORMAT_1, home)
    path = shutil.copytree(home / "runs/gru4rec", home / "runs/bad") / file
    path.write_bytes(change(path.read_bytes())) if change else path.unlink()
    with pytest.raises(SessrecError, match=message) as caught:
        sessrec.recommend("bad", ["i1"])
    assert "\n" not in str(caught.value) and "bad" in str(caught.value)
    found = contents()
    assert ("bad" in set(found.runs["name"]), len(found.problems)) == (is_listed, not is_listed)
    assert len(sessrec.recommend("gru4rec", ["i1"], top=3)) == 3


@pytest.mark.parametrize(
    ("file", "change"),
    [
        ("weights.safetensors", cut),
        ("weights.safetensors", flipped),
        ("data/clicks.parquet", flipped),
        ("run.json", replacing('"dropout": 0.15', '"dropout": 0.5')),
    ],
)
def test_kept_scores_do_not_hide_a_damaged_run(home, file, change):
    sessrec.evaluate(logs.trained(LOG, "gru4rec"))
    (path := home / "runs/run" / file).write_bytes(change(path.read_bytes()))
    with pytest.raises(SessrecError, match="is damaged"):
        sessrec.evaluate("run")


@pytest.mark.parametrize("file", ["runs/run/run", "runs/run/data/dataset", "datasets/run/dataset"])
def test_an_edit_to_any_value_of_a_manifest_is_a_problem(home, file):
    logs.trained(LOG, "sknn")
    written = json.loads((path := home / f"{file}.json").read_text())
    for key in written.keys() - {"format"}:
        path.write_text(json.dumps({**written, key: "edited"}))
        (problem,) = contents().problems
        assert f"{path.name} has changed" in problem and str(path.parent) in problem
    path.write_text(json.dumps(written, indent=4, sort_keys=True), newline="\r\n")
    assert contents().problems == [], "only the layout differs"


@pytest.mark.parametrize("shelf", [RUNS, DATASETS], ids=lambda shelf: shelf.kind)
def test_a_copy_that_lacks_any_file_or_its_content_is_a_problem(shelf):
    logs.trained(LOG, "gru4rec")
    copy = shutil.copytree(shelf.existing("run"), shelf.root / "copy")
    for path in list(copy.rglob("*.*")):
        whole = path.read_bytes()
        path.write_bytes(bytes(len(whole)))  # Some tools first take all the room.
        problems = contents().problems
        path.unlink()
        assert [str(copy) in problem for problem in problems + contents().problems] == [True] * 2
        path.write_bytes(whole)
    assert contents().problems == []


@pytest.mark.parametrize("name", ["m (1)", "m copy", "-m", "m~", ".m", "m" * 101])
@pytest.mark.parametrize("shelf", [RUNS, DATASETS], ids=lambda shelf: shelf.kind)
def test_an_oddly_named_folder_is_a_problem_until_it_is_renamed(shelf, name):
    logs.trained(LOG, "pop")
    (shelf.root / ".ipynb_checkpoints").mkdir()
    (shelf.root / "notes.txt").touch()
    odd = shutil.copytree(shelf.existing("run"), shelf.root / name)
    (problem,) = contents().problems
    assert f"Rename the folder {odd}" in problem
    odd.rename(shelf.root / "m")
    assert contents().problems == [] and shelf.names() == ["m", "run"]


def test_a_file_is_read_again_only_once_it_is_touched(home, monkeypatch):
    logs.trained(LOG, "gru4rec")
    monkeypatch.setattr(manifests, "_CLOCK_STEP", 0)
    contents()
    with monkeypatch.context() as patch:
        patch.delattr(manifests, "file_digest")
        assert contents().problems == []
    before = (path := home / "runs/run/weights.safetensors").stat()
    (home / "other").write_bytes(flipped(path.read_bytes()))
    os.utime((home / "other").replace(path), ns=(before.st_atime_ns, before.st_mtime_ns))
    assert len(contents().problems) == 1


def extend(run, name):
    night = logs.frame([(logs.START + 10**6, ["i1", "i2"])]).assign(session_id=name)
    return sessrec.extend(run, night, name=name).info.dataset


def test_an_extended_runs_data_is_named_for_the_dataset_and_the_newest_run():
    logs.trained(LOG, "sknn", "web+app")
    assert extend("web+app", "mon+tue") == "web+app+mon+tue"
    RUNS.existing("mon+tue").rename(RUNS.root / "latest")
    shutil.rmtree(DATASETS.root)
    assert extend("latest", "wed") == "web+app+wed"
    assert extend("wed", "thu") == "web+app+thu"


@pytest.mark.parametrize("deleted", [[], ["runs/extended"], ["datasets"], ["datasets", "runs/b"]])
def test_a_label_that_has_grown_is_cut_back(home, deleted):
    shutil.copytree(FORMAT_1, home)
    manifest = json.loads((home / "runs/extended/run.json").read_text())
    for folder, parent, label in (("b", "extended", "+b"), ("renamed", "b", "+b+c")):
        about = {"dataset": f"shop+extended{label}", "extends": parent}
        copy = shutil.copytree(home / "runs/extended", home / "runs" / folder)
        (copy / "run.json").write_text(json.dumps(manifest | about))
    for folder in deleted:
        shutil.rmtree(home / folder)
    # With neither the dataset nor the parent, "shop+extended" may be the dataset's own name.
    assert extend("renamed", "d") == ("shop+extended+d" if "runs/b" in deleted else "shop+d")


@pytest.mark.parametrize(
    "stored", sorted(FORMAT_1.parent.glob("format-*/")), ids=lambda at: at.name
)
def test_what_earlier_versions_stored_opens_with_the_same_scores(home, stored):
    """If this fails, write a migration. The stored files are never made again."""
    shutil.copytree(stored, home)
    expected = json.loads((home / "expected.json").read_text("utf-8"))
    assert RUNS.names() == sorted(expected) and contents().problems == []
    for name, recorded in expected.items():
        found = stored_workspace.answers(name)
        assert found.pop("scores") == pytest.approx(recorded.pop("scores"), abs=2e-4), name
        assert found == recorded, name
    again = sessrec.train("shop", name="again", model="stan")
    assert again.info.data_hash == DATASETS.manifest("shop")["hash"]
    assert stored_workspace.answers("again") == stored_workspace.answers("stan")
