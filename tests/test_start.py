"""start.py, with a stand-in for the Python of its environment."""

import os
import shutil
import signal
import subprocess
import sys
import tomllib
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

import start

pytestmark = pytest.mark.skipif(os.name == "nt", reason="the stand-in is a shell script")

PYTHON = """#!/bin/sh
echo "$*" >> "$CALLS"
case "$*" in
  $FAILING) exit 1 ;;
  "-c import torch") [ -n "$HAS_TORCH" ] ;;
  "-m sessrec app") echo $$; exec sleep 600 ;;
  "-m sessrec list") exit 3 ;;
esac
"""


@pytest.fixture
def command(tmp_path, monkeypatch):
    for name in ("start.py", "pyproject.toml"):
        shutil.copy(start.ROOT / name, tmp_path)
    (python := tmp_path / ".venv/bin/python").parent.mkdir(parents=True)
    python.write_text(PYTHON)
    python.chmod(0o755)
    monkeypatch.setenv("CALLS", str(tmp_path / "calls"))
    return [sys.executable, tmp_path / "start.py"]


def launch(command, **variables):
    """The exit status, and the last word of each call of pip."""
    (calls := Path(os.environ["CALLS"])).write_text("")
    status = subprocess.call([*command, "list"], env={**os.environ, **variables})
    lines = calls.read_text().splitlines()
    return status, [line.split()[-1] for line in lines if line.startswith("-m pip install")]


@pytest.mark.parametrize("failing", ["", "*torch==*"], ids=["with a wheel", "without one"])
def test_the_tested_pytorch_comes_first_and_may_be_missing(command, failing):
    assert launch(command, FAILING=failing) == (3, ["torch==2.13.0", "."])
    assert launch(command) == (3, [])


def test_the_users_own_pytorch_stays(command):
    assert launch(command, HAS_TORCH="yes") == (3, ["."])


def test_a_failed_installation_is_tried_again(command):
    assert launch(command, FAILING="*--editable*")[0] == 1
    assert launch(command, HAS_TORCH="yes") == (3, ["."])


def test_too_old_a_python_is_refused_before_anything_is_made(tmp_path, monkeypatch):
    project = tomllib.loads((start.ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    assert project["requires-python"] == ">={}.{}".format(*start.OLDEST_PYTHON)
    monkeypatch.setattr(start, "OLDEST_PYTHON", (4, 0))
    monkeypatch.setattr(start, "ENVIRONMENT", tmp_path / ".venv")
    monkeypatch.setattr(start, "PYTHON", tmp_path / ".venv/bin/python")
    with pytest.raises(SystemExit, match=r"needs Python 4\.0"):
        start.install("")
    assert not start.ENVIRONMENT.exists()


@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP", "SIGINT", "SIGKILL"])
def test_ending_it_ends_the_server(command, name):
    def heed_signals():  # Tests that run in the background inherit these as ignored.
        for number in (signal.SIGINT, signal.SIGHUP):
            signal.signal(number, signal.SIG_DFL)

    with subprocess.Popen(
        [*command, "app"], stdout=subprocess.PIPE, preexec_fn=heed_signals
    ) as run:
        server = psutil.Process(int(run.stdout.readline()))
        try:
            run.send_signal(getattr(signal, name))
            run.wait(60)
            assert not server.is_running()
        finally:
            with suppress(psutil.NoSuchProcess):
                server.kill()
