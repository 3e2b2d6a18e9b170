import pytest
import torch
from hypothesis import settings

from sessrec.ui.charts import base

base.VALIDATE = True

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
