"""Live demo: a storefront whose recommendations follow each click."""

import streamlit as st

from sessrec.ui import layout
from sessrec.ui.components import pickers, url_widgets
from sessrec.ui.live import storefront
from sessrec.workspace.runs import Run


@st.fragment
@layout.section()
def shop(run: Run, hide_seen: bool) -> None:
    """Show the catalog and what `run` recommends. `hide_seen` leaves out clicked items."""
    shelves, shown = st.columns([1, 2.6], gap="large")
    with shown:
        storefront.recommendations(run, hide_seen)
    with shelves:
        storefront.catalog(run)


with layout.page("Live demo") as found:
    layout.require_runs(found)
    with st.container(horizontal=True, vertical_alignment="center", gap="medium"):
        run = pickers.pick_run(found.runs, width=330, label_visibility="collapsed")
        hide_seen = url_widgets.toggle(
            "Hide items already clicked",
            "hide_seen",
            help="Only here: the explorer and the metrics keep them.",
        )
    shop(run, hide_seen)
    st.caption(
        "In brackets is what each reason adds to the score. "
        + (layout.SIMULATED if run.dataset.simulated else "")
    )
