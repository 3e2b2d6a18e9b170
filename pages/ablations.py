"""Ablations: test metrics by session length and by the number of neighbors."""

import pandas as pd
import streamlit as st

from sessrec.evaluation.metrics import METRICS
from sessrec.experiments import ablations
from sessrec.ui import figures, frame, panels, pickers, state, terms, text


def numbers(curves: dict[str, pd.DataFrame]) -> None:
    with st.expander("The numbers"):
        table = pd.concat(curves, names=["run"]).reset_index("run")
        st.dataframe(table, hide_index=True)


with frame.page("Ablations") as found:
    frame.require_runs(found)
    with st.sidebar:
        offered, names = pickers.pick_comparable_runs(found.runs)
        metric = st.selectbox(
            "Metric",
            METRICS,
            index=METRICS.index("mrr@20"),
            format_func=figures.metric_title,
            key="metric",
            bind="query-params",
            help=terms.METRIC,
        )
        runs = [state.open_run(name) for name in names]
        for run in runs:
            st.caption(text.markdown(run.describe()))
        if any(run.dataset.simulated for run in runs):
            st.caption(frame.SIMULATED)
    if not runs:
        st.info("Choose a run in the sidebar.")
        st.stop()

    styles = figures.run_styles(offered)
    st.subheader("Does a longer session help?", anchor=False)
    st.caption("Every prefix of every test session, grouped by its number of clicks.")
    lengths = {run.name: state.measured(run, ablations.by_length) for run in runs}
    panels.chart(figures.by_length(lengths, styles, metric), "by-length")
    numbers(lengths)

    st.subheader("How many neighbors help?", anchor=False)
    with_neighbors = [run for run in runs if run.config.neighbor_count]
    if not with_neighbors:
        st.info("None of these runs uses neighbors. Choose or train one that does, such as icm-sr.")
        st.stop()
    st.caption(
        "Each trained model is scored again with another k, without retraining. The large mark is "
        "the k that it was trained with. At 0 its neighbors are taken away."
    )
    ks = {run.name: state.measured(run, ablations.by_k) for run in with_neighbors}
    panels.chart(figures.by_k(ks, styles, metric), "by-k")
    numbers(ks)
