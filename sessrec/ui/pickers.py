"""Widgets that choose a run, its settings and items. Their values live in the URL."""

from collections.abc import Callable
from typing import Any

import pandas as pd
import streamlit as st

from sessrec.data.dataset import Dataset
from sessrec.experiments.ablations import VALUES, value_order
from sessrec.experiments.demo import DEMO_RUNS
from sessrec.models.config import MOST_NEIGHBORS
from sessrec.ui import markup, state, terms, text, url, widgets
from sessrec.ui.what_if import WhatIf
from sessrec.workspace.runs import Run

NO_RIVAL = "(none)"
_ITEMS_OFFERED = 6


def demo_first(runs: pd.DataFrame) -> pd.DataFrame:
    places = {name: place for place, name in enumerate(DEMO_RUNS)}
    return runs.sort_values("name", key=lambda names: names.map(places), kind="stable")


def pick_run(runs: pd.DataFrame, label: str = "Run", **options: Any) -> Run:
    names = demo_first(runs)["name"].tolist()
    if (linked := st.query_params.get("run", names[0])) not in names:
        st.warning(f"The link's run, {text.markdown(linked)}, is not here. This is another.")
    name = st.selectbox(
        label,
        names,
        key="run",
        bind="query-params",
        help=terms.RUN,
        on_change=lambda: url.write(without="", neighbor=""),
        **options,
    )
    forget_other_data(run := state.open_run(name))
    return run


def forget_other_data(run: Run) -> None:
    """Sessions and items mean nothing in another dataset."""
    if st.session_state.get("data_hash", run.info.data_hash) != run.info.data_hash:
        url.write(session="", step="", edit="", without="", neighbor="", item="", cart="")
        st.session_state.update(clicks="", holding="")
    st.session_state["data_hash"] = run.info.data_hash


def pick_rival(runs: pd.DataFrame, run: Run) -> Run | None:
    kin = demo_first(
        runs[(runs["data_hash"] == run.info.data_hash[:12]) & (runs["name"] != run.name)]
    )
    options = [NO_RIVAL, *kin["name"]]
    name = st.selectbox("Second run", options, key="rival", bind="query-params", help=terms.RIVAL)
    return None if name == NO_RIVAL else state.open_run(name)


def setting_key(run: str, setting: str) -> str:
    return f"{setting}-{run}"


def pick_what_if(run: Run) -> WhatIf:
    """The edits that hold from step to step."""
    config = run.config
    if not config.neighbor_count:
        st.caption("This run has no neighbors to change. The What if tab edits its clicks.")
        return WhatIf()
    chosen: dict[str, Any] = {}
    for setting in ("k", "intent_items", "memory"):
        if setting not in config.SCORING:
            continue
        own, label, meaning = getattr(config, setting), *terms.SETTINGS[setting]
        bound: dict[str, Any] = {
            "key": setting_key(run.name, setting),
            "help": meaning,
            "bind": "query-params",
        }
        if setting == "memory":
            sizes = sorted({own, *VALUES[setting]}, key=value_order)
            chosen[setting] = st.select_slider(label, sizes, own, **bound)
        else:
            least = next(
                (
                    rule.ge
                    for rule in type(config).model_fields[setting].metadata
                    if hasattr(rule, "ge")
                ),
                0,
            )
            chosen[setting] = st.slider(
                label, least, min(max(200, 2 * own), MOST_NEIGHBORS), own, **bound
            )
    settings = {key: value for key, value in chosen.items() if value != getattr(config, key)}
    if not run.dataset.timed:
        return WhatIf(settings)
    days = st.number_input(
        "Move the time by days",
        -36500.0,
        36500.0,
        0.0,
        1.0,
        "%g",
        key="days",
        bind="query-params",
        help=terms.AS_OF,
    )
    equal = st.toggle(
        "All neighbors the same age", key="equal_ages", bind="query-params", help=terms.EQUAL_AGES
    )
    return WhatIf(settings, days, equal)


def reset_what_if(run: Run) -> None:
    url.write(edit="", without="", neighbor="")
    st.session_state.update(days=0.0, equal_ages=False)
    for setting in set(terms.SETTINGS) & set(run.config.SCORING):
        st.session_state[setting_key(run.name, setting)] = getattr(run.config, setting)


def pick_item(
    dataset: Dataset, label: str, key: str, on_pick: Callable[[str], None], across: int
) -> None:
    """The search runs on the server, so that no catalog is too large for it."""
    words = st.text_input(
        label, key=key, type="search", live=True, placeholder="Name, id or category", max_chars=200
    )
    if words:
        found = pd.DataFrame(dataset.items.describe(dataset.items.search(words, _ITEMS_OFFERED)))
        if found.empty:
            st.caption(f"No trained item matches {text.markdown(words)}. Try fewer words.")
        widgets.surface(markup.cards(found, across), f"{key}-found", add=on_pick)
