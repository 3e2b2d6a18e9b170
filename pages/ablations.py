"""Ablations: test metrics by session length, and over one setting at a time."""

import pandas as pd
import streamlit as st

from sessrec.evaluation.presenting import readable
from sessrec.experiments.ablations import value_order
from sessrec.experiments.demo import DEMO_RUNS
from sessrec.models.registry import available_models
from sessrec.ui import layout, terms
from sessrec.ui.charts import results as charts
from sessrec.ui.components import text, url_widgets, widgets
from sessrec.ui.results import selection
from sessrec.ui.results.sweeps import RUNS_KEY, offer_sweep, open_sessions, watch_sweeps
from sessrec.ui.results.workspace import WorkspaceResults

AXES = {"Session length": "length", **{label: key for key, (label, _) in terms.SETTINGS.items()}}
QUESTIONS = {
    "length": "Does a longer session help?",
    "k": "How many neighbors help?",
    "intent_items": "How many intent items help?",
    "memory": "Does a larger memory help?",
    "time_encoding": "Does knowing a neighbor's age help?",
}


def models_with(setting: str) -> list[str]:
    """The models that have this `setting`."""
    return [
        name for name, model in available_models().items() if setting in model.CONFIG.model_fields
    ]


with layout.page("Ablations") as found:
    results, runs, metric = selection.pick_results(found.runs, RUNS_KEY, list(DEMO_RUNS.values()))
    watch_sweeps()
    x_title = url_widgets.tabs("Vary", AXES, "vary")
    setting, method, rows = AXES[x_title], "", pd.DataFrame()
    st.subheader(QUESTIONS[setting], anchor=False)
    if not runs:
        st.info("Choose a run in the sidebar.")
    elif setting == "length":
        x_title, about = terms.SLICES[setting]
        rows = results.sliced(runs, setting)
    elif methods := results.methods(runs, setting):
        method = url_widgets.select_one(
            "Method",
            methods,
            "method",
            widget=st.radio,
            horizontal=True,
            captions=[terms.METHODS[m] for m in methods],
            label_visibility="collapsed",
        )
        about = f"{terms.SETTINGS[setting][1]} The large mark is the run's own value."
        if isinstance(results, WorkspaceResults):
            offer_sweep(results, runs, setting, method)
        rows = results.curves(runs, setting, method)
    else:
        models = text.escape_markdown(", ".join(models_with(setting)))
        st.info(f"None of these runs has this setting. Choose a run of these models: {models}.")

    if len(rows):
        is_live = isinstance(results, WorkspaceResults)
        hint = " Click a mark to see its sessions." if is_live else ""
        st.caption(f"{about} Intervals are 95%.{hint}")
        order = sorted(set(rows["group"]), key=value_order)
        figure = (
            charts.dot_plot(rows, metric, x_title, order)
            if setting == "time_encoding"
            else charts.curves(rows, metric, x_title, order, setting == "length")
        )
        widgets.chart(
            figure,
            "curves",
            (lambda point: st.session_state.update(point=point)) if is_live else None,
        )
        if isinstance(results, WorkspaceResults) and (point := st.session_state.pop("point", None)):
            open_sessions(results, setting, method, *map(str, point[:2]))
        with st.expander("The numbers"):
            shown = rows[["label", "group", "examples", metric, f"{metric}_low", f"{metric}_high"]]
            shown = shown.rename(columns={"label": "run", "group": setting})
            if method:
                shown = shown.assign(method=method)
            widgets.table(readable(shown, [metric]), "ablation", saved=shown)
