"""Session explorer: step through a session and see each prediction's evidence."""

from dataclasses import replace

import streamlit as st

from sessrec.ui import finder, frame, linked, markup, pickers, text, url, widgets
from sessrec.ui.panels import neighbors, prediction, session, stepping
from sessrec.ui.queries import Walk
from sessrec.ui.what_if import WhatIf
from sessrec.workspace.runs import Run

VIEWS = ["Prediction", "Neighbors", "Score", "Whole session", "What if", "Two runs"]


def open_neighbor(number: object) -> None:
    url.write(neighbor=number, view="Neighbors")


def reset(run: Run) -> None:
    pickers.reset_what_if(run.name)
    st.session_state["sidebar_changed"] = True


@st.fragment
@frame.part()
def explore(run: Run, rival: Run | None, walk: Walk, what_if: WhatIf) -> None:
    if st.session_state.pop("sidebar_changed", False):
        st.rerun()
    step = stepping.timeline(run, walk, what_if)
    head = markup.edits(step.what_if.describe()) + prediction.verdict(step)
    widgets.surface(head, "verdict", reset=lambda _: reset(run))
    view = linked.tabs("View", VIEWS, "view")
    if view == "Prediction":
        prediction.overview(step, open_neighbor)
    elif view == "Neighbors":
        neighbors.details(step, open_neighbor)
    elif view == "Score":
        prediction.score_parts(step)
    elif view == "Whole session":
        session.whole_session(step, rival)
    elif view == "What if":
        prediction.what_if(step)
    elif rival:
        if step.original:
            st.caption("The second run gets your edits of the clicks and the time, and no others.")
        same_query = WhatIf(days_later=what_if.days_later, clicks=step.what_if.clicks)
        prediction.parallel_map(
            {run.name: step, rival.name: replace(step, run=rival, what_if=same_query)}
        )
    else:
        st.info("Choose a **second run** in the sidebar. It must be trained on the same data.")


with frame.page("Explorer") as found:
    frame.require_runs(found)
    with st.sidebar:
        run = pickers.pick_run(found.runs)
        st.caption(
            text.markdown(run.info.describe({})) + ". " + frame.SIMULATED * run.dataset.simulated
        )
        rival = pickers.pick_rival(found.runs, run)
        sessions = st.container()
        with st.expander("What if", True, icon=":material/tune:"):
            what_if = pickers.pick_what_if(run)
        with sessions:
            walk = finder.pick_walk(run, rival, what_if.settings)
    if walk is None:
        st.info(finder.NO_SESSION)
    else:
        explore(run, rival, walk, what_if)
