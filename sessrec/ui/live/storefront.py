"""The live demo's shop. The visitor's clicks are the `cart` in the URL."""

from typing import Any

import pandas as pd
import streamlit as st

from sessrec.inference.answers import Answer
from sessrec.inference.lists import ListOptions
from sessrec.ingest.limits import LONGEST_TYPED_SESSION
from sessrec.ui import terms
from sessrec.ui.charts.base import color_of
from sessrec.ui.charts.neighbor_map import neighbor_map
from sessrec.ui.components import markup, url_widgets, widgets
from sessrec.ui.explorer import session_picker
from sessrec.ui.explorer.tables import readable_neighbors
from sessrec.ui.live.reasons import reasons
from sessrec.ui.state import cache, id_lists, resets, url
from sessrec.workspace.runs import Run

_RECOMMENDED, _BROWSED, _INTENT_SHOWN, _CLICKS_SHOWN = 8, 10, 10, 12
_MOST_CATEGORIES, _ALL = 200, "All categories"


def _clicks() -> list[str]:
    return url_widgets.read_clicks("cart")


def add(item: str) -> None:
    """Add a click on the `item` of this id to the visitor's session."""
    url.write(cart=id_lists.join_ids([*_clicks(), item][-LONGEST_TYPED_SESSION:]))


def catalog(run: Run) -> None:
    """Show the items that `run` was trained on, with a search, categories and pages."""
    items = run.dataset.items
    known = items.table[: items.known]
    categories = known.loc[known["category"] != "", "category"].unique()[:_MOST_CATEGORIES]
    shared: dict[str, Any] = {
        "on_change": lambda: url.write(shelf=""),
        "label_visibility": "collapsed",
    }
    st.subheader("The shop", anchor=False)
    words = url_widgets.text_input(
        "Search the shop",
        "search",
        type="search",
        live=True,
        placeholder="Search the shop",
        **shared,
    )
    found = items.search(words, items.known) if words else known.index.to_numpy()
    category = (
        url_widgets.select_one("Category", [_ALL, *categories], "category", **shared)
        if len(categories)
        else _ALL
    )
    if category != _ALL:
        found = found[(known["category"] == category).to_numpy(bool)[found]]
    if not len(found):
        st.info("Nothing matches. Try fewer words, or all categories.")
        return
    first = min(url.read_int("shelf", 0), (len(found) - 1) // _BROWSED * _BROWSED)
    shown = pd.DataFrame(items.describe(found[first : first + _BROWSED]))
    shelf = markup.cards(shown, 2) + markup.pager(first, _BROWSED, len(found))
    widgets.clickable_html(shelf, "catalog", add=add, turn=lambda at: url.write(shelf=at))


def recommendations(run: Run, hide_seen: bool) -> None:
    """Show what `run` recommends, and why. `hide_seen` leaves out clicked items."""
    clicks, items, color = _clicks(), run.dataset.items, color_of(run.info.model)
    if st.session_state.pop("to_explorer", False):
        session_picker.open_explorer(
            run.name, source=resets.TYPED, clicks=id_lists.join_ids(clicks)
        )
    with cache.query_lock(run):
        answer = run.answer(clicks, None, {}, ListOptions(_RECOMMENDED, exclude_seen=hide_seen))
    best = answer.recommendations
    trail = [items.names[item] for item in clicks[-_CLICKS_SHOWN:]]
    if len(clicks) > _CLICKS_SHOWN:
        trail.insert(0, "…")
    shown = [
        markup.shopping_controls(bool(clicks)),
        markup.chips(trail, "Your clicks:" if clicks else "Click any product to start a session."),
        markup.note((answer.notice or "") if clicks else ""),
        markup.heading("Recommended for you" if clicks else "Popular in this shop"),
        markup.cards(best, 4, reasons(answer.trace, items.numbers(best["item"].tolist()))),
    ]
    widgets.clickable_html(
        markup.box(shown, "large", color) + _evidence(answer, clicks, items.names, color),
        "recommended",
        add=add,
        undo=lambda _: url.write(cart=id_lists.join_ids(_clicks()[:-1])),
        reset=lambda _: url.write(cart=""),
        explore=lambda _: st.session_state.update(to_explorer=True),
    )
    widgets.download("recommendations", best.copy, "Recommendations")


def _evidence(answer: Answer, clicks: list[str], names: dict[str, str], color: str) -> str:
    columns = []
    if len(answer.intent):
        listed = markup.item_list(answer.intent[:_INTENT_SHOWN], clicks, None)
        columns.append(markup.heading(*terms.LISTS[1][1:]) + listed)
    if len(neighbors := readable_neighbors(answer, clicks, names)):
        head = markup.heading(f"{len(neighbors)} neighbor sessions", terms.NEIGHBORS)
        columns.append(head + markup.neighbor_list(neighbors, 4, clickable=False))
        columns.append(neighbor_map(neighbors, color, clickable=False))
    return markup.columns(columns, color)
