"""A training on a machine that others use too."""

import os
import sys
import time
from contextlib import contextmanager
from threading import Event
from types import SimpleNamespace
from unittest.mock import Mock

import psutil
import pytest
import torch
from safetensors.torch import load_file

from sessrec.training import sharing
from sessrec.workspace.folders import RUNS
from tests import logs

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="for GNU OpenMP")


@pytest.fixture(autouse=True)
def defaults(monkeypatch, two_threads):
    for name in ("OMP_WAIT_POLICY", "GOMP_SPINCOUNT"):
        monkeypatch.delenv(name, raising=False)


def test_the_load_of_others_is_neither_ours_nor_idle_nor_on_other_cores(tmp_path, monkeypatch):
    def set_clocks(seconds, ours, idle):
        ticks = round(idle * os.sysconf("SC_CLK_TCK"))
        rows = [f"{name} 7 0 7 {ticks} 0 0 0 0 0 0" for name in ("cpu ", "cpu0", "cpu1", "cpu10")]
        (tmp_path / "stat").write_text("\n".join([*rows, "ctxt 5"]))
        clocks.monotonic, clocks.process_time = lambda: seconds, lambda: ours

    class Looks:
        moments = iter([(1, 2, 0), (2, 3, 0), (4, 4, 1), None])

        def wait(self, _):
            return not (moment := next(self.moments)) or set_clocks(*moment)

    monkeypatch.setattr(sharing, "_TIMES", tmp_path / "stat")
    monkeypatch.setattr(sharing, "time", clocks := SimpleNamespace())
    set_clocks(0, 0, 0)
    assert list(sharing._loads_of_others({0, 1}, Looks())) == [0, 1, 0.5]


@pytest.mark.parametrize(("cores", "threads", "light"), [(2, 2, 0.3), (16, 8, 8), (16, 16, 0)])
def test_threads_outnumber_the_cores_only_while_others_need_them(
    cores, threads, light, monkeypatch
):
    held, seen = [], []

    @contextmanager
    def teams(count, size):
        held.append(count * (size - 1))  # OpenMP does not count the thread that leads a team.
        yield
        held.pop()

    def loads(*_):
        for load in [light, light + 1, light + 1, light, light + 1]:
            yield load
            seen.append(threads + sum(held) > cores)

    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(cores)))
    monkeypatch.setattr(sharing, "_idle_teams", teams)
    monkeypatch.setattr(sharing, "_loads_of_others", loads)
    sharing._watch(threads, Event())
    assert seen == [False, True, True, False, True] and not held


def test_idle_teams_are_real_threads_that_come_and_go_and_change_no_weights(monkeypatch):
    monkeypatch.setenv("GOMP_SPINCOUNT", "300000")  # So that the trainings start none themselves.

    def threads():
        return {thread.id for thread in psutil.Process().threads()}

    def weights(name):
        logs.trained(logs.frame(*logs.ring(20)), "narm", name)
        return load_file(RUNS.existing(name) / "weights.safetensors")

    alone, before = weights("alone"), threads()
    with sharing._idle_teams(3, 2):
        eventually(lambda: len(threads() - before) == 6)
        added, crowded = threads() - before, weights("crowded")
    eventually(lambda: not added & threads())
    assert all(torch.equal(alone[key], crowded[key]) for key in alone)


@pytest.mark.parametrize("own", [None, "OMP_WAIT_POLICY=ACTIVE", "GOMP_SPINCOUNT=5"])
def test_a_training_watches_unless_the_user_has_chosen(own, monkeypatch):
    if own:
        monkeypatch.setenv(*own.split("="))
    monkeypatch.setattr(sharing, "Thread", thread := Mock())
    logs.trained(logs.frame(*logs.ring(20)), "gru4rec")
    count, finished = thread.call_args.kwargs["args"]
    assert thread().start.called == (own is None) and count == 2 and finished.is_set()


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)
