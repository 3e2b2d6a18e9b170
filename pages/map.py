"""Item map: the items' vectors in two dimensions, with a session's path and intent."""

import streamlit as st

from sessrec.experiments.item_map import STEPS_ON_A_MAP, clicks_on_map
from sessrec.ui import layout
from sessrec.ui.charts import predictions as charts
from sessrec.ui.components import pickers, widgets
from sessrec.ui.explorer import session_picker, timeline, walkthroughs
from sessrec.ui.explorer.session_lookup import ViewedSession
from sessrec.workspace.runs import Run

INTENT_SHOWN = 10


@st.fragment
@layout.section()
def draw(run: Run, session: ViewedSession) -> None:
    """Show the timeline, and the `session`'s path among the item vectors of `run`."""
    step, vocabulary = timeline.show_timeline(run, session).number, run.dataset.items
    clicks, near = vocabulary.numbers(session.items), clicks_on_map(step)
    intents = walkthroughs.walkthrough(run, session, {}, 0.0).intents[:, :INTENT_SHOWN]
    items = walkthroughs.item_layout(run, clicks[near], intents[near])
    st.subheader("Where does the session go?", anchor=False)
    is_all = len(items) == vocabulary.known
    shown = "All items" if is_all else f"The {len(items)} items nearest to this session"
    rings = f" Rings mark the {INTENT_SHOWN} best intent items." if intents.size else ""
    paged = (
        f" Every {STEPS_ON_A_MAP} clicks get a new map." if session.steps > STEPS_ON_A_MAP else ""
    )
    st.caption(
        f"{shown}, laid out by t-SNE: close items have similar vectors, and long distances mean "
        f"little.{rings}{paged} Drag to zoom, and point at an item for its name."
    )
    widgets.chart(charts.item_map(items, clicks[:step], intents[step - 1]), "item-map")
    widgets.download("item-map", items.copy)


with layout.page("Item map") as found:
    layout.require_runs(found)
    with st.sidebar:
        run = pickers.pick_run(found.runs)
        session = session_picker.pick_session(run)
    if session is None:
        st.info(session_picker.NO_SESSION)
    else:
        draw(run, session)
