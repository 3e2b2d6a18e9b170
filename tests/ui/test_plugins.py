"""A plug-in's models have every page, and a plug-in that is broken or absent is named."""

import ast
import re
from pathlib import Path

import pytest

import sessrec
from sessrec.experiments import jobs
from sessrec.models import discovery, registry
from sessrec.ui.charts.base import color_of, styles
from tests import logs

ROOT = Path(__file__).parents[2]
LOG = logs.frame(*logs.ring(40))
VIEWS = ["Prediction", "Neighbors", "Score", "Whole session", "What if", "Two runs"]


@pytest.fixture(autouse=True)
def restart(monkeypatch):
    """Forgets the plug-ins, and lists these files. At first the example is listed."""

    def with_plugins(files=""):
        monkeypatch.setenv("SESSREC_PLUGINS", str(files))
        monkeypatch.setattr(registry, "_registered", {})
        monkeypatch.setattr(discovery, "_outcomes", {})

    with_plugins(ROOT / "docs" / "examples" / "my_model.py")
    return with_plugins


@pytest.mark.parametrize("model", ["my-model", "my-markov"])
def test_it_has_every_page(open_page, monkeypatch, model):
    started = []
    monkeypatch.setattr(jobs, "start", lambda *_, **arguments: started.append(arguments["model"]))
    logs.trained(LOG, model)
    sessrec.train("run", name="z", model="pop")
    open_page("train", model=model).button[0].click().run()
    assert started == [model]
    for view in VIEWS:
        assert "Next came" in open_page("explorer", view=view, rival="z").markup["verdict"]
    for cart in ("", "i1,i2"):
        assert open_page("live", cart=cart).markup["recommended"].count("reason") == 8
    for page in ("ablations", "compare"):
        assert open_page(page).get("plotly_chart")
    if model == "my-model":
        assert open_page("map").get("plotly_chart")
    else:
        assert "no item vectors" in open_page("map", errors=1).error[0].value


def test_its_lines_differ_from_the_built_in_models(monkeypatch):
    models = registry.available_models()
    assert len(set(map(color_of, models))) == len(models)
    monkeypatch.setattr(registry, "_registered", {f"m{n}": models["pop"] for n in range(20)})
    drawn = styles({model: model for model in registry.available_models()}).values()
    assert len({(style.color, style.dash) for style in drawn}) == len(drawn)


def test_a_broken_one_is_named_on_the_train_page(open_page, restart, tmp_path):
    (tmp_path / "broken.py").write_text("1 / 0")
    restart(tmp_path / "broken.py")
    for has_dataset in (False, True):
        if has_dataset:
            sessrec.import_log(LOG, name="shop")
        page = open_page("train")
        assert "broken.py" in page.warning[-1].value.replace("\\", "")
        assert any(button.label == "Start training" for button in page.button) == has_dataset


def test_without_it_its_runs_say_so_and_the_others_open(open_page, restart):
    logs.trained(LOG, "rnn-knn")
    sessrec.train("run", name="a", model="my-markov")
    restart()
    for name, query in (
        *[(name, {"run": "a"}) for name in ("explorer", "live", "map")],
        ("explorer", {"rival": "a"}),
        ("ablations", {"runs-run": "a,run", "vary": "Neighbors (k)", "method": "retrained"}),
        ("compare", {"compared-run": "a,run"}),
    ):
        assert "is not installed" in open_page(name, errors=1, **query).error[0].value
    for name in ("explorer", "live", "map"):
        assert open_page(name).query_params["run"] == "run"
    for name in ("ablations", "compare"):
        assert open_page(name, errors=1).get("plotly_chart")
    assert open_page("train").button and open_page("data").get("plotly_chart")


def test_only_views_of_the_papers_results_name_a_model():
    names = "|".join([*(name for name in registry.MODELS if name != "pop"), "intentvote", "tscia"])
    naming = set()
    for path in [*(ROOT / "sessrec" / "ui").rglob("*.py"), *(ROOT / "pages").glob("*.py")]:
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Constant) and re.search(rf"(?i)\b({names})\b", str(node.value)):
                naming.add(path.name)
    assert naming == {"paper_figures.py"}
