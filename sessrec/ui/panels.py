"""The explorer's panels. Each draws what an answer's trace holds, whatever the model."""

import pandas as pd
import plotly.graph_objects as go
import streamlit as st

from sessrec.evaluation.answers import Answer, largest_parts
from sessrec.ui import figures, tables, terms, text

_NEIGHBORS_IN_WATERFALL = 5
_Number, _Text = st.column_config.NumberColumn, st.column_config.TextColumn

_ITEM_COLUMNS = {
    "rank": _Number("Rank", width=50),
    "name": _Text("Item"),
    "note": _Text("Note", width=70, help="★ the true next item; ● clicked already."),
    "score": _Number("Score", format="%.3f", width=65, help=terms.SCORE),
    "category": _Text("Category"),
    "item": _Text("Id"),
}
_NEIGHBOR_COLUMNS = {
    "number": _Number("No.", width=45),
    "weight": _Number("Weight", format="%.2f%%", width=70, help=terms.WEIGHT),
    "content_weight": _Number("Content weight", format="%.2f%%", help=terms.CONTENT_WEIGHT),
    "time_weight": _Number("Time weight", format="%.2f", help=terms.TIME_WEIGHT),
    "similarity": _Number("Similarity", format="%.3f", width=80, help=terms.SIMILARITY),
    "age": _Number("Age", format="%.2f days", width=95, help=terms.AGE),
    "found_by": _Text("Found as", help=terms.FOUND_BY),
    "next_item": _Text("Clicked next", help=terms.NEXT_ITEM),
    "session": _Text("Session"),
    "items": st.column_config.ListColumn("Items", width="large", help=terms.ITEMS),
}


def chart(figure: go.Figure, key: str) -> None:
    st.plotly_chart(figure, key=key, config={"displaylogo": False})


def outcome(answer: Answer, true_next: str | None, names: dict[str, str]) -> None:
    rank = None if true_next is None else answer.rank_of(true_next)
    gate = answer.trace.neighbor_gate
    with st.container(horizontal=True, border=True, gap="large"):
        if true_next is None:
            best = answer.recommendations["name"].iloc[0]
            st.metric("Best guess", text.markdown(best), width="content")
        else:
            st.metric("True next item", text.markdown(names[true_next]), width="content")
            place = "unknown item" if rank is None else f"{rank:,}"
            st.metric("Its rank", place, help=terms.RANK, width="content")
        if answer.trace.neighbors is not None:
            st.metric("Neighbors", len(answer.neighbors), width="content")
        if gate is not None:
            st.metric("Neighbor gate", f"{gate.mean():.2f}", help=terms.GATE, width="content")


def item_lists(answer: Answer, seen: list[str], true_next: str | None) -> None:
    lists = {"Recommendations": (answer.recommendations, terms.RECOMMENDATIONS)}
    if len(answer.intent):
        lists["Intent items"] = (answer.intent, terms.INTENT)
    for column, (title, (items, meaning)) in zip(
        st.columns(len(lists)), lists.items(), strict=True
    ):
        column.subheader(title, help=meaning, anchor=False)
        table = tables.marked_items(items, seen, true_next)
        if len(lists) > 1:  # Side by side, there is no room for the ids.
            table = table.drop(columns="item", errors="ignore")
        column.dataframe(
            table, hide_index=True, height=318, row_height=28, column_config=_ITEM_COLUMNS
        )


def neighbors(answer: Answer, seen: list[str], names: dict[str, str]) -> None:
    st.subheader("Neighbor sessions", anchor=False)
    if answer.neighbors.empty:
        st.caption("No neighbors took part in this prediction.")
        return
    table = tables.readable_neighbors(answer, seen, names)
    st.caption(_neighbor_facts(table))
    columns = st.columns(2 if "time_weight" in table else 1)
    with columns[0]:
        chart(figures.neighbor_map(table), "neighbor-map")
    if "time_weight" in table:
        with columns[1]:
            chart(figures.time_weights(table), "time-weights")
    heaviest_first = table.sort_values("weight", ascending=False, kind="stable")
    st.dataframe(heaviest_first, hide_index=True, height=318, column_config=_NEIGHBOR_COLUMNS)


def _neighbor_facts(table: pd.DataFrame) -> str:
    facts = [
        "Past sessions that resemble this one. A larger mark is a larger weight: they run from "
        f"{table['weight'].min():.2f}% to {table['weight'].max():.2f}%."
    ]
    if "found_by" in table:
        matches = (table["found_by"] == "intent match").sum()
        facts.append(f"{matches} led to an intent item; {len(table) - matches} are recent filler.")
    if "time_weight" in table:
        facts.append("Each weight is a content weight times a learned time weight.")
    elif "age" in table:
        facts.append("Age is only context here: it does not enter the weights.")
    return " ".join(facts)


def score_parts(answer: Answer, true_next: str | None, names: dict[str, str]) -> None:
    st.subheader("Where a score comes from", help=terms.PARTS, anchor=False)
    ranks = dict(zip(answer.recommendations["item"], answer.recommendations["rank"], strict=True))
    if true_next is not None and true_next not in ranks and (rank := answer.rank_of(true_next)):
        ranks[true_next] = rank
    offered = list(ranks)
    labels = {
        item: f"{ranks[item]}. {names[item]}" + " ★ next" * (item == true_next) for item in offered
    }
    item = st.selectbox(
        "Item",
        offered,
        format_func=lambda item: labels.get(item, item),
        accept_new_options=True,
        help="Pick a recommendation, or type any item's id.",
        width=420,
    )
    parts = largest_parts(answer.parts([item or offered[0]]), _NEIGHBORS_IN_WATERFALL)
    chart(figures.waterfall(parts), "waterfall")
