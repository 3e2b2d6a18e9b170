"""Atomic writes and liveness locks, which everything stored goes through."""

import subprocess
import sys

import pytest

from sessrec.files import atomic_write, liveness_lock, remove_if_abandoned

OWNER = """
import pathlib, sys
from sessrec.files import liveness_lock
with liveness_lock(pathlib.Path(sys.argv[1]), wait=True):
    print(flush=True)
    input()
"""


def test_a_file_changes_only_once_its_block_has_succeeded(tmp_path):
    target = tmp_path / "target"
    target.write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic_write(target) as draft:
        draft.write_text("half")
        raise KeyboardInterrupt
    with atomic_write(target) as draft:
        draft.write_text("new")
        assert target.read_text() == "old"
    assert list(tmp_path.iterdir()) == [target] and target.read_text() == "new"


def test_a_folder_gets_nothing_that_a_killed_writer_left(tmp_path):
    (tmp_path / "draft" / "left").mkdir(parents=True)
    with atomic_write(tmp_path / "target", tmp_path / "draft") as draft:
        (draft / "own").mkdir(parents=True)
    assert {*tmp_path.rglob("*")} == {tmp_path / "target", tmp_path / "target" / "own"}


def test_a_folder_is_abandoned_once_its_owner_is_killed(tmp_path):
    lock = tmp_path / "folder" / "lock"
    lock.parent.mkdir()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", OWNER, lock], **pipes) as owner:
        assert owner.stdout.readline()
        with liveness_lock(lock) as is_held:
            assert not is_held
        remove_if_abandoned(lock)
        assert lock.exists()
        owner.kill()
    remove_if_abandoned(lock)
    assert not lock.exists()
