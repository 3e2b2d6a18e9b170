"""Data: import a click log, and see what became of it."""

import streamlit as st

from sessrec.data.account import describe
from sessrec.ui import access, frame, linked, state, text, url, widgets
from sessrec.ui.panels import importing

with frame.page("Data") as found:
    st.subheader("Bring your own clicks", anchor=False)
    with st.container(), frame.part():
        if not access.can_write():
            st.info(access.READ_ONLY)
        elif imported := importing.form():
            url.write(data=imported)
            st.session_state["imported"] = imported
            st.rerun()
    if found.datasets.empty:
        st.stop()

    st.divider()
    if imported := st.session_state.pop("imported", None):
        st.success(f"Imported {text.markdown(imported)}.")
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = linked.choice("Dataset", found.datasets["name"].tolist(), "data", width=320)
        if access.can_write() and st.button("Train a model on it", type="primary"):
            frame.go_to("Train")
    summary, figures = state.overview(name)
    st.subheader(f"{summary['clicks']:,} clicks on {summary['items']:,} items", anchor=False)
    if summary["simulated"]:
        st.caption(frame.SIMULATED)
    frame.warn(summary["notices"])
    for column, (key, figure) in zip(
        st.columns(len(figures), gap="medium"), figures.items(), strict=True
    ):
        with column:
            widgets.chart(figure, key)
    st.markdown("\n".join(f"- {text.markdown(line)}" for line in describe(summary)))
