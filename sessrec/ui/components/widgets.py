"""Charts, tables and clickable markup, as every page shows them."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd
import plotly.graph_objects as go
import streamlit as st

from sessrec.evaluation.exporting import export
from sessrec.ui import internals

_ASSETS = {
    kind: Path(__file__).with_name(f"clickable_html.{kind}").read_text("utf-8")
    for kind in ("css", "js")
}


def clickable_html(markup: str, key: str, **actions: Callable[[str], object]) -> None:
    """Show `markup` from `markup.py`, as the element `key` of the page.

    A click on one of its buttons calls the function of that name in `actions` with the button's
    value. One element in place of dozens of widgets is what lets a click feel immediate.
    """

    handled: dict[str, object] = st.session_state.setdefault("_handled_clicks", {})

    def act(is_late: bool = False) -> None:
        clicked = st.session_state[key].get("clicked") or {"id": None}
        # A tab that reconnects sends its last click again, to a session that has not seen the key.
        last = handled.get(key, clicked["id"])
        handled[key] = clicked["id"]
        if clicked["id"] not in (None, last):
            if clicked["action"] in actions:
                actions[clicked["action"]](str(clicked["value"]))
            if is_late:
                st.rerun()

    mount = st.components.v2.component(
        "clickable_html", html="<section></section>", css=_ASSETS["css"], js=_ASSETS["js"]
    )
    mount(key=key, data={"markup": markup}, on_clicked_change=act)
    act(is_late=True)  # Another widget's click may have cut the callback short.


def chart(
    figure: go.Figure, key: str, on_point: Callable[[list[Any]], object] | None = None
) -> None:
    """Show a `figure`, whose image downloads under the name `key`.

    `on_point` gets the `customdata` of a point that the user clicks.
    """
    config = {
        "displaylogo": False,
        "modeBarButtons": [["toImage", "zoom2d", "pan2d", "resetScale2d"]],
        "toImageButtonOptions": {"filename": key, "scale": 2},
    }

    def select() -> None:
        points = st.session_state[key].selection.points
        if on_point and points and "customdata" in points[0]:
            data = points[0]["customdata"]
            on_point(list(data.values()) if isinstance(data, dict) else data)

    if on_point:
        st.plotly_chart(figure, key=key, config=config, on_select=select, selection_mode="points")
    else:
        st.plotly_chart(figure, key=key, config=config)


def download(name: str, table: Callable[[], pd.DataFrame], label: str = "CSV") -> None:
    """A button with this `label` that calls `table`, and saves its rows as `name`.csv."""
    st.download_button(
        label,
        lambda: export(table(), "csv").encode("utf-8-sig"),  # Excel needs the mark to read UTF-8.
        f"{name}.csv",
        "text/csv",
        key=f"download-{name}",
        on_click="ignore",
        type="tertiary",
        icon=":material/download:",
    )


def table(
    rows: pd.DataFrame,
    key: str,
    columns: Mapping[str, Any] | None = None,
    on_row: Callable[[int], object] | None = None,
    saved: pd.DataFrame | None = None,
    most_shown: int = 10,
) -> None:
    """Show a table with its download button.

    Args:
        rows: What it shows.
        key: Names the element and, up to any colon, the download.
        columns: Streamlit's `column_config`.
        on_row: Gets the position of a row that the user clicks.
        saved: What the download holds, if not `rows`.
        most_shown: How many rows it shows before it scrolls.
    """
    name = key.partition(":")[0]  # What follows tells one use of the table from the next.

    def select() -> None:
        if on_row and (cells := st.session_state[key].selection.cells):
            on_row(cells[0][0])

    options: dict[str, Any] = (
        {"on_select": select, "selection_mode": "single-cell"} if on_row else {}
    )
    height = internals.table_height(min(len(rows), most_shown))
    st.dataframe(
        rows,
        key=key,
        hide_index=True,
        height=height,
        column_config=columns,
        placeholder="",
        **options,
    )
    download(name, lambda: rows if saved is None else saved)
