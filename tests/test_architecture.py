"""The code is as docs/architecture.md says: imports point one way, and a model is one file."""

import ast
import re
from importlib.util import resolve_name
from inspect import signature
from pathlib import Path

import pytest

import sessrec
from sessrec.models import registry
from tests import logs, test_contract

ROOT = Path(__file__).parents[1]
PAGE = (ROOT / "docs" / "architecture.md").read_text("utf-8")
LAYERS = [
    *("errors", "progress", "once", "data", "neighbors", "models", "evaluation", "training"),
    *("workspace", "api", "experiments", "ui", "cli"),
]
ENTRIES = ["__init__", "__main__"]  # They gather the rest, so nothing may take names from them.


def imported(source, package):
    """The full name of everything imported, wherever the statement stands."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)


def violations(path, source):
    layer = Path(path).with_suffix("").parts[1]
    allowed = LAYERS if layer in ENTRIES else LAYERS[: LAYERS.index(layer) + 1]
    for name in imported(source, ".".join(Path(path).parts[:-1])):
        top, below, *_ = *name.split("."), None
        if top == "sessrec" and below not in [*allowed, "__version__"]:
            yield f"{path} imports {name}"
        if top in ("streamlit", "plotly") and ("ui" not in allowed or layer == "__init__"):
            yield f"{path} imports {name}"


def test_imports_point_one_way():
    files = {path.relative_to(ROOT): path for path in (ROOT / "sessrec").rglob("*.py")}
    assert {path.with_suffix("").parts[1] for path in files} == {*LAYERS, *ENTRIES}
    found = [violations(name, path.read_text("utf-8")) for name, path in files.items()]
    assert [violation for own in found for violation in own] == []


@pytest.mark.parametrize(
    ("path", "source"),
    [
        ("data/a.py", "from sessrec.modeling.recommender import Evidence"),
        ("models/a.py", "def f():\n    import sessrec.training.fit"),
        ("models/a.py", "if TYPE_CHECKING:\n    from sessrec import workspace"),
        ("models/a.py", "from ..evaluation import ranks"),
        ("workspace/a.py", "from sessrec import train"),
        ("workspace/a.py", "import sessrec"),
        ("api.py", "from .experiments.sweeps import sweep"),
        ("ui/charts/a.py", "from sessrec.cli import output"),
        ("experiments/a.py", "import plotly.graph_objects as go"),
        ("errors.py", "from streamlit import error"),
    ],
)
def test_an_import_the_wrong_way_is_found(path, source):
    assert len(list(violations(f"sessrec/{path}", source))) == 1


def test_the_page_lists_the_layers_in_their_order_and_is_short():
    first_cells = re.findall(r"(?m)^\| (.*?) \|", PAGE.split("\n## ")[0])[1:]
    assert re.findall(r"`(\w+)", " ".join(first_cells)) == LAYERS
    assert len(PAGE.splitlines()) <= 90


@pytest.fixture(params=["fast", "paper"])
def run(request, monkeypatch):
    """A run of the page's model, added as the page says."""
    file, line = re.findall(r"```python\n(.*?)```", PAGE, re.S)
    exec(file, names := {})
    ((name, kind),) = eval(f"{{{line}}}", vars(registry) | names).items()
    monkeypatch.setitem(registry.MODELS, name, kind)
    return test_contract.ring_run(name, request.param)


def test_the_new_model_is_stored_and_explained_by_its_labels(run):
    fresh = logs.trained(logs.frame(*logs.ring(20)), run.info.model, "fresh", run.info.recipe)
    parts = sessrec.explain("fresh", ["i3", "i4"]).parts(["i5"])
    assert parts["label"].tolist() == ["own session: last click", "own session: recent clicks"]
    assert parts.equals(sessrec.explain(fresh, ["i3", "i4"]).parts(["i5"]))


# Every check that the contract suite makes of a trained run is made of this one too.
globals().update(
    (name, check)
    for name, check in vars(test_contract).items()
    if name.startswith("test_") and "run" in signature(check).parameters
)
