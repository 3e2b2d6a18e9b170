"""How a step's neighbors were found and weighted, and any one of them in full."""

from collections.abc import Callable

import plotly.graph_objects as go
import streamlit as st

from sessrec.ui import terms
from sessrec.ui.charts import neighbors as charts
from sessrec.ui.charts.neighbor_map import neighbor_map
from sessrec.ui.components import markup, text, widgets
from sessrec.ui.explorer.step import Step
from sessrec.ui.state import id_lists, url

_Number, _Text = st.column_config.NumberColumn, st.column_config.TextColumn
_COLUMNS = {
    "number": _Number("No.", width=45),
    "weight": _Number("Weight", format="%.2f%%", width=70, help=terms.WEIGHT),
    "content_weight": _Number("Content weight", format="%.2f%%", help=terms.CONTENT_WEIGHT),
    "time_weight": _Number("Time weight", format="%.2f", help=terms.TIME_WEIGHT),
    "similarity": _Number("Similarity", format="%.3f", width=80, help=terms.SIMILARITY),
    "age": _Number("Age", format="%.2f days", width=95, help=terms.AGE),
    "found_by": _Text("Found as", help=terms.FOUND_BY),
    "next_item": _Text("Clicked next", help=terms.NEXT_ITEM),
    "session": _Text("Session"),
    "items": st.column_config.ListColumn("Items", width=700, help=terms.ITEMS),
}
_ITEMS_BACKED = 3


def neighbors_tab(step: Step, open_neighbor: Callable[[object], None]) -> None:
    """Chart and list the `step`'s neighbors. `open_neighbor` gets a clicked one's number."""
    table = step.neighbors
    if table.empty:
        st.info("No neighbors took part in this prediction. Try another step, k or run.")
        return
    opened = url.read_int("neighbor", 0)
    opened = opened if opened <= len(table) else 0
    with st.container():
        if opened:
            _show_neighbor(step, opened)
    figures = _figures(step)
    first, *columns = st.columns(1 + len(figures), gap="medium")
    with first:
        st.subheader("Who are they?", anchor=False)
        widgets.clickable_html(
            neighbor_map(table, step.color, opened=opened), "neighbor-map", open=open_neighbor
        )
        st.caption(_facts(step))
    for column, (key, (figure, title, meaning)) in zip(columns, figures.items(), strict=True):
        with column:
            st.subheader(title, anchor=False)
            widgets.chart(figure, key, lambda point: open_neighbor(point[0]))
            st.caption(meaning)
    st.subheader("All neighbors", anchor=False)
    st.caption("● marks an item that this session has too. Click a row to open it above.")
    key = f"neighbors:{hash(tuple(table['session']))}"
    widgets.table(table, key, _COLUMNS, lambda row: open_neighbor(row + 1), step.answer.neighbors)


def _facts(step: Step) -> str:
    table, gate = step.neighbors, step.answer.trace.neighbor_gate
    facts = "Their weights run from {:.2f}% to {:.2f}%.".format(
        *table["weight"].agg(["min", "max"])
    )
    if "age" in table and "time_weight" not in table:
        facts += " Age does not enter them."
    return facts if gate is None else f"{facts} The gate lets them in at {gate.mean():.2f} of 1."


def _figures(step: Step) -> dict[str, tuple[go.Figure, str, str]]:
    """Those that this model's trace allows, each with its title and its meaning."""
    trace, table = step.answer.trace, step.neighbors
    if trace.neighbors is None:
        return {}
    time_weighting, funnel = trace.neighbors.time_weighting, trace.neighbors.funnel
    gate = trace.neighbor_gate
    figures = {}
    if funnel and funnel[0].matches is not None:
        figures["funnel"] = (
            charts.funnel(funnel, step.color),
            "How were they found?",
            terms.FUNNEL,
        )
    if time_weighting and not step.what_if.equal_ages:
        figures["time-curve"] = (
            charts.time_curve(table, time_weighting),
            "What does age do?",
            terms.TIME_CURVE,
        )
        figures["content-and-time"] = (
            charts.content_and_time(table, time_weighting),
            "Content or time?",
            terms.HEADS,
        )
    if gate is not None and len(gate) > 1:
        figures["gate"] = (charts.gate(gate, step.color), "How far are they let in?", terms.GATE)
    return figures


def _show_neighbor(step: Step, number: int) -> None:
    row, best = step.neighbors.iloc[number - 1], step.answer.recommendations["item"].tolist()
    parts = step.answer.parts(best)
    given = (
        parts[parts["neighbor"] == number - 1]
        .groupby("item")["value"]
        .sum()
        .nlargest(_ITEMS_BACKED)
    )
    backed = ", ".join(
        f"{step.names[str(item)]} ({value:+.2g})" for item, value in given[given > 0].items()
    )
    facts = [f"weight {row['weight']:.2f}%", f"similarity {row['similarity']:.3f}"]
    if "age" in row:
        facts.append(f"{row['age']:.2f} days old")
    if "found_by" in row:
        facts.append(f"{row['found_by']}, which went on to {row['next_item']}")

    def leave_out() -> None:
        url.write(without=id_lists.join_ids([*step.what_if.without, row["session"]]), neighbor="")
        url.write(view="What if")

    with st.container(border=True):
        head = markup.heading(f"Neighbor {number}: session {row['session']}", " · ".join(facts))
        widgets.clickable_html(head + markup.chips(row["items"]), "opened")
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(
                f"Of the recommendations, it adds most to {text.escape_markdown(backed)}."
                if backed
                else "It adds to none of the recommendations.",
                width="stretch",
            )
            st.button("What if it were not there?", on_click=leave_out)
            st.button("Close", on_click=lambda: url.write(neighbor=""), type="tertiary")
