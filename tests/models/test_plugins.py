"""Models in users' own files and packages."""

import json
import os
import re
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import torch
from distributed import LocalCluster

import sessrec
from sessrec import SessrecError
from sessrec.data.sessions import Prefixes
from sessrec.experiments import jobs
from sessrec.models import discovery, registry
from sessrec.plugins import EncoderRecommender, ItemScorer, PaddedEncoder, register
from sessrec.testing.contract import ModelContract
from sessrec.workspace.listing import contents
from tests import logs

DOCS = Path(__file__).parents[2] / "docs"
EXAMPLE = DOCS / "examples" / "my_model.py"
LOG = logs.frame(*logs.ring(100))


@pytest.fixture(autouse=True)
def listed_example(monkeypatch):
    """The example is listed, and no test sees what another has registered."""
    monkeypatch.setenv("SESSREC_PLUGINS", str(EXAMPLE))
    monkeypatch.setattr(registry, "_registered", {})
    monkeypatch.setattr(discovery, "_outcomes", {})


class TestExample(ModelContract):
    models = ("my-model", "my-markov")

    def pytest_generate_tests(self, metafunc):
        with pytest.MonkeyPatch.context() as patch:
            listed_example.__wrapped__(patch)
            super().pytest_generate_tests(metafunc)


def test_the_guide_shows_the_example_as_it_is():
    blocks = re.findall(r"```python\n(.*?)```", (DOCS / "plugins.md").read_text("utf-8"), re.S)
    shown = [block for block in blocks if "@register" in block]
    assert len(shown) == 2 and all(block in EXAMPLE.read_text("utf-8") for block in shown)


def test_it_sweeps_compares_and_explains():
    sessrec.import_log(LOG, name="shop")
    neural = sessrec.sweep("shop", model="my-model", grid={"hidden": [4]}, settings={"epochs": 1})
    markov = sessrec.sweep("shop", model="my-markov", grid={"popularity_weight": [0, 1000]})
    assert markov["mrr@20"][0] > markov["mrr@20"][1] + 0.2
    assert len(sessrec.compare(neural["run"][0], markov["run"][0])) == 2
    parts = sessrec.explain(neural["run"][0], ["i3", "i4"]).parts(["i5"])
    assert parts["label"].tolist() == ["own session: last click", "own session: weighted clicks"]


@pytest.mark.parametrize("model", TestExample.models)
def test_it_has_every_page(model, open_page):
    logs.trained(LOG, "sknn", "other")
    logs.trained(LOG, model)
    for page in ("explorer", "live", "compare", "ablations"):
        assert open_page(page, run="run", runs=["run", "other"]).main.children
    has_vectors = model == "my-model"
    assert bool(open_page("map", errors=0 if has_vectors else 1, run="run").error) != has_vectors
    assert open_page("train", model=model).selectbox[1].value == model


def test_it_trains_in_a_background_job():
    sessrec.import_log(LOG, name="shop")
    job = jobs.start("Training", "train", dataset="shop", name="mine", model="my-markov")
    deadline = time.monotonic() + 120
    while jobs.jobs("train")[0].is_active and time.monotonic() < deadline:
        time.sleep(0.1)
    assert sessrec.load("mine").info.model == "my-markov", job.folder.joinpath(
        "log.txt"
    ).read_text()


def test_a_clusters_workers_are_sent_the_file(tmp_path, monkeypatch):
    sessrec.import_log(LOG, name="shop")
    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": tmp_path}
    monkeypatch.delenv("SESSREC_PLUGINS")
    with LocalCluster(n_workers=1, threads_per_worker=1, **options) as cluster:
        monkeypatch.setenv("SESSREC_PLUGINS", str(EXAMPLE))
        address = cluster.scheduler_address
        cells = sessrec.sweep("shop", model="my-markov", grid={"seed": [0]}, scheduler=address)
    assert cells["mrr@20"][0] == sessrec.evaluate(logs.trained(LOG, "my-markov"))["mrr@20"][0]


def test_entry_points_name_a_module_or_a_class(tmp_path):
    (tmp_path / "theirs.py").write_text(
        EXAMPLE.read_text("utf-8") + "\n\nclass Unregistered(Markov): ...\n"
    )
    (info := tmp_path / "theirs-1.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: theirs\nVersion: 1\n")
    (info / "entry_points.txt").write_text(
        "[sessrec.models]\nall = theirs\nmy-model = theirs:MyModel\nthird = theirs:Unregistered\n"
    )
    script = """import json
from sessrec.models.registry import *
print(json.dumps([list(available_models().keys() - MODELS.keys()), plugin_problems()]))"""
    paths = os.pathsep.join([str(tmp_path), *sys.path])
    environment = {**os.environ, "PYTHONPATH": paths, "SESSREC_PLUGINS": ""}
    names, problems = json.loads(
        subprocess.check_output([sys.executable, "-c", script], env=environment)
    )
    assert (sorted(names), problems) == (["my-markov", "my-model", "third"], [])


