"""Metrics of several runs. Rows have a `label`, a `model`, and metrics with their bounds."""

from typing import Any

import pandas as pd
import plotly.graph_objects as go

from sessrec.evaluation.metrics import metric_label
from sessrec.ui.charts.base import BLUE, GRAY, ORANGE, Style, axis, figure, styles
from sessrec.ui.components import text


def _styles(rows: pd.DataFrame) -> dict[str, Style]:
    return styles(dict(zip(rows["label"], rows["model"], strict=True)))


def _percent(rows: pd.DataFrame, metric: str) -> list[list[float]]:
    """The means, the lows and the highs. Without an interval, its bounds are the mean."""
    return [
        (100 * rows[metric + end].fillna(rows[metric])).tolist() for end in ("", "_low", "_high")
    ]


def _span(rows: pd.DataFrame, metric: str, below: float, above: float) -> list[float]:
    """An axis's range that holds every interval, with these shares of room."""
    _, lows, highs = _percent(rows, metric)
    width = max(highs) - min(lows) or 10
    return [min(lows) - below * width, max(highs) + above * width]


def _whiskers(rows: pd.DataFrame, metric: str) -> dict[str, Any]:
    above, below = (100 * (rows[metric + end] - rows[metric]).abs() for end in ("_high", "_low"))
    return {"array": above.tolist(), "arrayminus": below.tolist(), "thickness": 1.5, "width": 4}


def _marks(label: str, rows: pd.DataFrame, metric: str, style: Style) -> dict[str, Any]:
    """`customdata` is the label, the group, and the bounds."""
    means, lows, highs = _percent(rows, metric)
    return {
        "type": "scatter",
        "name": text.escape_plotly(label),
        "legendgroup": label,
        "x": rows["group"].tolist(),
        "y": means,
        "line": {"color": style.color, "dash": style.dash},
        "marker": {
            "symbol": style.symbol,
            "opacity": 1,
            "size": [16 if own else 9 for own in rows.get("is_own", [False] * len(rows))],
        },
        "customdata": [[label, *rest] for rest in zip(rows["group"], lows, highs, strict=True)],
        "hovertemplate": "%{y:.2f}% [%{customdata[2]:.2f}, %{customdata[3]:.2f}]",
    }


def curves(
    rows: pd.DataFrame, metric: str, x_title: str, order: list[str], counts: bool = False
) -> go.Figure:
    """A line and a confidence band for each label, over the values of `group`.

    Args:
        rows: One for each label and group.
        metric: The column to plot.
        x_title: What the groups are.
        order: The groups, from left to right.
        counts: Whether to add bars of each group's number of examples.
    """
    lines, bands = [], []
    for label, style in _styles(rows).items():
        own = rows[rows["label"] == label]
        _, lows, highs = _percent(own, metric)
        lines.append({**_marks(label, own, metric, style), "mode": "lines+markers"})
        bands.append(
            {
                "type": "scatter",
                "mode": "none",
                "x": [*own["group"], *own["group"][::-1]],
                "y": highs + lows[::-1],
                "fill": "toself",
                "fillcolor": style.color,
                "opacity": 0.16,
                "legendgroup": label,
                "showlegend": False,
                "hoverinfo": "skip",
            }
        )
    layout: dict[str, Any] = {
        "xaxis": axis(
            x_title, type="category", categoryarray=order, anchor="y2" if counts else "y"
        ),
        "yaxis": axis(f"{metric_label(metric)} in %", domain=[0.26 if counts else 0, 1]),
    }
    if counts:
        sizes = rows.drop_duplicates("group")
        bars = {
            "type": "bar",
            "x": sizes["group"].tolist(),
            "y": sizes["examples"].tolist(),
            "yaxis": "y2",
        }
        lines.append(
            {
                **bars,
                "marker": {"color": GRAY},
                "showlegend": False,
                "hovertemplate": "%{y:,} examples<extra></extra>",
            }
        )
        layout["yaxis2"] = axis("Examples", domain=[0, 0.18], nticks=3)
    return figure(bands + lines, 470, showlegend=True, **layout)


def dot_plot(rows: pd.DataFrame, metric: str, x_title: str, order: list[str]) -> go.Figure:
    """Like `curves`, for groups on no scale: marks and intervals side by side.

    It plots `metric` from `rows`, for the groups in `order`, on an axis called `x_title`.
    """
    traces = []
    for label, style in _styles(rows).items():
        own = rows[rows["label"] == label]
        traces.append(
            {
                **_marks(label, own, metric, style),
                "mode": "markers+text",
                "texttemplate": " %{y:.1f}",
                "textposition": "middle right",
                "error_y": {**_whiskers(own, metric), "width": 0},
            }
        )
    return figure(
        traces,
        420,
        showlegend=True,
        scattermode="group",
        scattergap=0.5,
        xaxis=axis(x_title, type="category", categoryarray=order),
        yaxis=axis(f"{metric_label(metric)} in %", range=_span(rows, metric, 0.08, 0.08)),
    )


def leaderboard(rows: pd.DataFrame, metric: str) -> go.Figure:
    """A mark and an interval of the `metric` for each of the `rows`, in their order."""
    traces = []
    for label, style in _styles(rows).items():
        own = rows[rows["label"] == label]
        (mean,), _, (high,) = _percent(own, metric)
        shared = {
            "type": "scatter",
            "y": [text.escape_plotly(label)],
            "hoverinfo": "skip",
            "cliponaxis": False,
        }
        marker = {"color": style.color, "size": 10}
        traces.append(
            {
                **shared,
                "mode": "markers",
                "x": [mean],
                "marker": marker,
                "error_x": {**_whiskers(own, metric), "color": style.color},
            }
        )
        traces.append(
            {
                **shared,
                "mode": "text",
                "x": [high],
                "text": [f"  {mean:.2f}"],
                "textposition": "middle right",
            }
        )
    return figure(
        traces,
        90 + 28 * len(rows),
        showlegend=False,
        xaxis=axis(
            f"{metric_label(metric)} in %, with its 95% interval",
            range=_span(rows, metric, 0.03, 0.1),
            showgrid=True,
        ),
        yaxis={"autorange": "reversed", "type": "category", "dtick": 1},
    )


def learning_curves(history: list[dict[str, Any]]) -> go.Figure:
    """Training loss and validation Recall@20 for each pass in a job's `history`."""
    shared = {"type": "scatter", "mode": "lines+markers", "hovertemplate": "%{text}: %{y:.3f}"}
    numbers = list(range(1, len(history) + 1))
    steps = [text.escape_plotly(entry["step"]) for entry in history]
    loss = {
        "name": "Training loss",
        "y": [entry["loss"] for entry in history],
        "line": {"color": BLUE},
    }
    recall = {
        "name": "Validation Recall@20",
        "y": [
            100 * entry["validation"]["recall@20"] if "validation" in entry else None
            for entry in history
        ],
        "yaxis": "y2",
        "line": {"color": ORANGE, "dash": "dash"},
        "marker": {"symbol": "square"},
    }
    return figure(
        [{**shared, "x": numbers, "text": steps, **trace} for trace in (loss, recall)],
        280,
        xaxis=axis("Pass", dtick=1 + len(history) // 20, range=[0.5, max(len(history), 5) + 0.5]),
        yaxis=axis("Loss"),
        yaxis2=axis(
            "Recall@20 in %", overlaying="y", side="right", showgrid=False, tickmode="auto"
        ),
    )
