"""Choose a session: find one among the test sessions, or type one."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import streamlit as st

from sessrec.data.arrays import Flags
from sessrec.data.dataset import Dataset
from sessrec.evaluation.ranks import LIST_LENGTH
from sessrec.evaluation.slices import groups_of
from sessrec.ui import frame, pickers, queries, state, terms, url
from sessrec.ui.queries import Walk
from sessrec.ui.what_if import UNCHANGED
from sessrec.workspace.runs import Changes, Run

TEST, TYPED, ANY = "Test session", "Type your own", "Any"
DISAGREE, FLIPS = "The two runs disagree", "The what-if settings flip it"
_FILTERS = {"length": ANY, "holding": "", "outcome": ANY}


def start_over(**more: object) -> None:
    """Forget what belongs to one step of one session."""
    url.write(**{"step": "", "edit": "", "without": "", "neighbor": "", "item": "", **more})
    st.session_state["playing"] = False


def explore(
    run: str, session: str = "", step: int | str = "", widgets: Mapping[str, Any] | None = None
) -> None:
    """Open the explorer, with none of its earlier filters and edits."""
    pickers.reset_what_if(opened := state.open_run(run))
    pickers.forget_other_data(opened)
    start_over()
    st.session_state.update(rival=pickers.NO_RIVAL, source=TEST, view="Prediction", **_FILTERS)
    frame.go_to("Explorer", run=run, session=session, step=str(step), **(widgets or {}))


def pick_walk(
    run: Run, rival: Run | None = None, changes: Changes = UNCHANGED.settings
) -> Walk | None:
    source = st.radio(
        "Session",
        [TEST, TYPED],
        key="source",
        bind="query-params",
        on_change=start_over,
        horizontal=True,
    )
    return _find(run, rival, changes) if source == TEST else _type(run.dataset)


def _find(run: Run, rival: Run | None, changes: Changes) -> Walk | None:
    dataset = run.dataset
    if not dataset.test.example_count:
        return None
    picker = st.container()
    is_filtered = any(
        st.session_state.get(key, st.query_params.get(key, off)) != off
        for key, off in _FILTERS.items()
    )
    with st.expander("Find sessions", is_filtered, icon=":material/filter_alt:"):
        wanted = _filter(run, rival, changes)
        st.text_input(
            "Session id", key="typed_id", on_change=_open_typed, placeholder="Open one by its id"
        )
    count, found = queries.matching_sessions(dataset, wanted)
    session = url.read("session")
    if not session and found:
        session, (step, _) = next(iter(found.items()))
        url.write(session=session, step=url.number("step", step))

    def open_picked() -> None:
        if picked := st.session_state["picked"]:
            start_over(session=picked, step=found[picked][0])

    st.session_state["picked"] = session if session in found else None
    picker.selectbox(
        f"{count:,} sessions" + f", {len(found)} of them listed" * (count > len(found)),
        found,
        format_func=lambda session: found[session][1],
        placeholder=f"Session {session}" if session else "None matches",
        key="picked",
        on_change=open_picked,
    )
    return queries.stored_walk(dataset, session) if session else None


def _open_typed() -> None:
    start_over(session=st.session_state["typed_id"].strip())
    st.session_state["typed_id"] = ""


def _filter(run: Run, rival: Run | None, changes: Changes) -> Flags:
    """Which test examples are wanted."""
    bound: dict[str, Any] = {"bind": "query-params", "on_change": lambda: start_over(session="")}
    lengths = groups_of(state.examples(run), "length", pooled=True)
    length = st.selectbox(
        "Clicks so far", [ANY, *lengths.cat.categories], key="length", help=terms.LENGTH, **bound
    )
    words = st.text_input(
        "With the item", key="holding", placeholder="Name or id", max_chars=200, **bound
    )
    outcomes = [ANY, "Hit", "Miss", *[DISAGREE] * bool(rival), *[FLIPS] * bool(changes)]
    outcome = st.selectbox("Outcome", outcomes, key="outcome", help=terms.OUTCOME, **bound)
    wanted: Flags = np.full(len(lengths), True) if length == ANY else (lengths == length).to_numpy()
    if words:
        wanted = wanted & queries.holding(run.dataset, words)
    if outcome == ANY:
        return wanted

    def hits(name: str, changed: Changes) -> Flags:
        return state.scores(name, changed).ranks <= LIST_LENGTH

    if outcome in ("Hit", "Miss"):
        return np.where(outcome == "Hit", hits(run.name, {}), ~hits(run.name, {})) & wanted
    other = hits(rival.name, {}) if rival and outcome == DISAGREE else hits(run.name, changes)
    return wanted & (hits(run.name, {}) ^ other)


def _type(dataset: Dataset) -> Walk | None:
    def add(item: str) -> None:
        st.session_state["clicks"] = queries.join_ids(
            [*queries.split_ids(st.session_state["clicks"]), item]
        )
        start_over()

    typed = st.text_input(
        "Clicks, oldest first",
        help="Item ids or names, with commas between them.",
        key="clicks",
        bind="query-params",
        on_change=start_over,
    )
    walk = queries.typed_walk(dataset, typed)
    pickers.pick_item(dataset, "Add a click", "typed-search", add, 1)
    return walk if walk.steps else None
