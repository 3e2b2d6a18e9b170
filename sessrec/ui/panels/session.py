"""A whole session at once: the next item's rank, and the intent, from click to click."""

from dataclasses import replace

import pandas as pd
import streamlit as st

from sessrec.evaluation.ranks import MISS
from sessrec.ui import state, tables, terms, widgets
from sessrec.ui.charts import predictions as charts
from sessrec.ui.charts.base import styles
from sessrec.ui.panels.stepping import Step, go_to
from sessrec.workspace.plans import describe_settings
from sessrec.workspace.run_info import Changes
from sessrec.workspace.runs import Run


def whole_session(step: Step, rival: Run | None) -> None:
    run, walk, settings = step.run, step.walk, step.what_if.settings
    lines: dict[str, tuple[Run, Changes]] = {run.name: (run, {})}
    if settings:
        lines[f"{run.name}, {describe_settings(settings)}"] = run, settings
    if rival:
        lines[rival.name] = rival, {}
    ranks = {
        label: state.walkthrough(own, walk, changes).ranks
        for label, (own, changes) in lines.items()
    }
    if replace(step.what_if, settings={}).describe():
        st.info("Of the what-if edits, this tab shows only those of k, K and the memory.")
    if targets := [step.names[item] for item in walk.items[1:]]:
        st.subheader("How well was each click predicted?", anchor=False)
        st.caption(terms.RANKS)
        looks = styles({label: own.info.model for label, (own, _) in lines.items()})
        widgets.chart(
            charts.ranks(ranks, looks, targets, step.number), "ranks", lambda point: go_to(point[0])
        )
        table = pd.DataFrame(ranks, dtype="Int64")
        table = pd.DataFrame(
            {"step": table.index + 1, "next item": targets, **table.mask(table == MISS)}
        )
        widgets.download("ranks", table.copy)
    else:
        st.info("One click has nothing after it to rank. Add another.")
    places = tables.intent_places(
        state.walkthrough(run, walk, settings).intents[: walk.steps], step.number, run.dataset.items
    )
    if len(places):
        st.subheader("How does the intent shift?", anchor=False)
        st.caption(terms.SHIFT)
        widgets.chart(charts.intent_shift(places, step.color, step.number), "intent-shift")
        widgets.download("intent-shift", places.reset_index)
