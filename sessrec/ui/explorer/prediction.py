"""What was recommended at a step: alone, against its original, or beside another run's."""

from collections.abc import Callable

import streamlit as st

from sessrec.evaluation.ranks import LIST_LENGTH
from sessrec.inference.answers import largest_parts
from sessrec.plurals import counted
from sessrec.ui import terms
from sessrec.ui.charts import predictions as charts
from sessrec.ui.charts.neighbor_map import neighbor_map
from sessrec.ui.components import markup, pickers, text, url_widgets, widgets
from sessrec.ui.explorer import session_lookup
from sessrec.ui.explorer.step import Step
from sessrec.ui.state import id_lists, url

_NEIGHBORS_IN_WATERFALL = 5
_NEIGHBORS_LISTED = 3


def verdict(step: Step) -> str:
    """HTML that says how the `step`'s next item was ranked, with any notice of the model's."""
    answer, original = step.answer, step.original
    before = ""
    if original:
        before = f" (originally {original.rank:,})" if original.rank else " (originally unranked)"
    true_next = None if step.true_next is None else step.names[step.true_next]
    sentence = markup.verdict(true_next, step.rank, answer.recommendations["name"].iloc[0], before)
    return sentence + markup.note(answer.notice or "")


def _columns(step: Step, against: Step | None, count: int, clickable: bool) -> str:
    """Recommendations and intent, with their moves from another step's, and the neighbors."""
    columns = []
    for name, title, meaning in terms.LISTS:
        items = getattr(step.answer, name)
        if items.empty:
            continue
        before = None
        if against and len(getattr(against.answer, name)):
            other_items = getattr(against.answer, name)["item"]
            before = {item: rank for rank, item in enumerate(other_items, 1)}
        listed = markup.item_list(items[:count], step.seen, step.true_next, before)
        columns.append(markup.heading(title, meaning) + listed)
    found = step.neighbors
    about = terms.NEIGHBORS if len(found) else "None took part in this prediction."
    columns.append(
        markup.heading(counted(len(found), "neighbor session"), about)
        + markup.neighbor_list(found, _NEIGHBORS_LISTED, clickable)
        + neighbor_map(found, step.color, clickable=clickable)
    )
    return markup.columns(columns, step.color)


def _downloads(step: Step, prefix: str = "") -> None:
    with st.container(horizontal=True):
        for name in ("recommendations", "intent", "neighbors"):
            if len(table := getattr(step.answer, name)):
                widgets.download(prefix + name, table.copy, name.capitalize())


def prediction_tab(step: Step, open_neighbor: Callable[[object], None]) -> None:
    """Show the `step`'s lists and neighbors. `open_neighbor` gets a clicked one's number."""
    widgets.clickable_html(
        _columns(step, step.original, LIST_LENGTH, True), "lists", open=open_neighbor
    )
    _downloads(step)


def side_by_side(steps: dict[str, Step]) -> None:
    """Show two `steps` under their titles. The second shows how each item moved."""
    first = next(iter(steps.values()))
    for at, (column, (title, step)) in enumerate(
        zip(st.columns(2, border=True), steps.items(), strict=True)
    ):
        with column:
            place = f": rank {step.rank:,}" if step.rank else ""
            head = markup.color_heading(title + place, step.color) + markup.note(
                step.answer.notice or ""
            )
            widgets.clickable_html(
                head + _columns(step, first if at else None, 10, False), f"side-{at}"
            )
            _downloads(step, f"{('first', 'second')[at]}-")


def what_if_tab(step: Step) -> None:
    """Let the user edit the `step`'s clicks, and show the result beside the original."""
    clicks = step.seen

    def edit(items: list[str]) -> None:
        url.write(edit=id_lists.join_ids(items), neighbor="")

    def swap(place: str) -> None:
        at = int(place)
        edit([*clicks[:at], *clicks[at : at + 2][::-1], *clicks[at + 2 :]])

    def remove(place: str) -> None:
        edit([item for at, item in enumerate(clicks) if at != int(place)])

    editor, search = st.columns([1.6, 1], gap="medium")
    with editor:
        shown = markup.editable_clicks([step.names[item] for item in clicks])
        widgets.clickable_html(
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
    side_by_side({"Original": step.original or step, changed: step})


def _pick_item(labels: dict[str, str], item: str) -> None:
    # The options are the labels: the browser keeps its label when only `format_func` changes.
    items = {label: listed for listed, label in labels.items()}
    url_widgets.controlled_widget(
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


def score_tab(step: Step) -> None:
    """Let the user pick an item, and chart the parts of its score at this `step`."""
    best = step.answer.recommendations
    ranks = dict(zip(best["item"], best["rank"], strict=True))
    if step.true_next is not None and step.rank:
        ranks[step.true_next] = step.rank
    labels = {item: f"{rank}. {step.names[item]}" for item, rank in ranks.items()}
    if step.true_next in labels:
        labels[step.true_next] += " ★ next"
    item = url.read("item") or next(iter(ranks))
    try:
        [item] = session_lookup.item_ids(step.run.dataset, [item])
    finally:  # Also beside an error, so that another item can be picked.
        _pick_item({**labels, item: labels.get(item, step.names[item])}, item)
    parts = step.answer.parts([item])
    widgets.chart(charts.waterfall(largest_parts(parts, _NEIGHBORS_IN_WATERFALL)), "waterfall")
    st.caption(f"{terms.PARTS} {text.escape_markdown(step.run.model().PARTS_HELP)}".strip())
    widgets.download("parts", parts.copy, "All parts")
