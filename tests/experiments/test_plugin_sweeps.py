"""Sweeps take a plug-in's settings as it declares them, here and on a cluster."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from distributed import LocalCluster

import sessrec
from sessrec.experiments import ablations
from sessrec.models import discovery, registry
from sessrec.plugins import Config, ItemScorer, register
from sessrec.workspace import model_code
from tests import logs

EXAMPLE = Path(__file__).parents[2] / "docs" / "examples" / "my_model.py"


class OddConfig(Config):
    """Settings with names that mean other things elsewhere."""

    SCORING = ("k", "index")

    k: int = 1
    index: int = 0
    method: str = "sum"


class Odd(ItemScorer):
    CONFIG = OddConfig

    def score_items(self, clicks):
        return {"order": self.config.k * np.arange(self.item_count, dtype=float)}


@pytest.fixture(autouse=True)
def shop(monkeypatch):
    monkeypatch.delenv("SESSREC_PLUGINS", raising=False)
    monkeypatch.setattr(registry, "_registered", {})
    monkeypatch.setattr(discovery, "_outcomes", {})
    register("odd")(Odd)
    sessrec.import_log(logs.frame(*logs.ring(100)), name="shop")


def test_a_models_own_k_and_index_are_plain_settings():
    cells = sessrec.sweep("shop", model="odd", grid={"k": [-1, 1]}, rescore=True)
    trained = sessrec.train("shop", name="own", model="odd", settings={"k": -1})
    assert cells["mrr@20"][0] == sessrec.evaluate(trained)["mrr@20"][0] != cells["mrr@20"][1]
    assert ablations.methods(trained.info, "k") == []
    assert "rescored with index=2" in trained.describe({"index": 2})


def test_a_setting_is_never_hidden_by_a_column_of_its_name():
    with pytest.raises(sessrec.SessrecError, match="a column 'method' of their own"):
        sessrec.sweep("shop", model="odd", grid={"method": ["sum", "max"]})


def test_workers_score_a_listed_model_and_say_so_if_they_lack_another(tmp_path, monkeypatch):
    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": tmp_path}
    with LocalCluster(n_workers=1, threads_per_worker=1, **options) as cluster:
        monkeypatch.setenv("SESSREC_PLUGINS", str(EXAMPLE))
        # Trained here, so that scoring is the first that the worker hears of the model.
        run = sessrec.train("shop", name="markov", model="my-markov")
        how = {"grid": {"seed": [0]}, "scheduler": cluster.scheduler_address}
        listed = sessrec.sweep("shop", model="my-markov", **how).iloc[0]
        lacking = sessrec.sweep("shop", model="odd", **how).iloc[0]
    assert (listed["run"], listed["status"]) == ("markov", "done")
    assert listed["mrr@20"] == sessrec.evaluate(run)["mrr@20"][0]
    assert "A worker lacks the model 'odd'" in lacking["error"]
    assert "SESSREC_PLUGINS" in lacking["error"]


def test_a_plugins_code_is_its_file_and_what_it_stands_on(monkeypatch):
    monkeypatch.setenv("SESSREC_PLUGINS", str(EXAMPLE))
    files = model_code._code(registry.model_class("my-model")).files
    package = Path(sessrec.__file__).parent
    assert {EXAMPLE, package / "training/trainer.py", package / "evaluation/ranks.py"} < {*files}
    assert not [file for file in files if file.is_relative_to(package / "models")]


EDIT_AFTER_LOADING = """
import json, os, pathlib
from sessrec.workspace.model_code import code_digest, model_class, source_digest
model_class("my-markov")
path = pathlib.Path(os.environ["SESSREC_PLUGINS"])
path.write_text(path.read_text().replace("0.1", "0.2"))
print(json.dumps([code_digest("my-markov"), source_digest("my-markov")]))
"""


def test_a_plugin_that_is_edited_once_loaded_shares_no_results(tmp_path):
    """The process runs the old code, which must not pass for the new."""
    (path := tmp_path / "mine.py").write_bytes(EXAMPLE.read_bytes())
    environment = {**os.environ, "SESSREC_PLUGINS": str(path)}
    printed = subprocess.check_output([sys.executable, "-c", EDIT_AFTER_LOADING], env=environment)
    of_results, of_new_file = json.loads(printed)
    assert of_results != of_new_file
