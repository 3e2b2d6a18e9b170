"""Session explorer: step through a session and see each prediction's evidence."""

from dataclasses import replace

import streamlit as st

from sessrec.ui import layout
from sessrec.ui.components import markup, pickers, text, url_widgets, widgets
from sessrec.ui.explorer import (
    neighbors,
    prediction,
    session_picker,
    timeline,
    what_if_form,
    whole_session,
)
from sessrec.ui.explorer.session_lookup import ViewedSession
from sessrec.ui.explorer.what_if import WhatIf
from sessrec.ui.state import url
from sessrec.workspace.runs import Run

VIEWS = ["Prediction", "Neighbors", "Score", "Whole session", "What if", "Two runs"]


def open_neighbor(number: object) -> None:
    """Show the neighbor of this `number` in the Neighbors tab."""
    url.write(neighbor=number, view="Neighbors")


def reset(run: Run) -> None:
    """Undo all edits to the `run`, which the sidebar must then show too."""
    what_if_form.reset_what_if(run.name)
    st.session_state["sidebar_changed"] = True


@st.fragment
@layout.section()
def explore(run: Run, rival: Run | None, session: ViewedSession, what_if: WhatIf) -> None:
    """Show `run` on the `session` under the `what_if` edits, with any `rival` run beside it.

    A click in here reruns this function, and not the sidebar.
    """
    if st.session_state.pop("sidebar_changed", False):
        st.rerun()
    step = timeline.show_timeline(run, session, what_if)
    head = markup.what_if_note(step.what_if.describe()) + prediction.verdict(step)
    widgets.clickable_html(head, "verdict", reset=lambda _: reset(run))
    view = url_widgets.tabs("View", VIEWS, "view")
    if view == "Prediction":
        prediction.prediction_tab(step, open_neighbor)
    elif view == "Neighbors":
        neighbors.neighbors_tab(step, open_neighbor)
    elif view == "Score":
        prediction.score_tab(step)
    elif view == "Whole session":
        whole_session.whole_session_tab(step, rival)
    elif view == "What if":
        prediction.what_if_tab(step)
    elif rival:
        if step.original:
            st.caption("The second run gets your edits of the clicks and the time, and no others.")
        same_query = WhatIf(days_later=what_if.days_later, clicks=step.what_if.clicks)
        prediction.side_by_side(
            {run.name: step, rival.name: replace(step, run=rival, what_if=same_query)}
        )
    else:
        st.info("Choose a **second run** in the sidebar. It must be trained on the same data.")


with layout.page("Explorer") as found:
    layout.require_runs(found)
    with st.sidebar:
        run = pickers.pick_run(found.runs)
        st.caption(
            text.escape_markdown(run.info.describe({}))
            + ". "
            + (layout.SIMULATED if run.dataset.simulated else "")
        )
        rival = pickers.pick_rival(found.runs, run)
        sessions = st.container()
        with st.expander("What if", True, icon=":material/tune:"):
            what_if = what_if_form.pick_what_if(run)
        with sessions:
            session = session_picker.pick_session(run, rival, what_if.settings)
    if session is None:
        st.info(session_picker.NO_SESSION)
    else:
        explore(run, rival, session, what_if)
