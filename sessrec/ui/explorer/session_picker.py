"""Choose a session: find one among the test sessions, or type one."""

import numpy as np
import streamlit as st

from sessrec.data.arrays import Flags
from sessrec.data.dataset import Dataset
from sessrec.evaluation.ranks import LIST_LENGTH
from sessrec.evaluation.slices import groups_of
from sessrec.ui import layout, terms
from sessrec.ui.components import pickers, url_widgets
from sessrec.ui.explorer import session_lookup, what_if_form
from sessrec.ui.explorer.session_lookup import ViewedSession
from sessrec.ui.explorer.what_if import UNCHANGED
from sessrec.ui.state import evaluations, id_lists, url
from sessrec.ui.state.resets import (
    DISAGREE,
    FLIPS,
    HIT,
    MISS,
    TEST,
    TYPED,
    on_run_change,
    reset_step,
)
from sessrec.workspace.run_info import Changes
from sessrec.workspace.runs import Run

NO_SESSION = "There is no session to show. Loosen the filters in the sidebar, or **type your own**."
ANY = "Any"
_FILTERS = ("length", "holding", "outcome")


def open_explorer(run: str, **view: object) -> None:
    """Open the explorer on `run` with the URL parameters `view`, and no earlier edits."""
    on_run_change(url.read("run"), run)
    what_if_form.reset_what_if(run)
    reset_step(**dict.fromkeys(["session", "rival", "source", "view", *_FILTERS], ""))
    layout.switch_page("Explorer", run=run, **view)


def pick_session(
    run: Run, rival: Run | None = None, changes: Changes = UNCHANGED.settings
) -> ViewedSession | None:
    """Let the user find a test session of `run`, or type one. None if there is none yet.

    With a `rival` run, or with what-if `changes` of settings, sessions can also be found by where
    those change the outcome.
    """
    source = url_widgets.select_one(
        "Session", [TEST, TYPED], "source", widget=st.radio, on_change=reset_step, horizontal=True
    )
    return _pick_test_session(run, rival, changes) if source == TEST else _type_session(run.dataset)


def _pick_test_session(run: Run, rival: Run | None, changes: Changes) -> ViewedSession | None:
    dataset = run.dataset
    if not dataset.test.example_count:
        return None
    picker = st.container()
    is_filtered = any(url.read(key) for key in _FILTERS)
    with st.expander("Find sessions", is_filtered, icon=":material/filter_alt:"):
        wanted = _wanted_examples(run, rival, changes)
        url_widgets.controlled_widget(
            st.text_input,
            "Session id",
            "typed_id",
            "",
            _open_typed,
            max_chars=url_widgets.MOST_CHARACTERS,
            placeholder="Open one by its id",
        )
    count, found = session_lookup.matching_sessions(dataset, wanted)
    session_id = url.read("session")
    if not session_id and found:
        session_id, (step, _) = next(iter(found.items()))
        url.write(session=session_id, step=url.read_int("step", step))

    previews = {preview: listed for listed, (_, preview) in found.items()}

    def open_picked(preview: str | None) -> None:
        if preview in previews:
            reset_step(session=previews[preview], step=found[previews[preview]][0])

    label = f"{count:,} sessions"
    if count > len(found):
        label += f", {len(found)} of them listed"
    url_widgets.controlled_widget(
        picker.selectbox,
        label,
        "picked",
        found[session_id][1] if session_id in found else None,
        open_picked,
        options=list(previews),
        placeholder=f"Session {session_id}" if session_id else "None matches",
    )
    return session_lookup.stored_session(dataset, session_id) if session_id else None


def _open_typed(session_id: str) -> None:
    """It need not pass the filters, so they are turned off."""
    reset_step(session=session_id.strip(), **dict.fromkeys(_FILTERS, ""))


def _wanted_examples(run: Run, rival: Run | None, changes: Changes) -> Flags:
    """Which test examples are wanted."""

    def find_anew() -> None:
        reset_step(session="")

    lengths = groups_of(run.described_examples, "length", pooled=True)
    length = url_widgets.select_one(
        "Clicks so far",
        [ANY, *lengths.cat.categories],
        "length",
        help=terms.LENGTH,
        on_change=find_anew,
    )
    words = url_widgets.text_input(
        "With the item", "holding", placeholder="Name or id", on_change=find_anew
    )
    outcomes = [ANY, HIT, MISS]
    if rival:
        outcomes.append(DISAGREE)
    if changes:
        outcomes.append(FLIPS)
    outcome = url_widgets.select_one(
        "Outcome", outcomes, "outcome", help=terms.OUTCOME, on_change=find_anew
    )
    wanted: Flags = np.full(len(lengths), True) if length == ANY else (lengths == length).to_numpy()
    if words:
        wanted = wanted & session_lookup.examples_with_item(run.dataset, words)
    if outcome == ANY:
        return wanted

    def hits(name: str, changed: Changes) -> Flags:
        return evaluations.evaluate(name, changed).ranks <= LIST_LENGTH

    if outcome in (HIT, MISS):
        return np.where(outcome == HIT, hits(run.name, {}), ~hits(run.name, {})) & wanted
    other = hits(rival.name, {}) if rival and outcome == DISAGREE else hits(run.name, changes)
    return wanted & (hits(run.name, {}) ^ other)


def _type_session(dataset: Dataset) -> ViewedSession | None:
    def add(item: str) -> None:
        reset_step(clicks=id_lists.join_ids([*id_lists.split_ids(url.read("clicks")), item]))

    typed = url_widgets.text_input(
        "Clicks, oldest first",
        "clicks",
        help="Item ids or names, with commas between them.",
        on_change=reset_step,
        max_chars=None,  # `typed_session` has a limit of its own.
    )
    session = session_lookup.typed_session(dataset, typed)
    pickers.pick_item(dataset, "Add a click", "typed-search", add, 1)
    return session if session.steps else None
