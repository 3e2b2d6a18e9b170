import json
import sys
from pathlib import Path
from unittest.mock import Mock

import pandas as pd
import pytest
import streamlit as st
import torch
from hypothesis import settings
from streamlit.components.v2.component_manager import BidiComponentManager
from streamlit.testing.v1 import AppTest

from sessrec.cli import main
from sessrec.ui.components import widgets
from sessrec.ui.state import url
from sessrec.ui.training import demo
from tests import logs

settings.register_profile("quick", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Each test has an empty workspace of its own."""
    monkeypatch.setenv("SESSREC_HOME", str(tmp_path / "workspace"))
    return tmp_path / "workspace"


def _with_threads(count):
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    yield
    torch.set_num_threads(before)


@pytest.fixture
def one_thread():
    yield from _with_threads(1)


@pytest.fixture
def two_threads():
    """`start.py test` gives each test one, with which no work would be spread."""
    yield from _with_threads(2)


@pytest.fixture
def cli(capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)

    def call(command, code=0):
        monkeypatch.setattr(sys, "argv", ["sessrec", *command.split()])
        with pytest.raises(SystemExit) as stop:
            main()
        printed = capsys.readouterr()
        assert stop.value.code == code, printed.err
        if code:
            return printed.err
        return json.loads(printed.out) if "--json" in command else printed.out

    logs.frame(*logs.ring(100)).to_csv("log.csv", index=False)
    pd.DataFrame({"item_id": ["i1"], "name": ["[bold]Boots[/]"]}).to_csv("items.csv", index=False)
    return call


@pytest.fixture
def open_page(monkeypatch):
    """Opens a page without building the demo. `markup` has its clickable HTML, by key."""
    shown = {}
    # AppTest leaves the page there, and a later test's subprocesses would run it.
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])
    monkeypatch.setattr(demo, "start", Mock(return_value=""))
    # Looking through all installed packages for components takes longer than a page does.
    monkeypatch.setattr(BidiComponentManager, "discover_and_register_components", Mock())
    monkeypatch.setattr(url, "_DRAWING_SECONDS", 0)
    monkeypatch.setattr(st, "get_option", lambda _: "127.0.0.1")
    monkeypatch.setattr(
        widgets, "clickable_html", lambda markup, key, **_: shown.update({key: markup})
    )

    def opened(page, errors=0, **query):
        shown.clear()
        app = AppTest.from_file(Path(__file__).parents[1] / "app.py", default_timeout=60)
        app.switch_page(f"pages/{page}.py")
        app.query_params.update(query)
        assert not app.run().exception
        assert len(app.error) == errors, [error.value for error in app.error]
        app.markup = dict(shown)
        return app

    return opened
