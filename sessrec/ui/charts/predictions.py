"""One score's parts, and a session's predictions from click to click."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from sessrec.data.arrays import Ints
from sessrec.evaluation.ranks import LIST_LENGTH
from sessrec.inference.ranking import MISS
from sessrec.ui.charts.base import (
    BLUE,
    GRAY,
    RED,
    SERIES,
    SYMBOLS,
    Style,
    axis,
    figure,
    horizontal_line,
)
from sessrec.ui.components import text

_NAMED_CATEGORIES, _NAMED_CLICKS = 8, 6
_INK = "#3d4450"


def waterfall(parts: pd.DataFrame) -> go.Figure:
    """A score's `parts`, with a `label` and a `value` each, stacked up to their sum."""
    values = [*parts["value"], parts["value"].sum()]
    trace = {
        "type": "waterfall",
        "orientation": "h",
        "y": [text.escape_plotly(label) for label in (*parts["label"], "score")],
        "x": values,
        "measure": ["relative"] * len(parts) + ["total"],
        "text": [f"{value:+.{3 if abs(value) >= 0.01 else 5}f}" for value in values[:-1]]
        + [f"{values[-1]:.3f}"],
        "textposition": "outside",
        "cliponaxis": False,
        "increasing": {"marker": {"color": BLUE}},
        "decreasing": {"marker": {"color": RED}},
        "totals": {"marker": {"color": GRAY}},
        "connector": {"line": {"color": GRAY, "width": 1}},
        "hoverinfo": "y+text",
    }
    ends = np.cumsum([0, *parts["value"]])
    room = 0.1 * (np.ptp(ends) or 1)
    return figure(
        [trace],
        100 + 26 * len(values),
        xaxis=axis("Score", range=[ends.min() - room, ends.max() + room]),
        yaxis={"autorange": "reversed", "type": "category"},
    )


def _mark_step(step: int) -> dict[str, Any]:
    band = {"type": "rect", "yref": "paper", "y0": 0, "y1": 1, "x0": step - 0.5, "x1": step + 0.5}
    return {**band, "line": {"color": GRAY, "width": 2}, "fillcolor": "rgba(0, 0, 0, 0)"}


def ranks(
    by_run: Mapping[str, Ints], styles: Mapping[str, Style], targets: list[str], step: int
) -> go.Figure:
    """The true next item's rank after each click. A point's `customdata` is its step.

    Args:
        by_run: Each line's ranks, by its label.
        styles: Each line's style, by its label.
        targets: The name of the next item at each step.
        step: The step to outline.
    """
    steps = np.arange(1, len(targets) + 1)
    traces = [
        {
            "type": "scatter",
            "mode": "lines+markers",
            "name": text.escape_plotly(name),
            "x": steps,
            "y": np.where(found == MISS, np.nan, found),
            "line": {"color": styles[name].color, "dash": styles[name].dash},
            "marker": {"symbol": styles[name].symbol, "size": 11},
            "cliponaxis": False,
            "text": [text.escape_plotly(target) for target in targets],
            "customdata": steps[:, None].tolist(),
            "hovertemplate": "%{text}: rank %{y}",
        }
        for name, found in by_run.items()
    ]
    worst = max(np.max(found[found != MISS], initial=50) for found in by_run.values())
    ticks = [1, 3, 10, LIST_LENGTH, 100, 1000, 10_000, 100_000]
    return figure(
        traces,
        300,
        showlegend=True,
        shapes=[horizontal_line(LIST_LENGTH), _mark_step(step)],
        xaxis=axis(
            "Clicks so far", dtick=1 + len(steps) // 25, range=[0.4, max(len(steps), step) + 0.6]
        ),
        yaxis=axis(
            "Rank of the next item", type="log", range=[np.log10(2 * worst), -0.15], tickvals=ticks
        ),
    )


