"""A whole session at once: the next item's rank, and the intent, from click to click."""

import pandas as pd
import streamlit as st

from sessrec.inference.ranking import MISS
from sessrec.ui import terms
from sessrec.ui.charts import predictions as charts
from sessrec.ui.charts.base import styles
from sessrec.ui.components import widgets
from sessrec.ui.explorer import tables, walkthroughs
from sessrec.ui.explorer.step import Step
from sessrec.ui.explorer.timeline import go_to_step
from sessrec.workspace.runs import Run


def whole_session_tab(step: Step, rival: Run | None) -> None:
    """Chart ranks and intents over the `step`'s session, with a line for any `rival` run."""
    run, session, edits = step.run, step.session, step.what_if
    lines = {run.name: step.original or step}
    if step.original:
        notes = edits.lasting.describe()
        if edits.clicks or edits.without:
            notes.append(f"edited at step {step.number}")
        lines[", ".join([run.name, *notes])] = step
    if rival:
        lines[rival.name] = Step(rival, session, step.number)
    ranks = {label: line.ranks(list(range(1, len(session.items)))) for label, line in lines.items()}
    targets = [step.names[item] for item in session.items[1:]]
    if targets:
        st.subheader("How well was each click predicted?", anchor=False)
        st.caption(terms.RANKS)
        line_styles = styles({label: line.run.info.model for label, line in lines.items()})
        widgets.chart(
            charts.ranks(ranks, line_styles, targets, step.number),
            "ranks",
            lambda point: go_to_step(point[0]),
        )
        table = pd.DataFrame(ranks, dtype="Int64")
        table = pd.DataFrame(
            {"step": table.index + 1, "next item": targets, **table.mask(table == MISS)}
        )
        widgets.download("ranks", table.copy)
    else:
        st.info("One click has nothing after it to rank. Add another.")
    intents = walkthroughs.walkthrough(run, session, edits.settings, edits.days_later).intents
    intent_ranks = tables.intent_ranks(intents[: session.steps], step.number, run.dataset.items)
    if len(intent_ranks):
        st.subheader("How does the intent shift?", anchor=False)
        edit_note = " These are the clicks before your edit." if edits.clicks else ""
        st.caption(terms.SHIFT + edit_note)
        widgets.chart(charts.intent_shift(intent_ranks, step.color, step.number), "intent-shift")
        widgets.download("intent-shift", intent_ranks.reset_index)
