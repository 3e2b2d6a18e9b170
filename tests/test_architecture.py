"""The code is as docs/architecture.md says: imports point one way."""

import ast
import re
from importlib.util import resolve_name
from pathlib import Path

import pytest

from sessrec.models.registry import MODELS

ROOT = Path(__file__).parents[1]
PAGE = (ROOT / "docs" / "architecture.md").read_text("utf-8")
LAYERS = [
    *("errors", "progress", "once", "plurals", "files", "data", "ingest", "neighbors", "modeling"),
    *("inference", "evaluation", "training", "models", "plugins", "workspace", "api", "testing"),
    *("experiments", "ui", "cli"),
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
        ("modeling/a.py", "def f():\n    import sessrec.training.fit"),
        ("models/a.py", "if TYPE_CHECKING:\n    from sessrec import workspace"),
        ("inference/a.py", "from ..evaluation import ranks"),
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


def test_the_page_lists_the_layers_in_their_order():
    first_cells = re.findall(r"(?m)^\| (.*?) \|", PAGE.split("\n## ")[0])[1:]
    assert re.findall(r"`(\w+)", " ".join(first_cells)) == LAYERS


@pytest.mark.parametrize("layer", ["modeling", "inference", "evaluation", "training", "workspace"])
def test_nothing_general_names_a_model(layer):
    """Comments and docstrings may cite one. Code may not depend on any."""
    for path in (ROOT / "sessrec" / layer).rglob("*.py"):
        tree = ast.parse(source := path.read_text("utf-8"))
        texts = {node.value for node in ast.walk(tree) if isinstance(node, ast.Constant)}
        assert not texts & MODELS.keys(), path
        for name in imported(source, f"sessrec.{layer}"):
            assert not re.match(r"sessrec\.models\.(?!registry|discovery)", name), path


def test_the_tests_mirror_the_source_and_do_not_import_one_another():
    for path in (ROOT / "tests").rglob("test_*.py"):
        assert path.parent.name in ["tests", *LAYERS]
        assert not [name for name in imported(path.read_text("utf-8"), "tests") if ".test_" in name]
