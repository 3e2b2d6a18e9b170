"""What one server owes many visitors: its own names only, no writes, and no work done twice."""

import asyncio
import socket
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
import streamlit as st

import sessrec
from sessrec.errors import SessrecError
from sessrec.experiments.jobs import Job
from sessrec.experiments.results import recorded
from sessrec.ui.results import paper_figures
from sessrec.ui.server import access
from sessrec.ui.state import cache, evaluations
from sessrec.ui.training import demo
from sessrec.ui.training import jobs as job_panels
from sessrec.workspace.runs import Run
from tests import logs

LOG = logs.frame(*logs.ring(40))


@pytest.mark.parametrize(
    ("listening", "reached_at", "host", "is_let_in"),
    [
        ("0.0.0.0", "::ffff:192.0.2.7", "192.0.2.7:8501", True),
        ("0.0.0.0", "2001:db8::7", "[2001:db8::7]:8501", True),
        ("0.0.0.0", "192.0.2.7", "lectern:8501", True),
        ("0.0.0.0", "192.0.2.7", "Lectern.local", True),
        ("0.0.0.0", "192.0.2.7", "lectern.campus.example", True),
        ("0.0.0.0", "192.0.2.7", "192.0.2.8", False),
        ("0.0.0.0", "192.0.2.7", "lectern.other.example", False),
        ("0.0.0.0", "192.0.2.7", "", False),
        ("127.0.0.1", "127.0.0.1", "localhost:9000", True),
        ("127.0.0.1", "127.0.0.1", "lectern", False),
    ],
)
def test_the_server_answers_to_its_own_names(monkeypatch, listening, reached_at, host, is_let_in):
    monkeypatch.setattr(socket, "gethostname", lambda: "lectern")
    monkeypatch.setattr(socket, "getfqdn", lambda: "lectern.campus.example")
    passed, sent = [], []

    async def app(scope, *_):
        passed.append(scope)

    async def send(message):
        sent.append(message.get("status"))

    request = {"type": "http", "server": (reached_at, 8501), "headers": [(b"host", host.encode())]}
    guard = access.Guard(app, access.own_names(listening, []))
    with ThreadPoolExecutor(1) as pool:  # Playwright may have a loop running in this thread.
        pool.submit(asyncio.run, guard(request, None, send)).result()
    assert (bool(passed), 403 in sent) == (is_let_in, not is_let_in)


def test_a_visitor_can_start_and_stop_nothing(monkeypatch, home):
    monkeypatch.setattr(st, "get_option", lambda _: "0.0.0.0")
    demo.start.cache_clear()
    demo.show_status(True)
    assert not home.exists()
    job = Job(id="1", title="T", verb="train", arguments={}, created=0)
    job.folder.mkdir(parents=True)
    for action in (job_panels.cancel, job_panels.dismiss, job_panels.resume):
        with pytest.raises(SessrecError, match="read-only"):
            action(job)
    assert set(home.rglob("*")) == {job.folder.parent, job.folder}


def test_runs_that_nobody_shows_are_let_go_and_none_is_open_twice():
    logs.trained(LOG, "sknn")
    shown, left = cache.open_run("run"), []
    for number in range(cache.RUNS_KEPT + 3):
        sessrec.train("run", name=f"r{number}", model="pop")
        run = cache.open_run(f"r{number}")
        run.cycle = run
        left.append(weakref.ref(run))
    assert sum(run() is not None for run in left) <= cache.RUNS_KEPT + 1
    assert cache.open_run("run") is shown


def test_a_crowd_scores_a_run_once(monkeypatch):
    logs.trained(LOG, "sknn")
    score, calls, together = Run.evaluate, [], threading.Barrier(8)

    def counted(run, changes, progress):
        calls.extend(changes)
        return score(run, changes, progress)

    def visit(_):
        together.wait()
        return evaluations.evaluate("run", {"k": 3}).ranks.tolist()

    monkeypatch.setattr(Run, "evaluate", counted)
    with ThreadPoolExecutor(8) as pool:
        found = list(pool.map(visit, range(8)))
    assert calls == [{"k": 3}]
    assert found == 8 * [sessrec.load("run").rank_test({"k": 3})[0].tolist()]


def test_a_dataset_name_stays_text_in_the_standalone_figures(tmp_path):
    results, name = recorded(), "</script><img src=x>"
    metrics = results.metrics.replace({"dataset": {"yoochoose": name}})
    paper_figures.write_figures(replace(results, metrics=metrics, datasets={name: {}}), tmp_path)
    pages = [page.read_text("utf-8") for page in tmp_path.glob("*.html")]
    assert len(pages) == 3
    for page in pages:
        assert "&lt;img src=x&gt;" in page and "<img" not in page and 'src="http' not in page
