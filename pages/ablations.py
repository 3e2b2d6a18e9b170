"""Ablations: test metrics by session length, and over one setting at a time."""

import pandas as pd
import streamlit as st

from sessrec.evaluation.presenting import readable
from sessrec.experiments.ablations import value_order
from sessrec.ui import frame, linked, sources, terms, widgets
from sessrec.ui.charts import results as charts
from sessrec.ui.panels.curves import RUNS_KEY, offer_sweep, open_sessions, watch_sweeps
from sessrec.ui.sources import Stored

AXES = {"Session length": "length", **{label: key for key, (label, _) in terms.SETTINGS.items()}}
QUESTIONS = {
    "length": "Does a longer session help?",
    "k": "How many neighbors help?",
    "intent_items": "How many intent items help?",
    "memory": "Does a larger memory help?",
    "time_encoding": "Does knowing a neighbor's age help?",
}


with frame.page("Ablations") as found:
    source, runs, metric = sources.pick(
        found.runs, RUNS_KEY, ["intent-vote", "icm-sr", "tscia-narm"]
    )
    watch_sweeps()
    across = linked.tabs("Vary", AXES, "vary")
    setting, method, rows = AXES[across], "", pd.DataFrame()
    st.subheader(QUESTIONS[setting], anchor=False)
    if not runs:
        st.info("Choose a run in the sidebar.")
    elif setting == "length":
        across, about = terms.SLICES[setting]
        rows = source.sliced(runs, setting)
    elif methods := source.methods(runs, setting):
        method = linked.choice(
            "Method",
            methods,
            "method",
            widget=st.radio,
            horizontal=True,
            captions=[terms.METHODS[m] for m in methods],
            label_visibility="collapsed",
        )
        about = f"{terms.SETTINGS[setting][1]} The large mark is the run's own value."
        if isinstance(source, Stored):
            offer_sweep(source, runs, setting, method)
        rows = source.curves(runs, setting, method)
    else:
        st.info(
            "None of these runs has this setting. Choose others in the sidebar: "
            "icm-sr has k, K and a memory, and tscia-narm has time encoding."
        )

    if len(rows):
        is_live = isinstance(source, Stored)
        st.caption(f"{about} Intervals are 95%." + " Click a mark to see its sessions." * is_live)
        order = sorted(set(rows["group"]), key=value_order)
        figure = (
            charts.dots(rows, metric, across, order)
            if setting == "time_encoding"
            else charts.curves(rows, metric, across, order, setting == "length")
        )
        widgets.chart(
            figure,
            "curves",
            (lambda point: st.session_state.update(point=point)) if is_live else None,
        )
        if isinstance(source, Stored) and (point := st.session_state.pop("point", None)):
            open_sessions(source, setting, method, *map(str, point[:2]))
        with st.expander("The numbers"):
            shown = rows[["label", "group", "examples", metric, f"{metric}_low", f"{metric}_high"]]
            shown = shown.rename(columns={"label": "run", "group": setting}).assign(
                **{"method": method} if method else {}
            )
            widgets.table(readable(shown, [metric]), "ablation", saved=shown)
