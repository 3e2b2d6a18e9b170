"""The timeline, by which the user moves through a session."""

from dataclasses import replace

import streamlit as st

from sessrec.ui.components import markup, url_widgets, widgets
from sessrec.ui.explorer.session_lookup import ViewedSession
from sessrec.ui.explorer.step import Step
from sessrec.ui.explorer.what_if import WhatIf
from sessrec.ui.state import id_lists, resets, url
from sessrec.workspace.runs import Run


def go_to_step(step: int | str) -> None:
    """Move to this `step`, and drop the edits that belonged to the last one."""
    resets.reset_step(step=step)


def _edited(step: Step, what_if: WhatIf) -> Step:
    """With the edits that last, and those that the URL has for this step alone."""
    clicks, without = url_widgets.read_clicks("edit"), id_lists.split_ids(url.read("without"))
    step = replace(step, what_if=replace(what_if, clicks=[] if clicks == step.seen else clicks))
    if not without:
        return step
    present = set(step.answer.neighbors["session"])  # Other edits may have taken some away.
    without = [name for name in without if name in present]
    return replace(step, what_if=replace(step.what_if, without=without))


def show_timeline(run: Run, session: ViewedSession, what_if: WhatIf | None = None) -> Step:
    """Show how `run` ranked each click of the `session`, and return the current step.

    A page that gives no `what_if` ignores the edits in the URL too.
    """

    def step_in_url(default: int) -> int:
        return min(max(url.read_int("step", default), 1), session.steps)

    number = step_in_url(1 if session.times else session.steps)
    playing = st.session_state.get("playing", False) and number < session.steps
    st.session_state["playing"] = playing

    def move(by: str) -> None:
        # From the latest step, which a quick second click may already have moved on.
        go_to_step(step_in_url(number) + int(by))
        st.session_state["playing"] = playing and by == "1"

    def play(_: str) -> None:
        go_to_step(1 if number == session.steps else number)
        st.session_state["playing"] = not playing

    step = Step(run, session, number)
    if what_if is not None:
        step = _edited(step, what_if)
    predicted = [
        position for position in markup.timeline_positions(len(session.items), number) if position
    ]
    ranks = dict(zip(predicted, step.ranks(predicted).tolist(), strict=True))
    names = [step.names[item] for item in session.items]
    shown = markup.timeline(names, ranks, number, session.steps, playing)
    widgets.clickable_html(shown, "timeline", move=move, play=play, go=go_to_step)
    return step
