"""The manual agrees with the product."""

import re
import shlex
from pathlib import Path

import pytest
import typer

from benchmarks.record import with_tables
from sessrec.cli import cli
from sessrec.experiments.results import recorded
from sessrec.models.registry import MODELS

DOCS = Path(__file__).parents[1] / "docs"
PAGES = [*DOCS.parent.glob("*.md"), *DOCS.glob("*.md")]


def test_every_documented_command_parses():
    group, text = typer.main.get_command(cli), "".join(page.read_text("utf-8") for page in PAGES)
    lines = re.findall(
        r"(?m)^sessrec [a-z-].*",
        "".join(re.findall(r"```sh.*?```", text.replace("\\\n", ""), re.S)),
    )
    assert len(lines) > 15
    for line in lines:
        _, verb, *rest = shlex.split(line, comments=True)
        verb, rest = ("app", [verb, *rest]) if verb.startswith("-") else (verb, rest)
        group.commands[verb].make_context(verb, rest)


@pytest.mark.parametrize("page", sorted(PAGES), ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8").lower())
            assert anchor in [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings]


def test_the_python_example_runs():
    (example,) = re.findall(r"```python\n(.*?)```", (DOCS / "usage.md").read_text("utf-8"), re.S)
    exec(example, names := {})
    assert names["answer"].neighbors["session"].isin(["a", "b"]).tolist() == [True]


def test_every_model_and_setting_is_documented():
    page = (DOCS / "models.md").read_text("utf-8")
    settings = {key for kind in MODELS.values() for key in kind.CONFIG.model_fields} - {"recipe"}
    assert [name for name in [*MODELS, *settings] if f"`{name}`" not in page] == []


def test_the_results_page_has_the_recorded_figures():
    page = (DOCS / "results.md").read_text("utf-8")
    assert page.count("<!-- ") == 7 and with_tables(page, recorded()) == page
    for dataset in recorded().datasets:
        assert set(recorded().models(dataset)["model"]) <= set(MODELS)
