"""Data: import a click log, and see what became of it."""

import streamlit as st

from sessrec.data.account import describe
from sessrec.ui import layout
from sessrec.ui.components import text, url_widgets, widgets
from sessrec.ui.data import import_form
from sessrec.ui.data.overview import dataset_overview
from sessrec.ui.server import access
from sessrec.ui.state import url

with layout.page("Data") as found:
    st.subheader("Bring your own clicks", anchor=False)
    with st.container(), layout.section():
        if not access.can_write():
            st.info(access.READ_ONLY)
        elif imported := import_form.form():
            url.write(data=imported)
            st.session_state["imported"] = imported
            st.rerun()
    if found.datasets.empty:
        st.stop()

    st.divider()
    if imported := st.session_state.pop("imported", None):
        st.success(f"Imported {text.escape_markdown(imported)}.")
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = url_widgets.select_one("Dataset", found.datasets["name"].tolist(), "data", width=320)
        if access.can_write() and st.button("Train a model on it", type="primary"):
            layout.switch_page("Train")
    summary, figures = dataset_overview(name)
    st.subheader(f"{summary['clicks']:,} clicks on {summary['items']:,} items", anchor=False)
    if summary["simulated"]:
        st.caption(layout.SIMULATED)
    layout.show_warnings(summary["notices"])
    for column, (key, figure) in zip(
        st.columns(len(figures), gap="medium"), figures.items(), strict=True
    ):
        with column:
            widgets.chart(figure, key)
    st.markdown("\n".join(f"- {text.escape_markdown(line)}" for line in describe(summary)))
