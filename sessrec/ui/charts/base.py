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
    "#c2185b", "#00897b", "#7b4fb0", "#827717",
)  # fmt: skip
SYMBOLS = ("circle", "square", "diamond", "triangle-up", "x", "triangle-down", "cross", "hexagon")
_DASHES = ("solid", "dash", "dot", "dashdot")


class Style(NamedTuple):
    """How one run's line is drawn."""

    color: str
    symbol: str
    dash: str


def color_of(model: str) -> str:
    """The color that a `model` has on every page."""
    names = [*available_models(), model]  # Recorded results may be of a model that is absent.
    return SERIES[names.index(model) % len(SERIES)]


def styles(models: Mapping[str, str]) -> dict[str, Style]:
    """A style for each label in `models`, which maps labels to their models' names.

    Each gets its model's color, a marker of its own, and dashes if the color is taken.
    """
    colors = {label: color_of(model) for label, model in models.items()}
    dashes = {color: cycle(_DASHES) for color in colors.values()}
    symbols = dict(zip(sorted(models), cycle(SYMBOLS)))  # The same on pages that order them anew.
    return {
        label: Style(color, symbols[label], next(dashes[color])) for label, color in colors.items()
    }


def figure(traces: list[dict[str, Any]], height: int, **layout: Any) -> go.Figure:
    """A figure of `traces`, `height` pixels high, with `layout` on top of the shared one."""
    defaults = {
        "height": height,
        "margin": {"l": 10, "r": 10, "t": 30, "b": 10},
        "legend": {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom"},
    }
    return go.Figure(traces, {**defaults, **layout})


def axis(title: str, **kwargs: Any) -> dict[str, Any]:
    """An axis with this `title`. `kwargs` are its other Plotly properties."""
    return {"title": {"text": title}, **kwargs}


def age_unit(days: "pd.Series[float]") -> tuple[str, float]:
    """The title of an axis for ages of these `days`, and how many of its units make a day."""
    return ("Age in days", 1) if days.max() >= 1 else ("Age in hours", 24)


def horizontal_line(y: float) -> dict[str, Any]:
    """A dotted line across the plot, at the height `y`."""
    line = {"type": "line", "xref": "paper", "x0": 0, "x1": 1, "y0": y, "y1": y}
    return {**line, "line": {"color": GRAY, "dash": "dot"}}
