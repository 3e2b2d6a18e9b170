"""Item map: the items' vectors in two dimensions, with a session's path and intent."""

import streamlit as st

from sessrec.experiments.item_map import STEPS_ON_A_MAP, clicks_on_map
from sessrec.ui import finder, frame, pickers, state, widgets
from sessrec.ui.charts import predictions as charts
from sessrec.ui.panels import stepping
from sessrec.ui.queries import Walk
from sessrec.workspace.runs import Run

INTENT_SHOWN = 10


@st.fragment
@frame.part()
def draw(run: Run, walk: Walk) -> None:
    step, vocabulary = stepping.timeline(run, walk).number, run.dataset.items
    clicks, near = vocabulary.numbers(walk.items), clicks_on_map(step)
    intents = state.walkthrough(run, walk, {}, 0.0).intents[:, :INTENT_SHOWN]
    items = state.laid_out(run, clicks[near], intents[near])
    st.subheader("Where does the session go?", anchor=False)
    is_all = len(items) == vocabulary.known
    shown = "All items" if is_all else f"The {len(items)} items nearest to this session"
    rings = f" Rings mark the {INTENT_SHOWN} best intent items." * bool(intents.size)
    paged = f" Every {STEPS_ON_A_MAP} clicks get a new map." * (walk.steps > STEPS_ON_A_MAP)
    st.caption(
        f"{shown}, laid out by t-SNE: close items have similar vectors, and long distances mean "
        f"little.{rings}{paged} Drag to zoom, and point at an item for its name."
    )
    widgets.chart(charts.item_map(items, clicks[:step], intents[step - 1]), "item-map")
    widgets.download("item-map", items.copy)


with frame.page("Item map") as found:
    frame.require_runs(found)
    with st.sidebar:
        run = pickers.pick_run(found.runs)
        walk = finder.pick_walk(run)
    if walk is None:
        st.info(finder.NO_SESSION)
    else:
        draw(run, walk)
