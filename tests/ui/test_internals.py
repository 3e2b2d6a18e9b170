"""Only `ui/internals.py` goes beyond the public interfaces of Streamlit and Plotly."""

import ast
import inspect
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import streamlit as st

from sessrec.ui import internals
from sessrec.ui.server import launch

ROOT = Path(__file__).parents[2]
FILES = [
    path
    for path in [ROOT / "app.py", *(ROOT / "pages").rglob("*"), *(ROOT / "sessrec/ui").rglob("*")]
    if path.suffix in (".py", ".js", ".css") and path.name not in ("internals.py", "history.js")
]
PUBLIC_MODULES = {
    *("streamlit", "streamlit.typing", "streamlit.column_config", "streamlit.components"),
    "streamlit.components.v2",
    *("plotly.graph_objects", "plotly.io", "plotly.offline"),
}
# Streamlit documents only the classes st-key-KEY, and the variables --st-NAME.
STREAMLITS_DOM = r"\.st[A-Z]\w+|data-(?:testid|stale|test-)[\w-]*|st-emotion|_stcore"


def is_private(name):
    return name.startswith("_") and not name.endswith("__")


def modules_used(node):
    """Those that it imports, or reaches as an attribute of `st`."""
    if isinstance(node, ast.Import):
        return [alias.name for alias in node.names]
    if isinstance(node, ast.ImportFrom):
        names = [alias.name for alias in node.names]
        inner = [f"{node.module}.{name}" for name in names]
        return [node.module, *(name for name in inner if name in sys.modules or "._" in name)]
    if isinstance(node, ast.Attribute) and ast.unparse(node.value) == "st":
        is_module = inspect.ismodule(getattr(st, node.attr, None))
        return [f"streamlit.{node.attr}"] if is_module else []
    return []


def private_uses(source):
    found = re.findall(STREAMLITS_DOM, source)
    for node in ast.walk(ast.parse(source)):
        for module in modules_used(node):
            if module.startswith(("streamlit", "plotly", "_plotly")):
                found += {module} - PUBLIC_MODULES
        if isinstance(node, ast.keyword) and is_private(node.arg or ""):
            found.append(node.arg)
        is_foreign = isinstance(node, ast.Attribute) and ast.unparse(node.value) != "self"
        if is_foreign and is_private(node.attr):
            found.append(node.attr)
    return found


def test_nothing_private_is_used_elsewhere():
    for path in FILES:
        source = path.read_text("utf-8")
        found = private_uses(source) if path.suffix == ".py" else re.findall(STREAMLITS_DOM, source)
        assert not found, path


@pytest.mark.parametrize(
    "source",
    [
        "from streamlit.net_util import get_internal_ip",
        "from streamlit import runtime",
        "from streamlit import _main",
        "import plotly.basedatatypes",
        "st.runtime.scriptrunner.get_script_run_ctx().is_history_navigation",
        "st.session_state._state",
        "go.Figure([], _validate=False)",
        "st.html('<style>.stMain { color: red }</style>')",
    ],
)
def test_a_private_use_is_found(source):
    assert private_uses(source)


def test_hidden_options_are_listed(tmp_path):
    command = [sys.executable, "-X", "utf8", "-m", "streamlit", "config", "show"]
    shown = subprocess.check_output(command, cwd=tmp_path, encoding="utf-8")
    documented = set()
    for section, body in re.findall(r"(?ms)^\[([\w.]+)\]$(.*?)(?=^\[|\Z)", shown):
        documented |= {f"{section}.{key}" for key in re.findall(r"(?m)^(?:# )?(\w+) =", body)}
    used = set()
    for section, options in tomllib.loads(
        (ROOT / ".streamlit/config.toml").read_text("utf-8")
    ).items():
        for key, value in options.items():
            inner = [f"{key}.{name}" for name in value] if isinstance(value, dict) else [key]
            used |= {f"{section}.{name}" for name in inner}
    for path in FILES:
        option = r"""["']((?:server|browser|client|runner|global)\.\w+)["']"""
        used |= set(re.findall(option, path.read_text("utf-8")))
    assert used - documented == set(internals.HIDDEN_OPTIONS)


def test_both_versions_are_capped():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    needs = [need for need in project["dependencies"] if need.startswith(("streamlit", "plotly"))]
    assert len(needs) == 2 and all("<" in need for need in needs)


@pytest.mark.parametrize(
    ("address", "certificate", "path", "url"),
    [
        ("127.0.0.1", None, "", "http://127.0.0.1:8502/"),
        ("0.0.0.0", "cert.pem", "/recs/", "https://localhost:8502/recs"),
        ("::1", None, "", "http://[::1]:8502/"),
    ],
)
def test_the_url_that_a_launch_opens(monkeypatch, address, certificate, path, url):
    options = {
        "server.address": address,
        "server.sslCertFile": certificate,
        "server.baseUrlPath": path,
        "browser.serverPort": 8502,
    }
    monkeypatch.setattr(st, "get_option", options.get)
    assert launch.local_url() == url
