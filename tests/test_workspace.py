import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

import sessrec
from sessrec import SessrecError
from sessrec.workspace.datasets import load_dataset
from sessrec.workspace.folders import DATASETS, RUNS
from sessrec.workspace.listing import contents
from tests import logs, stored_workspace

LOG = logs.frame(*logs.ring(30))
FORMAT_1 = Path(__file__).parent / "stored/format-1"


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


def cut(data):
    return data[:100]


def flipped(data):
    return data[:-20] + bytes([data[-20] ^ 1]) + data[-19:]


def replacing(old, new):
    return lambda data: data.replace(old.encode(), new.encode())


@pytest.mark.parametrize(
    ("file", "change", "message", "is_listed"),
    [
        ("run.json", cut, "is damaged", False),
        ("weights.safetensors", cut, "weights.safetensors has 100 bytes", False),
        ("data/clicks.parquet", cut, "clicks.parquet has 100 bytes", False),
        ("data/dataset.json", cut, "is damaged", True),
        ("weights.safetensors", flipped, "weights.safetensors has changed", True),
        ("data/items.parquet", flipped, "items.parquet has changed", True),
        ("run.json", None, "not written by sessrec", False),
        ("run.json", lambda _: b'{"optimizer": "adam"}', "not written by sessrec", False),
        ("run.json", lambda _: b"[1]", "not written by sessrec", False),
        ("run.json", replacing('"format": 1', '"format": 2'), "format 2.*Upgrade", False),
        ("run.json", replacing("gru4rec", "gru5rec"), "gru5rec.*Upgrade", True),
        ("run.json", replacing('"dim"', '"depth"'), "its settings. Upgrade", True),
        ("run.json", replacing('"dim": 16', '"dim": 17'), "is damaged", True),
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


def test_kept_scores_do_not_hide_a_cut_run(home):
    sessrec.evaluate(logs.trained(LOG, "gru4rec"))
    (home / "runs/run/weights.safetensors").write_bytes(b"")
    with pytest.raises(SessrecError, match="is damaged"):
        sessrec.evaluate("run")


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
