"""Colors and layout that all figures share."""

from collections.abc import Mapping
from itertools import cycle
from typing import Any, NamedTuple

import pandas as pd
import plotly.graph_objects as go

from sessrec.models.registry import available_models

# These six are Okabe and Ito's, which read on light and dark pages and with color blindness.
BLUE, ORANGE, GREEN, PINK, SKY, RED = (
    "#0072b2",
    "#e69f00",
    "#009e73",
    "#cc79a7",
    "#56b4e9",
    "#d55e00",
)
GRAY = "#8c939d"
SERIES = (
    BLUE, ORANGE, GREEN, PINK, SKY, GRAY, "#a08c72", "#a6a416", RED,
    "#8e6bd8", "#6b8e9e", "#12aab5", "#e8506e", "#69a832", "#b5651d", "#6479e8", "#c04fc4",
)  # fmt: skip
SYMBOLS = ("circle", "square", "diamond", "triangle-up", "x", "triangle-down", "cross", "hexagon")
VALIDATE = False
"""Checking a figure takes longer than a prediction does, so only the tests turn it on."""

_DASHES = ("solid", "dash", "dot", "dashdot")


class Style(NamedTuple):
    color: str
    symbol: str
    dash: str


def color_of(model: str) -> str:
    """Each model keeps its color on every page."""
    names = [*available_models(), model]  # Recorded results may be of a model that is absent.
    return SERIES[names.index(model) % len(SERIES)]


def styles(models: Mapping[str, str]) -> dict[str, Style]:
    """For each label: its model's color, a marker of its own, and dashes if the color is taken."""
    dashes = {model: cycle(_DASHES) for model in models.values()}
    symbols = dict(zip(sorted(models), cycle(SYMBOLS)))  # The same on pages that order them anew.
    return {
        label: Style(color_of(model), symbols[label], next(dashes[model]))
        for label, model in models.items()
    }


def figure(traces: list[dict[str, Any]], height: int, **layout: Any) -> go.Figure:
    frame = {
        "height": height,
        "margin": {"l": 10, "r": 10, "t": 30, "b": 10},
        "legend": {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom"},
    }
    return go.Figure(traces, {**frame, **layout}, _validate=VALIDATE)


def axis(title: str, **more: Any) -> dict[str, Any]:
    return {"title": {"text": title}, **more}


def age_unit(days: "pd.Series[float]") -> tuple[str, float]:
    """An axis's title, and its units in a day."""
    return ("Age in days", 1) if days.max() >= 1 else ("Age in hours", 24)


def level(y: float) -> dict[str, Any]:
    """A dotted line across the plot."""
    across = {"type": "line", "xref": "paper", "x0": 0, "x1": 1, "y0": y, "y1": y}
    return {**across, "line": {"color": GRAY, "dash": "dot"}}
