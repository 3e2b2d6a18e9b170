"""The runs that the server keeps open between clicks and shares between visitors."""

import gc
import os
from threading import Lock
from weakref import WeakKeyDictionary, WeakValueDictionary

import streamlit as st
import torch

from sessrec.modeling.devices import choose_device
from sessrec.workspace.folders import RUNS
from sessrec.workspace.manifests import read_manifest
from sessrec.workspace.run_info import read_run_info
from sessrec.workspace.runs import Run, load_run

RUNS_KEPT = 6

# A run that has left the cache lives on while a tab shows it, and must not be loaded again.
_open_runs: WeakValueDictionary[tuple[str, str], Run] = WeakValueDictionary()
_query_locks: WeakKeyDictionary[Run, Lock] = WeakKeyDictionary()
_opening = Lock()


def device() -> torch.device:
    """The device that the server's models run on."""
    return choose_device(os.environ.get("SESSREC_DEVICE", "auto"))


def open_run(name: str) -> Run:
    """The run of this `name`, which is loaded once for all visitors."""
    return _load(name, read_run_info(name).created.isoformat())


@st.cache_resource(max_entries=RUNS_KEPT, show_spinner="Opening the run")
def _load(name: str, created: str) -> Run:
    if run := _open_runs.get((name, created)):
        return run
    with _opening:
        gc.collect()  # Cycles keep runs that nobody uses, and this is when their room is needed.
        run = _open_runs[name, created] = load_run(name, device())
    return run


def query_lock(run: Run) -> Lock:
    """The lock to hold while querying `run`, so that many visitors need the memory of one."""
    return _query_locks.setdefault(run, Lock())


def is_simulated(run: str) -> bool:
    """Whether the `run` of this name was trained on the simulated shop."""
    return bool(read_manifest(RUNS.existing(run) / "data", "dataset")["simulated"])
