"""One prediction's neighbors. A point's `customdata` is the neighbor's number."""

from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from sessrec.data.arrays import Float32s
from sessrec.data.times import DAY
from sessrec.modeling.trace import Stage, TimeWeighting
from sessrec.ui.charts.base import GRAY, SERIES, SYMBOLS, age_unit, axis, figure, horizontal_line

_HOVER = "Neighbor %{customdata[0]}, weight %{customdata[1]:.2f}%<extra></extra>"


def _points(neighbors: pd.DataFrame) -> list[list[Any]]:
    return [
        [number, weight]
        for number, weight in zip(
            neighbors["number"].tolist(), neighbors["weight"].tolist(), strict=True
        )
    ]


def _head(number: int, heads: int) -> dict[str, Any]:
    return {
        "type": "scatter",
        "name": f"head {number + 1}" if heads > 1 else "this query",
        "legendgroup": str(number),
        "line": {"color": SERIES[number % len(SERIES)]},
        "marker": {"symbol": SYMBOLS[number % len(SYMBOLS)], "size": 7},
    }


def time_curve(neighbors: pd.DataFrame, time_weighting: TimeWeighting) -> go.Figure:
    """The factor that `time_weighting` puts on any age, with the `neighbors` as marks."""
    title, factor = age_unit(neighbors["age"])
    days = neighbors["age"].to_numpy()
    ages = np.union1d(
        np.linspace(time_weighting.ages.min(), time_weighting.ages.max(), 80), time_weighting.ages
    ).astype(np.float32)
    along = factor * (days[0] + (ages - time_weighting.ages[0]) / DAY)
    traces = []
    for number, (curve, own) in enumerate(
        zip(time_weighting.weigh(ages), time_weighting.weigh(time_weighting.ages), strict=True)
    ):
        head = _head(number, len(time_weighting.content))
        marks = {
            "x": factor * days,
            "y": own,
            "customdata": _points(neighbors),
            "hovertemplate": _HOVER,
        }
        traces.append({**head, "mode": "markers", **marks})
        traces.append(
            {
                **head,
                "mode": "lines",
                "x": along,
                "y": curve,
                "showlegend": False,
                "hoverinfo": "skip",
            }
        )
    return figure(
        traces,
        300,
        showlegend=len(time_weighting.content) > 1,
        shapes=[horizontal_line(1)],
        xaxis=axis(title),
        yaxis=axis("Time weight (1: no effect)", rangemode="tozero"),
    )


def _log_axis(values: Float32s) -> dict[str, Any]:
    """Only where the values span a factor of 20 or more."""
    if values.max() < 20 * values.min():
        return {}
    return {
        "type": "log",
        "dtick": 1 + int(np.ptp(np.log10(values.clip(min=1e-30)))) // 6,
        "exponentformat": "power",
    }


def content_and_time(neighbors: pd.DataFrame, time_weighting: TimeWeighting) -> go.Figure:
    """Content weight against time weight, for each of the `neighbors` in each head.

    Both come from `time_weighting`, and their product is the neighbor's weight in that head.
    """
    marks = {"mode": "markers", "customdata": _points(neighbors), "hovertemplate": _HOVER}
    traces = [
        {**_head(number, len(time_weighting.content)), **marks, "x": 100 * content, "y": time}
        for number, (content, time) in enumerate(
            zip(time_weighting.content, time_weighting.weigh(time_weighting.ages), strict=True)
        )
    ]
    return figure(
        traces,
        300,
        showlegend=len(traces) > 1,
        shapes=[horizontal_line(1)],
        xaxis=axis("Content weight in %", **_log_axis(100 * time_weighting.content)),
        yaxis=axis(
            "Time weight (1: no effect)", **_log_axis(time_weighting.weigh(time_weighting.ages))
        ),
    )


def funnel(stages: list[Stage], color: str) -> go.Figure:
    """What each of a search's `stages` leaves, with the intent's matches in `color`."""
    entries = np.array([stage.entries for stage in stages])
    matches = np.array([stage.matches or 0 for stage in stages])
    shares = 100 * matches / entries.clip(min=1)
    bars = {
        "type": "bar",
        "orientation": "h",
        "y": list(range(len(stages))),
        "width": 0.4,
        "hoverinfo": "skip",
    }
    hatched = {"color": GRAY, "pattern": {"shape": "/"}}
    traces = [
        {**bars, "name": "intent matches", "x": shares, "marker": {"color": color}},
        {**bars, "name": "filler", "x": (100 - shares) * (entries > 0), "marker": hatched},
    ]
    above = {"x": 0, "xanchor": "left", "showarrow": False}
    notes = [
        {
            **above,
            "y": at - 0.37,
            "text": f"<b>{label.capitalize()}: {count:,}</b>, with {found:,} matches",
        }
        for at, (label, count, found) in enumerate(stages)
    ]
    return figure(
        traces,
        300,
        barmode="stack",
        annotations=notes,
        legend={"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom", "traceorder": "normal"},
        xaxis=axis("Share of the stage in %", range=[0, 100]),
        yaxis={"range": [len(stages) - 0.6, -0.6], "visible": False},
    )


def gate(openings: Float32s, color: str) -> go.Figure:
    """Bars in `color` of the gate's `openings`, one for each dimension, widest first."""
    bars = {"type": "bar", "x": np.arange(1, len(openings) + 1), "y": np.sort(openings)[::-1]}
    return figure(
        [{**bars, "marker": {"color": color}, "hovertemplate": "%{y:.3f}<extra></extra>"}],
        300,
        xaxis=axis("Dimensions of the vector, sorted"),
        yaxis=axis("Neighbors' share", range=[0, 1]),
    )
