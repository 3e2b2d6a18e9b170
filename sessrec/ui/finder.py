"""Choose a session: find one among the test sessions, or type one."""

import numpy as np
import streamlit as st

from sessrec.data.arrays import Flags
from sessrec.data.dataset import Dataset
from sessrec.evaluation.ranks import LIST_LENGTH
from sessrec.evaluation.slices import groups_of
from sessrec.ui import frame, linked, pickers, queries, scored, terms, url
from sessrec.ui.queries import Walk
from sessrec.ui.resets import DISAGREE, FLIPS, HIT, MISS, TEST, TYPED, leave_run, start_over
from sessrec.ui.what_if import UNCHANGED
from sessrec.workspace.run_info import Changes
from sessrec.workspace.runs import Run

NO_SESSION = "There is no session to show. Loosen the filters in the sidebar, or **type your own**."
ANY = "Any"
_FILTERS = ("length", "holding", "outcome")


def explore(run: str, **view: object) -> None:
    """Open the explorer, with none of its earlier filters and edits."""
    leave_run(url.read("run"), run)
    pickers.reset_what_if(run)
    start_over(**dict.fromkeys(["session", "rival", "source", "view", *_FILTERS], ""))
    frame.go_to("Explorer", run=run, **view)


def pick_walk(
    run: Run, rival: Run | None = None, changes: Changes = UNCHANGED.settings
) -> Walk | None:
    source = linked.choice(
        "Session", [TEST, TYPED], "source", widget=st.radio, on_change=start_over, horizontal=True
    )
    return _find(run, rival, changes) if source == TEST else _type(run.dataset)


def _find(run: Run, rival: Run | None, changes: Changes) -> Walk | None:
    dataset = run.dataset
    if not dataset.test.example_count:
        return None
    picker = st.container()
    is_filtered = any(url.read(key) for key in _FILTERS)
    with st.expander("Find sessions", is_filtered, icon=":material/filter_alt:"):
        wanted = _filter(run, rival, changes)
        linked.control(
            st.text_input,
            "Session id",
            "typed_id",
            "",
            _open_typed,
            max_chars=linked.MOST_CHARACTERS,
            placeholder="Open one by its id",
        )
    count, found = queries.matching_sessions(dataset, wanted)
    session = url.read("session")
    if not session and found:
        session, (step, _) = next(iter(found.items()))
        url.write(session=session, step=url.number("step", step))

    previews = {preview: listed for listed, (_, preview) in found.items()}

    def open_picked(preview: str | None) -> None:
        if preview in previews:
            start_over(session=previews[preview], step=found[previews[preview]][0])

    linked.control(
        picker.selectbox,
        f"{count:,} sessions" + f", {len(found)} of them listed" * (count > len(found)),
        "picked",
        found[session][1] if session in found else None,
        open_picked,
        options=list(previews),
        placeholder=f"Session {session}" if session else "None matches",
    )
    return queries.stored_walk(dataset, session) if session else None


def _open_typed(session: str) -> None:
    """It need not pass the filters, so they are turned off."""
    start_over(session=session.strip(), **dict.fromkeys(_FILTERS, ""))


def _filter(run: Run, rival: Run | None, changes: Changes) -> Flags:
    """Which test examples are wanted."""

    def find_anew() -> None:
        start_over(session="")

    lengths = groups_of(run.described_examples, "length", pooled=True)
    length = linked.choice(
        "Clicks so far",
        [ANY, *lengths.cat.categories],
        "length",
        help=terms.LENGTH,
        on_change=find_anew,
    )
    words = linked.text("With the item", "holding", placeholder="Name or id", on_change=find_anew)
    outcomes = [ANY, HIT, MISS, *[DISAGREE] * bool(rival), *[FLIPS] * bool(changes)]
    outcome = linked.choice("Outcome", outcomes, "outcome", help=terms.OUTCOME, on_change=find_anew)
    wanted: Flags = np.full(len(lengths), True) if length == ANY else (lengths == length).to_numpy()
    if words:
        wanted = wanted & queries.holding(run.dataset, words)
    if outcome == ANY:
        return wanted

    def hits(name: str, changed: Changes) -> Flags:
        return scored.scores(name, changed).ranks <= LIST_LENGTH

    if outcome in (HIT, MISS):
        return np.where(outcome == HIT, hits(run.name, {}), ~hits(run.name, {})) & wanted
    other = hits(rival.name, {}) if rival and outcome == DISAGREE else hits(run.name, changes)
    return wanted & (hits(run.name, {}) ^ other)


def _type(dataset: Dataset) -> Walk | None:
    def add(item: str) -> None:
        start_over(clicks=queries.join_ids([*queries.split_ids(url.read("clicks")), item]))

    typed = linked.text(
        "Clicks, oldest first",
        "clicks",
        help="Item ids or names, with commas between them.",
        on_change=start_over,
        max_chars=None,  # `typed_walk` has a limit of its own.
    )
    walk = queries.typed_walk(dataset, typed)
    pickers.pick_item(dataset, "Add a click", "typed-search", add, 1)
    return walk if walk.steps else None
