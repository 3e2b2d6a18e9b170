"""Kills, full disks and rivals leave what is stored whole, and list nothing half-written."""

import errno
import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

import sessrec
from sessrec import SessrecError
from sessrec.ingest.formats.scratch import scratch_folder
from sessrec.workspace.datasets import load_dataset
from sessrec.workspace.folders import DATASETS, RUNS
from sessrec.workspace.listing import contents
from tests import logs

LOG = logs.frame(*logs.ring(30))
SMALL = {"dim": 4, "epochs": 1}
VERBS = {
    "import": lambda: sessrec.import_log(LOG, name="new"),
    "train": lambda: sessrec.train("old", name="new", model="gru4rec", settings=SMALL),
    "sweep": lambda: sessrec.sweep("old", model="sknn", grid={"k": [1, 2]}),
}
_watchers = []


def _audit(event, arguments):
    is_change = event in ("os.mkdir", "os.rename", "os.remove", "os.rmdir") or (
        event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
    )
    if _watchers and is_change:
        watcher = _watchers.pop()  # Or it would see its own work.
        try:
            watcher(event, str(arguments[0]))
        finally:
            _watchers.append(watcher)


sys.addaudithook(_audit)


@contextmanager
def before_each_change(watcher):
    """Call it before Python creates, opens for writing, renames or removes anything."""
    _watchers.append(watcher)
    try:
        yield
    finally:
        _watchers.clear()


def files_of(folder):
    return {
        path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()
    }


@pytest.fixture
def stored(home):
    logs.trained(LOG, "pop", "old")
    return files_of(home)


def check_whole(workspace, stored):
    assert files_of(workspace).items() >= stored.items()
    assert contents().problems == []
    assert all(map(load_dataset, DATASETS.names())) and all(map(sessrec.load, RUNS.names()))


def check_finishes(verb, workspace):
    """Asked again, it does the rest and clears away what was left."""
    if "new" not in DATASETS.names() + RUNS.names():
        VERBS[verb]()
    assert len(DATASETS.names() + RUNS.names()) == (4 if verb == "sweep" else 3)
    assert list(workspace.glob("*/.draft")) == []


@pytest.mark.parametrize("verb", VERBS)
def test_a_kill_at_any_moment(verb, home, stored, tmp_path, monkeypatch):
    """A killed process cleans nothing up, so a copy of the workspace is what it would leave."""
    moments = {}

    def copy(event, path):
        if (state := frozenset(files_of(home))) not in moments:
            moments[state] = shutil.copytree(home, tmp_path / str(len(moments)))

    with before_each_change(copy):
        VERBS[verb]()
    assert any(list(left.glob("*/.draft/*")) for left in moments.values())
    for left in moments.values():
        for draft in [*left.glob("*/.draft/*.*"), *left.glob("unfinished/*/passes/draft")]:
            draft.write_bytes(draft.read_bytes()[:50])
        monkeypatch.setenv("SESSREC_HOME", str(left))
        check_whole(left, stored)
        check_finishes(verb, left)


@pytest.mark.parametrize("verb", VERBS)
def test_a_disk_that_fills_at_any_moment(verb, home, stored, tmp_path, monkeypatch):
    messages = []
    for room in range(1000):
        workspace, changes = shutil.copytree(home, tmp_path / str(room)), []
        monkeypatch.setenv("SESSREC_HOME", str(workspace))

        def fill(event, path, workspace=workspace, changes=changes, room=room):
            if event == "open" and path.startswith(str(workspace)):
                changes.append(path)
                if len(changes) > room:
                    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

        try:
            with before_each_change(fill):
                result = VERBS[verb]()
            messages += result["error"].dropna().tolist() if verb == "sweep" else []
        except SessrecError as error:
            messages.append(str(error))
        check_whole(workspace, stored)
        assert list(workspace.glob("*/.draft")) == []
        check_finishes(verb, workspace)
        if len(changes) <= room:
            break
    assert len(messages) > 4
    assert all("No space left" in text and "Free some space" in text for text in messages)


def start(*arguments):
    command = [sys.executable, "-m", "sessrec", *arguments]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def test_a_killed_command_resumes(home, stored):
    settings = {"dim": 4, "epochs": 40, "patience": 40}
    flags = [f"--set={key}={value}" for key, value in settings.items()]
    with start("train", "old", "--name", "new", "--model", "gru4rec", *flags) as training:
        assert "Epoch 3\n" in training.stderr
        training.kill()
    check_whole(home, stored)
    assert RUNS.names() == ["old"]
    steps = []
    run = sessrec.train(
        "old",
        name="new",
        model="gru4rec",
        settings=settings,
        progress=lambda step, *_: steps.append(step),
    )
    assert steps[0].startswith("Resuming") and "Epoch 2" not in steps
    assert [row["step"] for row in run.info.history[:40]] == [f"Epoch {n + 1}" for n in range(40)]


def test_the_next_import_clears_a_killed_ones_copy_and_no_other(tmp_path, monkeypatch):
    (temporary := tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(temporary))
    (temporary / "sessrec-notes").mkdir()
    with scratch_folder() as in_use:
        shutil.copytree(in_use, temporary / "sessrec-killed")  # A copy holds no lock.
        sessrec.import_log(LOG, name="new")
        assert {*temporary.iterdir()} == {in_use, temporary / "sessrec-notes"}


RIVAL = """
import sys, time, pathlib, sessrec
from tests import logs
sweep, (own, other) = sessrec.sweep, map(pathlib.Path, sys.argv[1:])
own.touch()
while not other.exists():
    time.sleep(0.001)
for name in ("shared", own.name):
    try:
        sessrec.import_log(logs.frame(*logs.ring(30)), name=name)
        print("imported", name)
    except sessrec.SessrecError as error:
        print(error)
for model, key in (("gru4rec", "dim"), ("sknn", "k")):
    cells = sweep("shared", model=model, grid={key: [2, 3]}, validation=True)
    assert cells["error"].isna().all(), cells["error"].tolist()
"""


def test_two_processes_write_to_one_workspace(home, stored, tmp_path):
    flags = [tmp_path / "first", tmp_path / "second"]
    options = {"stdout": subprocess.PIPE, "text": True, "cwd": Path(__file__).parents[2]}
    rivals = [
        subprocess.Popen([sys.executable, "-c", RIVAL, *pair], **options)
        for pair in (flags, flags[::-1])
    ]
    printed = "".join(rival.communicate(timeout=120)[0] for rival in rivals)
    assert [rival.returncode for rival in rivals] == [0, 0]
    assert printed.count("imported shared") == printed.count("already a dataset 'shared'") == 1
    check_whole(home, stored)
    assert {"first", "second"} < set(DATASETS.names()) and len(RUNS.names()) == 1 + 4
