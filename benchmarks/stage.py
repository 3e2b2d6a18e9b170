"""What the dashboard's benchmarks share: servers, a browser, and sessions to step through."""

import os
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path
from threading import Thread
from urllib.parse import urlencode

import numpy as np

from sessrec.experiments.demo import build_demo
from sessrec.workspace.folders import DATASETS, home

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT))
from tests.browsing import browsing, settled  # noqa: E402
from tests.servers import serve  # noqa: E402

__all__ = [
    "ROOT",
    "bare_page",
    "browsing",
    "dashboard",
    "link",
    "long_sessions",
    "settled",
    "spare_workspace",
    "training",
]


def dashboard():
    build_demo()  # Or the server would train it meanwhile.
    return serve(["sessrec", "--port"], home())


@contextmanager
def bare_page():
    """With the dashboard's own settings, which make the bare page quicker too."""
    with tempfile.TemporaryDirectory() as folder:
        script = Path(folder, "bare.py")
        script.write_bytes(Path(__file__).with_name("bare_page.py").read_bytes())
        Path(folder, ".streamlit").symlink_to(ROOT / ".streamlit")
        with serve(["streamlit", "run", script, "--server.port"], home()) as server:
            yield server


@contextmanager
def spare_workspace():
    """The environment for a process that has our datasets, and runs of its own."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "datasets").symlink_to(DATASETS.root)
        yield {**os.environ, "SESSREC_HOME": folder}


@contextmanager
def training(dataset):
    """One that has begun its epochs, and does not end."""
    command = [sys.executable, "-m", "sessrec", "train", dataset, "--name", "endless"]
    command += ["--model", "narm", "--set", "epochs=9999", "--set", "patience=9999"]
    with (
        spare_workspace() as environment,
        subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True) as process,
    ):
        try:
            assert any("Epoch" in line for line in process.stderr), "the training failed"
            Thread(target=process.stderr.read, daemon=True).start()  # A full pipe would halt it.
            yield
            assert process.poll() is None, "the training ended"
        finally:
            process.kill()


def link(server, page, **view):
    return f"{server.address}/{page}?{urlencode(view)}"


def long_sessions(run):
    """Test sessions of six different items, none of them new to the model."""
    test, known = run.dataset.test, run.dataset.items.known
    for row in np.flatnonzero(test.lengths >= 7):
        items = test.items[test.clicks_of(row)][:6]
        if len(set(items)) == 6 and items.max() < known:
            yield run.dataset.session_ids[test.numbers[row]]
