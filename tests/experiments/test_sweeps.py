"""Sweeps, here and on a real cluster."""

import os
import signal
import threading
import time

import pandas as pd
import pytest
from distributed import Client, LocalCluster, get_worker

import sessrec
from sessrec.experiments import workers
from sessrec.workspace.datasets import load_dataset
from sessrec.workspace.folders import RUNS
from sessrec.workspace.plans import Plan
from tests import logs

SMALL = {"dim": 8, "epochs": 1}
TRAIN, TEST = logs.ring(150)


@pytest.fixture(autouse=True)
def shop():
    sessrec.import_log(logs.frame(TRAIN, TEST), name="shop")


def sweep(grid, **options):
    return sessrec.sweep("shop", model="tscia-narm", grid=grid, settings=SMALL, **options)


def test_retraining_and_rescoring_are_told_apart():
    retrained = sweep({"k": [2, 30]}, seeds=[0, 1])
    assert retrained[["k", "seed"]].to_numpy().tolist() == [[2, 0], [2, 1], [30, 0], [30, 1]]
    assert set(retrained["method"]) == {"retrained"} and retrained["run"].is_unique
    alone = sessrec.train("shop", name="x", model="tscia-narm", seed=1, settings={**SMALL, "k": 2})
    assert sessrec.evaluate(alone)["ndcg@20"].item() == retrained["ndcg@20"][1]

    rescored = sweep({"k": [2, 30]}, rescore=True)
    assert set(rescored["method"]) == {"rescored k"}
    assert set(rescored["run"]) == {retrained["run"][2]}
    assert rescored["status"].tolist() == ["done", "reused"]
    ranks = sessrec.load(rescored["run"][0]).rank_test({"k": 2})[0]
    assert rescored["recall@5"][0] == pytest.approx((ranks <= 5).mean())


def test_failed_cells_stop_nothing_and_only_they_run_again(monkeypatch):
    trained, original = [], Plan.train

    def flaky(plan, *arguments):
        trained.append(plan.settings["heads"])
        if trained == [1]:
            raise MemoryError("no room")
        return original(plan, *arguments)

    monkeypatch.setattr(Plan, "train", flaky)
    first = sweep({"heads": [1, 3, 2]})
    assert first["status"].tolist() == ["failed", "failed", "done"]
    assert first["error"][0] == "MemoryError: no room" and "multiple" in first["error"][1]
    assert sweep({"heads": [1, 3, 2]})["status"].tolist() == ["done", "failed", "reused"]
    assert trained == [1, 2, 1]


def test_a_run_is_not_reused_for_its_name():
    sessrec.train("shop", name="shop-sknn-k=5", model="pop")
    (cell,) = sessrec.sweep("shop", model="sknn", grid={"k": [5]}).itertuples()
    assert sessrec.load(cell.run).info.model == "sknn"
    assert sessrec.load("shop-sknn-k=5").info.model == "pop"


def test_a_run_that_appears_meanwhile_is_used():
    def race(step, done, total):
        if (step, done) == ("Runs trained", 1):
            sessrec.sweep("shop", model="sknn", grid={"k": [2]})

    cells = sessrec.sweep("shop", model="sknn", grid={"k": [1, 2]}, progress=race)
    assert cells["run"].tolist() == RUNS.names() and cells["error"].isna().all()


def test_validation_equals_an_import_without_the_test_sessions():
    logs.trained(logs.frame(TRAIN[:-13], TRAIN[-13:]), "sknn", k=3)
    (cell,) = sessrec.sweep("shop", model="sknn", grid={"k": [3]}, validation=True).to_dict(
        "records"
    )
    assert cell["scored_on"] == "validation"
    expected = sessrec.evaluate("run").iloc[0].to_dict()
    assert {key: cell[key] for key in expected} == expected


def test_a_cluster_that_loses_a_worker_gives_the_local_results(one_thread, tmp_path, monkeypatch):
    """A worker has one thread, and a seed gives the same weights only with as many."""
    grid = {"k": [0, 3, 30], "time_encoding": [True, False], "seed": [0, 1]}
    local = sweep(grid, device="cpu")
    monkeypatch.setenv("SESSREC_HOME", str(tmp_path / "unused by workers"))
    cluster = LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        local_directory=tmp_path,
    )
    with cluster, Client(cluster, set_as_default=False) as client:
        monkeypatch.setenv("SESSREC_HOME", str(tmp_path / "second"))
        sessrec.import_log(logs.frame(TRAIN, TEST), name="shop")
        pids, stopped_at = client.run(os.getpid), []

        def stop_a_busy_worker():
            deadline = time.monotonic() + 120
            while not stopped_at and time.monotonic() < deadline:
                busy = [address for address, keys in client.processing().items() if keys]
                if busy and len(RUNS.names()) >= 2:
                    stopped_at.append(len(RUNS.names()))
                    os.kill(pids[busy[0]], signal.SIGKILL)

        stopper = threading.Thread(target=stop_a_busy_worker)
        stopper.start()
        remote = sweep(grid, scheduler=cluster.scheduler_address, device="cpu")
        stopper.join()
    assert 2 <= stopped_at[0] < len(local)
    assert not (tmp_path / "unused by workers").exists()
    pd.testing.assert_frame_equal(remote.drop(columns="seconds"), local.drop(columns="seconds"))


def test_workers_with_many_threads_each_get_a_task():
    tasks = [workers.Task(str(n), "shop", lambda *_: get_worker().address) for n in range(4)]
    options = {"processes": False, "host": "127.0.0.1", "dashboard_address": None}
    with (
        LocalCluster(n_workers=2, threads_per_worker=4, protocol="tcp://", **options) as cluster,
        workers.task_runner(cluster.scheduler_address, "cpu", load_dataset, print) as run,
    ):
        assert len({address for _, address in run(tasks)}) == 2


def test_no_scheduler_is_a_clear_error(monkeypatch):
    monkeypatch.setattr(workers, "_PATIENCE", 0.5)
    with LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None) as cluster:
        address = cluster.scheduler_address
        with pytest.raises(sessrec.SessrecError, match="no workers"):
            sweep({"k": [1]}, scheduler=address)
    with pytest.raises(sessrec.SessrecError, match="Cannot reach"):
        sweep({"k": [1]}, scheduler=address)