def test_a_run_whose_plugin_is_absent_says_so_and_imports_nothing(monkeypatch, tmp_path):
    (tmp_path / "bait.py").write_text("raise SystemExit")
    monkeypatch.syspath_prepend(tmp_path)
    register("bait")(registry.model_class("my-markov"))
    logs.trained(LOG, "bait")
    registry._registered.clear()
    with pytest.raises(SessrecError, match=r"'bait', which is not installed.*SESSREC_PLUGINS"):
        sessrec.load("run")
    assert contents().runs["model"].tolist() == ["bait"] and "bait" not in sys.modules


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (None, "no Python file"),
        ("\n1 / 0", "line 2 does not load.*ZeroDivisionError"),
        ("register('sknn')(Pop)", "'sknn' is taken"),
        ("register('a b')", "cannot name a model"),
        ("register('x')(ItemScorer)", "Give it: score_items"),
        ("", "registers no model"),
        ("register('x')(EncoderRecommender)", "ENCODER must be"),
        (
            "\nclass C(Config): SCORING = ('a')\nregister('x')(type('A', (Pop,), {'CONFIG': C}))",
            "SCORING is 'a'",
        ),
        (
            "\nclass C(Config): a: int\nregister('x')(type('A', (Pop,), {'CONFIG': C}))",
            "needs a default",
        ),
    ],
)
def test_a_broken_plugin_is_named_and_spoils_no_other(tmp_path, monkeypatch, source, message):
    imports = "from sessrec.plugins import *; from sessrec.models.baselines.counting import Pop; "
    if source is not None:
        (tmp_path / "broken.py").write_text(imports + source)
    monkeypatch.setenv("SESSREC_PLUGINS", f"{tmp_path / 'broken.py'}{os.pathsep}{EXAMPLE}")
    assert registry.model_class("my-model") and registry.model_class("sknn") is registry.Sknn
    with pytest.raises(SessrecError, match=rf"broken\.py.*{message}.*no model 'x'"):
        registry.model_class("x")


def test_a_wrong_shape_is_explained():
    class Unpooled(PaddedEncoder):
        def forward(self, clicks, mask):
            return clicks

    register("unpooled")(type("A", (EncoderRecommender,), {"ENCODER": Unpooled}))
    register("bare")(type("B", (ItemScorer,), {"score_items": lambda *_: [1.0]}))
    with pytest.raises(SessrecError, match=r"Unpooled\.forward returned the shape"):
        logs.trained(LOG, "unpooled")
    with pytest.raises(SessrecError, match="must return a dict"):
        sessrec.recommend(logs.trained(LOG, "bare", "b"), ["i1"])


@pytest.mark.parametrize(
    ("fit", "message"),
    [
        (lambda self, *_: setattr(self, "counts", 1), r"sets self\.counts"),
        (lambda self, *_: self.arrays.update(counts={}), "'counts'] is no NumPy array"),
    ],
)
def test_what_a_run_could_not_store_is_named(fit, message):
    register("mine")(type("A", (ItemScorer,), {"fit": fit, "score_items": lambda *_: {}}))
    with pytest.raises(SessrecError, match=message):
        logs.trained(LOG, "mine")


def test_weights_that_no_longer_fit_the_code_are_not_called_damaged(monkeypatch):
    logs.trained(LOG, "my-model", epochs=1)
    monkeypatch.setattr(registry.model_class("my-model").ENCODER, "LABELS", ("a", "b", "c"))
    with pytest.raises(SessrecError, match=r"do not fit the present code.*readout\.weight"):
        sessrec.load("run")


def test_an_encoder_gets_its_latest_clicks_and_keeps_its_constants():
    seen = []

    class Positional(PaddedEncoder):
        WINDOW = 3

        def __init__(self, config):
            super().__init__(config)
            self.weights = torch.arange(1.0, 4)

        def forward(self, clicks, mask):
            seen.append((clicks, mask))
            return (clicks * self.weights[: clicks.shape[1], None]).sum(1)

    register("positional")(type("A", (EncoderRecommender,), {"ENCODER": Positional}))
    fresh = logs.trained(LOG, "positional", cosine_scale=0)
    stored, items = sessrec.load("run"), ["i1", "i2", "i3", "i4"]
    assert logs.all_scores(stored, items).equals(logs.all_scores(fresh, items))
    numbers = stored.dataset.items.numbers(items)
    starts, stops = np.array([0, 0]), np.array([2, 4])
    stored.model().encode(Prefixes(numbers, starts, stops, np.zeros(2)))
    (clicks, mask), vectors = seen[-1], stored.model().table[numbers]
    assert mask.tolist() == [[True, True, False], [True, True, True]]
    assert torch.equal(clicks, torch.stack([vectors[:3] * mask[0, :, None], vectors[1:]]))
