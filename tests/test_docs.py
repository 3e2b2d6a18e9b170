"""The manual agrees with the product."""

import re
from pathlib import Path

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
