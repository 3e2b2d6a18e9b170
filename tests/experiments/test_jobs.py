"""Background jobs, as real processes."""

import time

import psutil
import pytest

import sessrec
from sessrec.experiments import jobs
from sessrec.workspace.folders import RUNS
from tests import logs

ENDLESS = {"model": "gru4rec", "settings": {"epochs": 10**6, "patience": 10**6, "dim": 8}}


@pytest.fixture(autouse=True)
def shop():
    sessrec.import_log(logs.frame(*logs.ring(60)), name="shop")
    yield
    for child in psutil.Process().children():
        if "sessrec.experiments.jobs" in ((child.status() != "zombie" and child.cmdline()) or []):
            child.kill()


def until(job, condition):
    deadline = time.monotonic() + 90
    while not condition(now := next(j for j in jobs.jobs("train") if j.id == job.id)):
        assert time.monotonic() < deadline, now
        time.sleep(0.05)
    return now


def test_jobs_take_turns_and_end_in_each_way(home, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "torch.py").write_text("raise SystemExit('a script that shadows a library')")
    first = jobs.start("a", "train", dataset="shop", name="a", **ENDLESS)
    assert jobs.start("a", "train", dataset="shop", name="a", **ENDLESS).id == first.id
    assert until(first, lambda job: len(job.history) > 1).history[0]["step"] == "Epoch 1"

    killed = jobs.start("b", "train", dataset="shop", name="b", **ENDLESS)
    failing = jobs.start("c", "train", dataset="none", name="c")
    assert "Waiting" in until(killed, lambda job: job.state == "running").step
    next(
        child
        for child in psutil.Process().children()
        if child.status() != "zombie" and killed.id in child.cmdline()
    ).kill()
    assert "killed" in until(killed, lambda job: job.state == "failed").error

    first.cancel()
    until(first, lambda job: job.state == "canceled")
    assert "no dataset 'none'" in until(failing, lambda job: job.state == "failed").error
    assert RUNS.names() == [] and not list(home.glob("runs/.*"))
    failing.dismiss()
    assert [job.title for job in jobs.jobs("train")] == ["b", "a"]


@pytest.mark.parametrize("is_canceled", [True, False])
def test_a_canceled_job_is_canceled_whatever_its_interrupt_became(is_canceled, monkeypatch):
    def train(**_):
        if is_canceled:
            job.cancel()
        raise ImportError("initialization failed")

    job = jobs.Job(id="1", title="a", verb="train", arguments={}, created=0)
    job.folder.mkdir(parents=True)
    monkeypatch.setattr("sessrec.api.train", train)
    monkeypatch.setattr(jobs._thread, "interrupt_main", lambda: None)
    jobs._run(job)
    assert jobs.jobs("train")[0].state == ("canceled" if is_canceled else "failed")

    job.state = "running"  # As if it had aborted the process.
    job.write()
    assert jobs.jobs("train")[0].state == ("canceled" if is_canceled else "failed")
