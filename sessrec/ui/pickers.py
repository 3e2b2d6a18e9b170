"""Widgets that choose a run, its settings and items."""

from collections.abc import Callable, Collection, Iterable
from typing import Any

import pandas as pd
import streamlit as st

from sessrec.data.dataset import Dataset
from sessrec.errors import SessrecError
from sessrec.experiments.ablations import VALUES, value_order
from sessrec.experiments.demo import DEMO_RUNS
from sessrec.modeling.config import MOST_NEIGHBORS
from sessrec.ui import access, linked, markup, resets, state, terms, text, url, widgets
from sessrec.ui.what_if import UNCHANGED, WhatIf
from sessrec.workspace.folders import RUNS
from sessrec.workspace.run_info import read_run_info
from sessrec.workspace.runs import Run

_NO_RIVAL = "(none)"
_ITEMS_OFFERED = 6
_MOST_DAYS = 36_500.0
_MOST_SHARED_MEMORY = 2_000_000  # Clicks of a log that a read-only visitor may have encoded whole.


def demo_first(runs: pd.DataFrame) -> pd.DataFrame:
    places = {name: place for place, name in enumerate(DEMO_RUNS)}
    return runs.sort_values("name", key=lambda names: names.map(places), kind="stable")


def report_missing(wanted: Iterable[str], offered: Collection[str]) -> None:
    """Say why each of a link's runs is not among those offered."""
    for name in (name for name in wanted if name and name not in offered):
        reason = "It is not among the runs here."
        try:
            if name in RUNS.names():
                read_run_info(name)
        except SessrecError as error:
            reason = str(error)
        st.warning(text.markdown(f"The link's run {text.shorten(name, 100)} is left out. {reason}"))


def pick_run(runs: pd.DataFrame, **options: Any) -> Run:
    names, before = demo_first(runs)["name"].tolist(), url.read("run")
    report_missing([before], names)
    name = linked.choice(
        "Run",
        names,
        "run",
        help=terms.RUN,
        on_change=lambda: resets.leave_run(before, url.read("run")),
        **options,
    )
    url.write(run=name)  # Even the default, which may be another by the time a link is opened.
    try:
        return state.open_run(name)
    except SessrecError as error:
        raise SessrecError(f"{error} Meanwhile, you can pick another run.") from error


def pick_rival(runs: pd.DataFrame, run: Run) -> Run | None:
    kin = runs[(runs["data_hash"] == run.info.data_hash[:12]) & (runs["name"] != run.name)]
    names = [_NO_RIVAL, *demo_first(kin)["name"]]
    report_missing([url.read("rival")], [_NO_RIVAL, *runs["name"]])
    name = linked.choice(
        "Second run",
        names,
        "rival",
        help=terms.RIVAL,
        on_change=lambda: resets.leave_session_found_by(resets.DISAGREE),
    )
    try:
        return None if name == _NO_RIVAL else state.open_run(name)
    except SessrecError as error:
        st.error(text.markdown(str(error)))
        return None


def setting_key(run: str, setting: str) -> str:
    return f"{setting}-{run}"


def pick_what_if(run: Run) -> WhatIf:
    """The edits that hold from step to step."""
    config = run.config
    if not config.neighbor_count:
        st.caption("This run has no neighbors to change. The What if tab edits its clicks.")
        return UNCHANGED
    chosen: dict[str, Any] = {}
    for setting in (setting for setting in terms.SETTINGS if setting in config.SCORING):
        own, key = getattr(config, setting), setting_key(run.name, setting)
        label, meaning = terms.SETTINGS[setting]
        shared: dict[str, Any] = {
            "help": meaning,
            "on_change": lambda: resets.leave_session_found_by(resets.FLIPS),
        }
        if setting == "memory":
            sizes = sorted({own, *_memory_sizes(run)}, key=value_order)
            chosen[setting] = linked.choice(label, sizes, key, own, st.select_slider, **shared)
        else:
            rules = type(config).model_fields[setting].metadata
            least = max(getattr(rule, "ge", 0) for rule in rules)
            most = min(max(200, 2 * own), MOST_NEIGHBORS)
            chosen[setting] = linked.amount(label, key, own, least, most, st.slider, **shared)
    settings = {key: value for key, value in chosen.items() if value != getattr(config, key)}
    if not run.dataset.timed:
        return WhatIf(settings)
    days = linked.amount(
        "Move the time by days",
        "days",
        0.0,
        -_MOST_DAYS,
        _MOST_DAYS,
        step=1.0,
        format="%g",
        help=terms.AS_OF,
    )
    return WhatIf(
        settings,
        days,
        linked.toggle("All neighbors the same age", "equal_ages", help=terms.EQUAL_AGES),
    )


def _memory_sizes(run: Run) -> list[int | str]:
    is_allowed = access.can_write() or len(run.dataset.sessions.items) <= _MOST_SHARED_MEMORY
    return [size for size in VALUES["memory"] if size != "all" or is_allowed]


def reset_what_if(run: str) -> None:
    settings = [setting_key(run, setting) for setting in terms.SETTINGS]
    url.write(**dict.fromkeys(["edit", "without", "neighbor", "days", "equal_ages", *settings], ""))


def pick_item(
    dataset: Dataset, label: str, key: str, on_pick: Callable[[str], None], across: int
) -> None:
    """The search runs on the server, so that no catalog is too large for it."""
    words = st.text_input(
        label,
        key=key,
        type="search",
        live=True,
        placeholder="Name, id or category",
        max_chars=linked.MOST_CHARACTERS,
    )
    if words:
        found = pd.DataFrame(dataset.items.describe(dataset.items.search(words, _ITEMS_OFFERED)))
        if found.empty:
            st.caption(f"No trained item matches {text.markdown(words)}. Try fewer words.")
        widgets.surface(markup.cards(found, across), f"{key}-found", add=on_pick)
