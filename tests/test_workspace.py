import json
import os

import pytest

import sessrec
from sessrec import SessrecError
from sessrec.workspace.listing import contents
from tests import logs

LOG = logs.frame(*logs.ring(30))


def test_a_run_records_how_it_was_made(home):
    run = logs.trained(LOG, "icm-sr", seed=7, k=5)
    manifest = json.loads((home / "runs/run/run.json").read_text())
    stored_hash = json.loads((home / "datasets/run/dataset.json").read_text())["hash"]
    assert (manifest["format"], manifest["model"], manifest["seed"]) == (1, "icm-sr", 7)
    assert (manifest["settings"]["k"], manifest["settings"]["recipe"]) == (5, "fast")
    assert manifest["data_hash"] == stored_hash == sessrec.load("run").dataset.fingerprint
    assert sessrec.load("run").info == run.info


def test_a_failed_write_leaves_nothing(home, monkeypatch):
    sessrec.import_log(LOG, name="log")

    def disk_full(_):
        raise OSError("No space left on device")

    monkeypatch.setattr(os, "fsync", disk_full)
    with pytest.raises(SessrecError, match="No space left"):
        sessrec.train("log", name="run", model="sknn")
    assert list((home / "runs").iterdir()) == []


def test_names_are_never_overwritten():
    logs.trained(LOG, "sknn")
    with pytest.raises(SessrecError, match="already a dataset"):
        sessrec.import_log(LOG, name="run")
    with pytest.raises(SessrecError, match="already a run"):
        sessrec.train("run", name="run")


@pytest.mark.parametrize("name", ["../out", "a/b", "/tmp/x", "..", ".hidden", "", "a\n", "x" * 101])
def test_names_stay_inside_the_workspace(name):
    with pytest.raises(SessrecError, match="cannot name"):
        sessrec.import_log(LOG, name=name)
    with pytest.raises(SessrecError, match="cannot name"):
        sessrec.load(name)


@pytest.mark.parametrize("file", ["run.json", "weights.safetensors", "data/clicks.parquet"])
def test_a_cut_file_is_reported(home, file):
    logs.trained(LOG, "gru4rec")
    path = home / "runs/run" / file
    path.write_bytes(path.read_bytes()[:100])
    with pytest.raises(SessrecError, match="is damaged"):
        sessrec.load("run")


def test_a_newer_format_is_refused_and_other_runs_are_still_listed(home):
    logs.trained(LOG, "sknn", "new")
    logs.trained(LOG, "sknn", "old")
    manifest = home / "runs/new/run.json"
    manifest.write_text(manifest.read_text().replace('"format": 1', '"format": 2'))
    with pytest.raises(SessrecError, match="Upgrade sessrec"):
        sessrec.load("new")
    assert (contents().runs["name"].tolist(), len(contents().problems)) == (["old"], 1)
