"""Widgets that choose runs and items."""

from collections.abc import Callable, Collection, Iterable
from typing import Any

import pandas as pd
import streamlit as st

from sessrec.data.dataset import Dataset
from sessrec.errors import SessrecError
from sessrec.experiments.demo import DEMO_RUNS
from sessrec.models.registry import find_model
from sessrec.ui import terms
from sessrec.ui.components import markup, text, url_widgets, widgets
from sessrec.ui.state import cache, resets, url
from sessrec.workspace.folders import RUNS
from sessrec.workspace.run_info import read_run_info
from sessrec.workspace.runs import Run

_NO_RIVAL = "(none)"
_ITEMS_OFFERED = 6


def demo_first(runs: pd.DataFrame) -> pd.DataFrame:
    """The `runs` with the demo's first, and the others in their order."""
    places = {name: place for place, name in enumerate(DEMO_RUNS)}
    return runs.sort_values("name", key=lambda names: names.map(places), kind="stable")


def report_missing(wanted: Iterable[str], offered: Collection[str]) -> None:
    """Say why each run that a link `wanted` is not among those `offered`."""
    for name in wanted:
        if not name or name in offered:
            continue
        reason = "It is not among the runs here."
        try:
            if name in RUNS.names():
                read_run_info(name)
        except SessrecError as error:
            reason = str(error)
        st.warning(
            text.escape_markdown(f"The link's run {text.shorten(name, 100)} is left out. {reason}")
        )


def pick_run(runs: pd.DataFrame, **options: Any) -> Run:
    """Let the user choose one of the `runs`, and open it. `options` go to the select box."""
    names, before = demo_first(runs)["name"].tolist(), url.read("run")
    report_missing([before], names)
    # A run whose plug-in is absent stays in the list, to say so, but no page opens on it.
    models = dict(zip(runs["name"], runs["model"], strict=True))
    default = next((name for name in names if find_model(models[name])), None)
    name = url_widgets.select_one(
        "Run",
        names,
        "run",
        default,
        help=terms.RUN,
        on_change=lambda: resets.on_run_change(before, url.read("run")),
        **options,
    )
    url.write(run=name)  # Even the default, which may be another by the time a link is opened.
    try:
        return cache.open_run(name)
    except SessrecError as error:
        raise SessrecError(f"{error} Meanwhile, you can pick another run.") from error


def pick_rival(runs: pd.DataFrame, run: Run) -> Run | None:
    """Let the user choose a second of the `runs`, on the same data as `run`, or none."""
    same_data = runs[(runs["data_hash"] == run.info.data_hash[:12]) & (runs["name"] != run.name)]
    names = [_NO_RIVAL, *demo_first(same_data)["name"]]
    report_missing([url.read("rival")], [_NO_RIVAL, *runs["name"]])
    name = url_widgets.select_one(
        "Second run",
        names,
        "rival",
        help=terms.RIVAL,
        on_change=lambda: resets.drop_session_found_by(resets.DISAGREE),
    )
    try:
        return None if name == _NO_RIVAL else cache.open_run(name)
    except SessrecError as error:
        st.error(text.escape_markdown(str(error)))
        return None


def pick_item(
    dataset: Dataset, label: str, key: str, on_pick: Callable[[str], None], per_row: int
) -> None:
    """A search box for items. It searches on the server, so no catalog is too large.

    Args:
        dataset: Whose trained items are searched.
        label: The box's label.
        key: Its key in Streamlit's session state.
        on_pick: Gets the id of the match that the user clicks.
        per_row: How many matches stand side by side.
    """
    words = st.text_input(
        label,
        key=key,
        type="search",
        live=True,
        placeholder="Name, id or category",
        max_chars=url_widgets.MOST_CHARACTERS,
    )
    if words:
        found = pd.DataFrame(dataset.items.describe(dataset.items.search(words, _ITEMS_OFFERED)))
        if found.empty:
            st.caption(f"No trained item matches {text.escape_markdown(words)}. Try fewer words.")
        widgets.clickable_html(markup.cards(found, per_row), f"{key}-found", add=on_pick)
