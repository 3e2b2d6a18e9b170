"""Pages draw whatever a run holds, including runs with little to show."""

from pathlib import Path
from types import SimpleNamespace

import pytest
from streamlit.testing.v1 import AppTest

from sessrec.models.registry import MODELS
from sessrec.ui import state
from tests import logs

LOG = logs.frame(*logs.ring(40))


@pytest.fixture
def open_page(monkeypatch):
    """Opens a page without building the demo."""
    built = SimpleNamespace(finished=SimpleNamespace(is_set=lambda: True), error=None)
    monkeypatch.setattr(state, "demo_build", lambda: built)

    def opened(page, **query):
        app = AppTest.from_file(Path(__file__).parents[1] / "app.py", default_timeout=60)
        app.switch_page(f"pages/{page}.py")
        app.query_params.update(query)
        assert not app.run().exception
        return app

    return opened


@pytest.mark.parametrize("timed", [True, False])
@pytest.mark.parametrize("model", MODELS)
def test_every_model_has_its_views(open_page, model, timed):
    run = logs.trained(LOG if timed else LOG.drop(columns="time"), model)
    has_neighbors = bool(run.config.neighbor_count)
    charts = 1 + has_neighbors + (timed and model.startswith(("tscia", "intent-vote")))
    assert len(open_page("explorer").get("plotly_chart")) == charts
    assert len(open_page("ablations").get("plotly_chart")) == 1 + has_neighbors
    for query in ({"k-run": "0"}, {"source": "Type your own", "clicks": "unknown"}):
        assert len(open_page("explorer", **query).get("plotly_chart")) == 1


def test_a_step_past_the_end_opens_the_session_anyway(open_page):
    logs.trained(LOG, "sknn")
    step = open_page("explorer", step="999").number_input(key="step")
    assert 1 <= step.value <= step.max


def test_empty_states_say_what_to_do(open_page):
    for page in ("explorer", "ablations"):
        assert "sessrec train" in open_page(page).info[0].value
    logs.trained(LOG[LOG["split"] == "train"], "sknn")
    assert "Type your own" in open_page("explorer").info[0].value
    assert "no test session" in open_page("ablations").error[0].value
