"""Live demo: a storefront whose recommendations follow each click."""

import streamlit as st

from sessrec.ui import frame, linked, pickers
from sessrec.ui.panels import storefront
from sessrec.workspace.runs import Run


@st.fragment
@frame.part()
def shop(run: Run, hide_seen: bool) -> None:
    shelves, shown = st.columns([1, 2.6], gap="large")
    with shown:
        storefront.recommendations(run, hide_seen)
    with shelves:
        storefront.catalog(run)


with frame.page("Live demo") as found:
    frame.require_runs(found)
    with st.container(horizontal=True, vertical_alignment="center", gap="medium"):
        run = pickers.pick_run(found.runs, width=330, label_visibility="collapsed")
        hide_seen = linked.toggle(
            "Hide items already clicked",
            "hide_seen",
            help="Only here: the explorer and the metrics keep them.",
        )
    shop(run, hide_seen)
    st.caption(
        "In brackets is what each reason adds to the score. "
        + frame.SIMULATED * run.dataset.simulated
    )
