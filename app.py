"""Home: what sessrec is, what is loaded, and where to start."""

import streamlit as st

from sessrec.modeling.devices import describe_device
from sessrec.ui import layout
from sessrec.ui.components import text, widgets
from sessrec.ui.state import cache
from sessrec.workspace.folders import home

TOUR = {
    "Explorer": "Step through a session. See each click's intent and neighbors, and ask what if.",
    "Live demo": "Click through a shop, and watch the recommendations follow, with their reasons.",
    "Ablations": "Plot accuracy by session length and by the number of neighbors.",
    "Compare": "See which model wins, by how much, and on which sessions.",
    "Item map": "Follow a session's path among the items, as the model places them.",
    "Data": "Upload your own click log, and see what is in it.",
    "Train": "Train any of the models, and watch it learn.",
}

with layout.page("Home") as found:
    st.title("sessrec", anchor=False)
    st.markdown(
        "Given a visitor's clicks so far, what comes next? sessrec trains session-based "
        "recommenders, such as IntentVote, ICM-SR and TSCIA, and shows how each prediction "
        "came about."
    )

    for row in (list(TOUR)[:4], list(TOUR)[4:]):
        for column, page in zip(st.columns(len(row), border=True), row, strict=True):
            with column:
                layout.link(page, f"**{page}**")
                st.markdown(TOUR[page])

    st.subheader("What is loaded", anchor=False)
    st.markdown(
        f"Models run on the **{text.escape_markdown(describe_device(cache.device()))}**. "
        f"The workspace is {text.escape_markdown(str(home()))}."
    )
    layout.show_warnings(found.problems)
    number = st.column_config.NumberColumn
    if len(found.runs):
        widgets.table(
            found.runs,
            "runs",
            {
                "name": "Run",
                "model": "Model",
                "recipe": "Recipe",
                "dataset": "Dataset",
                "seconds": number("Training time", format="%.0f s"),
                "data_hash": None,
            },
        )
    if len(found.datasets):
        widgets.table(
            found.datasets,
            "datasets",
            {
                "name": "Dataset",
                "clicks": number("Clicks", format="localized"),
                "items": number("Items", format="localized"),
                "train_sessions": number("Training sessions", format="localized"),
                "test_sessions": number("Test sessions", format="localized"),
                "simulated": "Simulated",
            },
        )
        if found.datasets["simulated"].any():
            st.caption(layout.SIMULATED)
