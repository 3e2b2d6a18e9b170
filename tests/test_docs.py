"""The manual agrees with the product."""

import re
from pathlib import Path

from benchmarks.record import with_tables
from sessrec.experiments.results import recorded
from sessrec.models.registry import MODELS

DOCS = Path(__file__).parents[1] / "docs"


def test_the_python_example_runs():
    (example,) = re.findall(r"```python\n(.*?)```", (DOCS / "usage.md").read_text("utf-8"), re.S)
    exec(example, names := {})
    assert names["answer"].neighbors["session"].isin(["a", "b"]).tolist() == [True]


def test_every_model_and_setting_is_documented():
    page = (DOCS / "models.md").read_text("utf-8")
    settings = {key for kind in MODELS.values() for key in kind.config.model_fields} - {"recipe"}
    assert [name for name in [*MODELS, *settings] if f"`{name}`" not in page] == []


def test_the_results_page_has_the_recorded_figures():
    page = (DOCS / "results.md").read_text("utf-8")
    assert page.count("<!-- ") == 7 and with_tables(page, recorded()) == page
    for dataset in recorded().datasets:
        assert set(recorded().models(dataset)["model"]) <= set(MODELS)
