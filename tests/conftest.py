import pytest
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
