"""Item map: the items' vectors in two dimensions, with a session's path and intent."""

import numpy as np
import streamlit as st

from sessrec.ui import finder, frame, pickers, state, widgets
from sessrec.ui.charts import predictions as charts
from sessrec.ui.panels import stepping
from sessrec.ui.queries import Walk
from sessrec.workspace.runs import Run

INTENT_SHOWN = 10


@st.fragment
@frame.part()
def draw(run: Run, walk: Walk) -> None:
    step, known = stepping.timeline(run, walk).number, run.dataset.items.known
    clicks = run.dataset.items.numbers(walk.items)
    intents = state.walkthrough(run, walk, {}).intents[:, :INTENT_SHOWN]
    items = state.laid_out(run, np.union1d(clicks[clicks < known], intents[intents >= 0]))
    st.subheader("Where does the session go?", anchor=False)
    shown = (
        "All items" if len(items) == known else f"The {len(items)} items nearest to this session"
    )
    rings = f" Rings mark the {INTENT_SHOWN} best intent items." * bool(intents.size)
    st.caption(
        f"{shown}, laid out by t-SNE: close items have similar vectors, and long distances mean "
        f"little.{rings} Drag to zoom, and point at an item for its name."
    )
    intent = intents[step - 1]
    widgets.chart(charts.item_map(items, clicks[:step], intent[intent >= 0]), "item-map")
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