def intent_shift(intent_ranks: pd.DataFrame, color: str, step: int) -> go.Figure:
    """A heat map in `color` of items' ranks in the intent, with `step` outlined.

    `intent_ranks` has a row for each item's name and a column for each step.
    """
    values = intent_ranks.to_numpy(float)
    depth = np.log(np.nanmax(values, initial=2))
    heat = {
        "type": "heatmap",
        "x": intent_ranks.columns.tolist(),
        "y": list(range(len(intent_ranks))),
        "z": -np.log(values),
        "text": [["" if np.isnan(rank) else f"{rank:.0f}" for rank in row] for row in values],
        "zmin": -depth,
        "zmax": 0.7 * depth,  # Stops short of the full color, on which dark text is lost.
        "texttemplate": "%{text}",
        "textfont": {"color": "black"},
        "colorscale": [[0, "#f2f4f7"], [1, color]],
        "showscale": False,
        "hoverinfo": "skip",
        "xgap": 2,
        "ygap": 2,
    }
    names = {
        "tickvals": heat["y"],
        "ticktext": [text.escape_plotly(text.shorten(name, 32)) for name in intent_ranks.index],
    }
    return figure(
        [heat],
        90 + 24 * len(intent_ranks),
        shapes=[_mark_step(step)],
        xaxis=axis("Clicks so far", dtick=1),
        yaxis={"autorange": "reversed", "showgrid": False, "zeroline": False, **names},
    )


def item_map(items: pd.DataFrame, clicks: Ints, intent: Ints) -> go.Figure:
    """Plot `items` by category, the `intent` as rings, and `clicks` as a numbered path.

    `items` has `x` and `y`, and is indexed by the item numbers that the other two hold.
    """

    def marks(rows: pd.DataFrame, name: str, **kwargs: Any) -> dict[str, Any]:
        labels = rows["name"] + rows["category"].where(
            rows["category"] == "", " · " + rows["category"]
        )
        return {
            "type": "scatter",
            "mode": "markers",
            "name": text.escape_plotly(text.shorten(name, 28)),
            "x": rows["x"].tolist(),
            "y": rows["y"].tolist(),
            "hovertext": [text.escape_plotly(label) for label in labels],
            "hoverinfo": "text",
            **kwargs,
        }

    numbers = 1 + np.flatnonzero(np.isin(clicks, items.index))  # Unknown items have no place.
    path = clicks[numbers - 1]
    named = items.loc[items["category"] != "", "category"].value_counts().index[:_NAMED_CATEGORIES]
    colors = [color for color in SERIES if color not in (GRAY, RED)]
    rest = items[~items["category"].isin(named)]
    traces = [
        marks(
            rest,
            "other" if len(named) else "items",
            marker={"color": GRAY, "size": 5, "opacity": 0.6},
        )
    ]
    for category, color, symbol in zip(named, colors, SYMBOLS, strict=False):
        marker = {"color": color, "symbol": symbol, "size": 8, "opacity": 0.75}
        traces.append(marks(items[items["category"] == category], category, marker=marker))
    ring = {"symbol": "circle-open", "size": 17, "color": RED, "line": {"width": 2}}
    traces.append(marks(items.loc[intent[intent >= 0]], "intent", marker=ring))
    marker = {"size": 12, "color": _INK, "line": {"color": "white", "width": 2}}
    line = {"color": GRAY}
    traces.append(
        marks(items.loc[path], "clicks so far", mode="lines+markers", marker=marker, line=line)
    )
    named_clicks = items.loc[path].assign(number=numbers).drop_duplicates("item", keep="last")
    # Clicks tend to lie close together, so their labels are stacked at different heights.
    named_clicks = named_clicks[-_NAMED_CLICKS:].sort_values("y", ascending=False)
    labels = [
        {
            "x": x,
            "y": y,
            "text": f"{number}. {text.escape_plotly(text.shorten(name, 24))}",
            "xanchor": "right" if x > items["x"].mean() else "left",
            "ax": -60 if x > items["x"].mean() else 60,
            "ay": 26 * (at - len(named_clicks) / 2),
            "arrowcolor": GRAY,
            "arrowwidth": 1,
            "bgcolor": _INK,
            "font": {"color": "white"},
        }
        for at, (x, y, number, name) in enumerate(
            named_clicks[["x", "y", "number", "name"]].to_numpy()
        )
    ]
    shown, hidden = [trace for trace in traces if trace["x"]], {"visible": False}
    return figure(
        shown,
        540,
        xaxis=hidden,
        yaxis=hidden,
        annotations=labels,
        legend={"x": 1, "y": 1, "title": {"text": "Category" if len(named) else ""}},
    )
