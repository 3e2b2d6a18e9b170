"""A whole session at once: the next item's rank, and the intent, from click to click."""

import pandas as pd
import streamlit as st

from sessrec.inference.ranking import MISS
from sessrec.ui import state, tables, terms, widgets
from sessrec.ui.charts import predictions as charts
from sessrec.ui.charts.base import styles
from sessrec.ui.panels.stepping import Step, go_to
from sessrec.workspace.runs import Run


def whole_session(step: Step, rival: Run | None) -> None:
    run, walk, edits = step.run, step.walk, step.what_if
    lines = {run.name: step.original or step}
    if step.original:
        here = [f"edited at step {step.number}"] * bool(edits.clicks or edits.without)
        lines[", ".join([run.name, *edits.lasting.describe(), *here])] = step
    if rival:
        lines[rival.name] = Step(rival, walk, step.number)
    ranks = {label: line.ranks(list(range(1, len(walk.items)))) for label, line in lines.items()}
    if targets := [step.names[item] for item in walk.items[1:]]:
        st.subheader("How well was each click predicted?", anchor=False)
        st.caption(terms.RANKS)
        looks = styles({label: line.run.info.model for label, line in lines.items()})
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
    intents = state.walkthrough(run, walk, edits.settings, edits.days_later).intents
    places = tables.intent_places(intents[: walk.steps], step.number, run.dataset.items)
    if len(places):
        st.subheader("How does the intent shift?", anchor=False)
        st.caption(terms.SHIFT + " These are the clicks before your edit." * bool(edits.clicks))
        widgets.chart(charts.intent_shift(places, step.color, step.number), "intent-shift")
        widgets.download("intent-shift", places.reset_index)
