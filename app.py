"""Home: what sessrec is, what is loaded, and where to start."""

import streamlit as st

from sessrec.models.devices import describe_device
from sessrec.ui import frame, state, text
from sessrec.workspace.folders import home

OWN_LOG = """\
sessrec import clicks.csv --name shop
sessrec train shop --name shop-run"""

with frame.page("Home") as found:
    st.title("sessrec", anchor=False)
    st.markdown(
        "Given a visitor's clicks so far, what comes next? sessrec trains session-based "
        "recommenders, such as IntentVote, ICM-SR and TSCIA, and shows how each prediction "
        "came about."
    )

    explore, measure, bring = st.columns(3, border=True)
    with explore:
        st.markdown("**1. Step through a session**")
        st.markdown("See each click's recommendations, intent and neighbors, and split any score.")
        frame.link("Session explorer")
    with measure:
        st.markdown("**2. See where a model wins**")
        st.markdown("Plot accuracy by session length and by the number of neighbors.")
        frame.link("Ablations")
    with bring:
        st.markdown("**3. Bring your own clicks**")
        st.markdown("A file with `session_id`, `item_id` and `time` is enough.")
        st.code(OWN_LOG, language=None, wrap_lines=True)

    st.subheader("What is loaded", anchor=False)
    st.markdown(
        f"Models run on the **{text.markdown(describe_device(state.device()))}**. "
        f"The workspace is {text.markdown(str(home()))}."
    )
    for problem in found.problems:
        st.warning(text.markdown(problem))
    number = st.column_config.NumberColumn
    if len(found.runs):
        st.dataframe(
            found.runs,
            hide_index=True,
            column_config={
                "name": "Run",
                "model": "Model",
                "recipe": "Recipe",
                "dataset": "Dataset",
                "seconds": number("Training time", format="%.0f s"),
                "data_hash": None,
            },
        )
    if len(found.datasets):
        st.dataframe(
            found.datasets,
            hide_index=True,
            column_config={
                "name": "Dataset",
                "clicks": number("Clicks", format="localized"),
                "items": number("Items", format="localized"),
                "train_sessions": number("Training sessions", format="localized"),
                "test_sessions": number("Test sessions", format="localized"),
                "simulated": "Simulated",
            },
        )
        if found.datasets["simulated"].any():
            st.caption(frame.SIMULATED)
