"""What was recommended at a step: alone, against its original, or beside another run's."""

from collections.abc import Callable

import streamlit as st

from sessrec.evaluation.ranks import LIST_LENGTH
from sessrec.inference.answers import largest_parts
from sessrec.ui import linked, markup, pickers, queries, terms, url, widgets
from sessrec.ui.charts import predictions as charts
from sessrec.ui.neighbor_map import neighbor_map
from sessrec.ui.panels.stepping import Step

_NEIGHBORS_IN_WATERFALL = 5
_NEIGHBORS_LISTED = 3


def verdict(step: Step) -> str:
    answer, was = step.answer, step.original
    before = "" if not was else f" (originally {f'{was.rank:,}' if was.rank else 'unranked'})"
    true_next = None if step.true_next is None else step.names[step.true_next]
    sentence = markup.verdict(true_next, step.rank, answer.recommendations["name"].iloc[0], before)
    return sentence + markup.note(answer.notice or "")


def _columns(step: Step, against: Step | None, count: int, opens: bool) -> str:
    """Recommendations and intent, with their moves from another step's, and the neighbors."""
    columns = []
    for name, title, meaning in terms.LISTS:
        if len(items := getattr(step.answer, name)):
            other = getattr(against.answer, name) if against else items[:0]
            before = (
                {item: rank for rank, item in enumerate(other["item"], 1)} if len(other) else None
            )
            listed = markup.item_list(items[:count], step.seen, step.true_next, before)
            columns.append(markup.heading(title, meaning) + listed)
    found = step.neighbors
    about = terms.NEIGHBORS if len(found) else "None took part in this prediction."
    columns.append(
        markup.heading(f"{len(found)} neighbor session{'s' * (len(found) != 1)}", about)
        + markup.neighbor_list(found, _NEIGHBORS_LISTED, opens)
        + neighbor_map(found, step.color, opens=opens)
    )
    return markup.columns(columns, step.color)


def _downloads(step: Step, prefix: str = "") -> None:
    with st.container(horizontal=True):
        for name in ("recommendations", "intent", "neighbors"):
            if len(table := getattr(step.answer, name)):
                widgets.download(prefix + name, table.copy, name.capitalize())


def overview(step: Step, open_neighbor: Callable[[object], None]) -> None:
    widgets.surface(_columns(step, step.original, LIST_LENGTH, True), "lists", open=open_neighbor)
    _downloads(step)


def parallel_map(steps: dict[str, Step]) -> None:
    """The second one's lists show how each item moved from the first one's."""
    first = next(iter(steps.values()))
    for at, (column, (title, step)) in enumerate(
        zip(st.columns(2, border=True), steps.items(), strict=True)
    ):
        with column:
            place = f": rank {step.rank:,}" if step.rank else ""
            head = markup.swatch(title + place, step.color) + markup.note(step.answer.notice or "")
            widgets.surface(head + _columns(step, first if at else None, 10, False), f"side-{at}")
            _downloads(step, f"{('first', 'second')[at]}-")


def what_if(step: Step) -> None:
    clicks = step.seen

    def edit(items: list[str]) -> None:
        url.write(edit=queries.join_ids(items), neighbor="")

    def swap(place: str) -> None:
        at = int(place)
        edit([*clicks[:at], *clicks[at : at + 2][::-1], *clicks[at + 2 :]])

    def remove(place: str) -> None:
        edit([item for at, item in enumerate(clicks) if at != int(place)])

    editor, search = st.columns([1.6, 1], gap="medium")
    with editor:
        shown = markup.editable_clicks([step.names[item] for item in clicks])
        widgets.surface(
            markup.heading("Edit the clicks", terms.WHAT_IF) + shown,
            "editor",
            swap=swap,
            remove=remove,
        )
    with search:
        pickers.pick_item(
            step.run.dataset, "Add a click", "what-if-search", lambda item: edit([*clicks, item]), 2
        )
    changed = "What if" if step.original else "Unchanged so far"
    parallel_map({"Original": step.original or step, changed: step})


def _pick_item(labels: dict[str, str], item: str) -> None:
    # The options are the labels: the browser keeps its label when only `format_func` changes.
    items = {label: listed for listed, label in labels.items()}
    linked.control(
        st.selectbox,
        "Where does this item's score come from?",
        "explained",
        labels[item],
        lambda chosen: url.write(item=items.get(chosen) or (chosen or "").strip()),
        options=list(items),
        accept_new_options=True,
        help="Pick a recommendation, or type any item's id or name.",
        width=460,
    )


def score_parts(step: Step) -> None:
    best = step.answer.recommendations
    ranks = dict(zip(best["item"], best["rank"], strict=True))
    if step.true_next is not None and step.rank:
        ranks[step.true_next] = step.rank
    labels = {
        item: f"{rank}. {step.names[item]}" + " ★ next" * (item == step.true_next)
        for item, rank in ranks.items()
    }
    item = url.read("item") or next(iter(ranks))
    try:
        [item] = queries.item_ids(step.run.dataset, [item])
    finally:  # Also beside an error, so that another item can be picked.
        _pick_item({**labels, item: labels.get(item, step.names[item])}, item)
    parts = step.answer.parts([item])
    widgets.chart(charts.waterfall(largest_parts(parts, _NEIGHBORS_IN_WATERFALL)), "waterfall")
    st.caption(terms.PARTS)
    widgets.download("parts", parts.copy, "All parts")
