"""Plotly figures, as pure functions of frames. No meaning rests on color alone."""

from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from sessrec.ui import text

# From the Okabe-Ito palette, which reads on light and dark pages and with color blindness.
BLUE, ORANGE, GREEN, PINK, SKY, RED = (
    "#0072b2",
    "#e69f00",
    "#009e73",
    "#cc79a7",
    "#56b4e9",
    "#d55e00",
)
GRAY = "#8c939d"
_SERIES = (BLUE, ORANGE, GREEN, PINK, SKY, RED, GRAY)
_SYMBOLS = ("circle", "square", "diamond", "triangle-up", "x", "triangle-down")

Style = tuple[str, str]


def _figure(traces: list[dict[str, Any]], height: int, **layout: Any) -> go.Figure:
    frame = {
        "height": height,
        "margin": {"l": 10, "r": 10, "t": 30, "b": 10},
        "legend": {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom"},
    }
    return go.Figure(traces, {**frame, **layout})


def _axis(title: str, **more: Any) -> dict[str, Any]:
    return {"title": {"text": title}, **more}


def _neighbor_hover(neighbors: pd.DataFrame) -> list[str]:
    return [
        f"Neighbor {number}, weight {weight:.1f}%<br>"
        + text.chart(text.shorten(", ".join(items), 70))
        for number, weight, items in neighbors[["number", "weight", "items"]].to_numpy()
    ]


def neighbor_map(neighbors: pd.DataFrame) -> go.Figure:
    """Similarity against age, with each neighbor's area in proportion to its weight."""
    across = "age" if "age" in neighbors else "number"
    largest = 30 if len(neighbors) <= 50 else 13
    points = neighbors.assign(
        size=largest * np.sqrt(neighbors["weight"] / neighbors["weight"].max())
    )
    lowest, highest = points["similarity"].agg(["min", "max"])
    groups = points.groupby(points.get("found_by", pd.Series("neighbor", points.index)))
    traces = [
        {
            "type": "scatter",
            "mode": "markers",
            "name": name,
            "cliponaxis": False,
            "x": group[across],
            "y": group["similarity"],
            "marker": {
                "size": group["size"].clip(lower=3),
                "color": GRAY if name == "recent filler" else BLUE,
                "symbol": "diamond-open" if name == "recent filler" else "circle",
                "opacity": 0.75,
            },
            "hovertext": _neighbor_hover(group),
            "hoverinfo": "text",
        }
        for name, group in groups
    ]
    return _figure(
        traces,
        300,
        showlegend="found_by" in neighbors,
        xaxis=_axis("Age in days" if across == "age" else "Neighbor", rangemode="tozero"),
        yaxis=_axis("Similarity", range=[min(0, lowest) - 0.05, max(1, highest) + 0.1]),
    )


def time_weights(neighbors: pd.DataFrame) -> go.Figure:
    """Each neighbor's time weight against its age."""
    trace = {
        "type": "scatter",
        "mode": "markers",
        "x": neighbors["age"],
        "y": neighbors["time_weight"],
        "marker": {"size": 9, "color": ORANGE},
        "hovertext": _neighbor_hover(neighbors),
        "hoverinfo": "text",
    }
    neutral = {"type": "line", "xref": "paper", "x0": 0, "x1": 1, "y0": 1, "y1": 1}
    return _figure(
        [trace],
        300,
        shapes=[{**neutral, "line": {"color": GRAY, "dash": "dot"}}],
        xaxis=_axis("Age in days"),
        yaxis=_axis("Time weight (1: no effect)", rangemode="tozero"),
    )


def waterfall(parts: pd.DataFrame) -> go.Figure:
    """Parts stacked end to end, down to the score that they sum to."""
    values = [*parts["value"], parts["value"].sum()]
    trace = {
        "type": "waterfall",
        "orientation": "h",
        "y": [text.chart(label) for label in (*parts["label"], "score")],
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
    return _figure(
        [trace],
        100 + 26 * len(values),
        xaxis=_axis("Score", range=[ends.min() - room, ends.max() + room]),
        yaxis={"autorange": "reversed", "type": "category"},
    )


def run_styles(names: list[str]) -> dict[str, Style]:
    """A color and a marker for each run."""
    return dict(zip(names, zip(cycle(_SERIES), cycle(_SYMBOLS)), strict=False))


def _curve(name: str, style: Style, x: Any, curve: pd.DataFrame, metric: str) -> dict[str, Any]:
    return {
        "type": "scatter",
        "mode": "lines+markers",
        "name": text.chart(name),
        "x": x,
        "y": 100 * curve[metric],
        "line": {"color": style[0]},
        "marker": {"symbol": style[1], "size": 8},
        "hovertemplate": "%{y:.2f}%",
    }


def metric_title(metric: str) -> str:
    return metric.capitalize() if metric.startswith("recall") else metric.upper()


def by_length(curves: dict[str, pd.DataFrame], styles: dict[str, Style], metric: str) -> go.Figure:
    """A line for each run, above the number of examples of each length."""
    counts = next(iter(curves.values()))
    lengths = counts["length"]
    traces = [_curve(name, styles[name], lengths, curve, metric) for name, curve in curves.items()]
    bars = {"type": "bar", "x": lengths, "y": counts["examples"], "yaxis": "y2", "name": "examples"}
    return _figure(
        [*traces, {**bars, "marker": {"color": GRAY}, "showlegend": False}],
        440,
        hovermode="x unified",
        showlegend=True,
        xaxis=_axis("Clicks so far", type="category", anchor="y2"),
        yaxis=_axis(f"{metric_title(metric)} in %", domain=[0.28, 1]),
        yaxis2=_axis("Examples", domain=[0, 0.2]),
    )


def by_k(curves: dict[str, pd.DataFrame], styles: dict[str, Style], metric: str) -> go.Figure:
    """A line for each run, with a larger marker at the k that it was trained with."""
    traces = []
    for name, curve in curves.items():
        trace = _curve(name, styles[name], curve["k"].astype(str), curve, metric)
        trace["marker"]["size"] = np.where(curve["trained"], 16, 8)
        traces.append(trace)
    ks = sorted({k for curve in curves.values() for k in curve["k"]})
    return _figure(
        traces,
        440,
        hovermode="x unified",
        showlegend=True,
        xaxis=_axis("Neighbors (k)", type="category", categoryarray=[str(k) for k in ks]),
        yaxis=_axis(f"{metric_title(metric)} in %"),
    )
