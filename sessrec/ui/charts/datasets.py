"""What a dataset looks like."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from sessrec.data.dataset import Dataset
from sessrec.ui.charts.base import BLUE, GRAY, ORANGE, axis, figure

_LONGEST_SHOWN, _POINTS, _BINS = 15, 200, 80


def session_lengths(dataset: Dataset) -> go.Figure:
    """A histogram of the lengths of the `dataset`'s sessions."""
    counts = np.bincount(dataset.sessions.lengths.clip(max=_LONGEST_SHOWN))[1:]
    labels = [f"{n}+" if n == _LONGEST_SHOWN else str(n) for n in range(1, len(counts) + 1)]
    bars = {"type": "bar", "x": labels, "y": counts, "marker": {"color": BLUE}}
    return figure(
        [bars],
        280,
        xaxis=axis("Clicks in the session", type="category", tickangle=0),
        yaxis=axis("Sessions"),
    )


def item_popularity(dataset: Dataset) -> go.Figure:
    """The training clicks of the `dataset`'s items by rank, on log axes."""
    clicks = dataset.items.train_clicks
    ranks = np.unique(np.geomspace(1, len(clicks), _POINTS).round().astype(int))
    line = {
        "type": "scatter",
        "mode": "lines",
        "x": ranks,
        "y": clicks[ranks - 1],
        "line": {"color": BLUE},
    }
    return figure(
        [line],
        280,
        xaxis=axis("Items, most clicked first", type="log", dtick=1),
        yaxis=axis("Training clicks", type="log", dtick=1),
    )


def clicks_over_time(dataset: Dataset) -> go.Figure:
    """The `dataset`'s clicks by when their sessions ended, with a line at the split."""
    sessions = dataset.sessions
    span = max(np.ptp(sessions.ended), 1)
    # In whole days or hours, so that no bar holds more of them than the next.
    unit = next((unit for unit in (86_400, 3600, 60) if span > 10 * unit), 1)
    width = unit * np.ceil(span / unit / _BINS)
    start = sessions.ended[0] // unit * unit
    bins = ((sessions.ended - start) // width).astype(int)
    middles = pd.to_datetime(start + width * (np.arange(bins[-1] + 1) + 0.5), unit="s")
    looks = {
        "train": {"color": BLUE},
        "test": {"color": ORANGE, "pattern": {"shape": "/", "fillmode": "overlay"}},
    }
    traces = [
        {
            "type": "bar",
            "name": name,
            "x": middles.astype(str).tolist(),
            "y": np.bincount(bins, sessions.lengths * rows),
            "marker": looks[name],
        }
        for name, rows in (("train", ~dataset.is_test), ("test", dataset.is_test))
    ]
    firsts = pd.to_datetime(sessions.ended[dataset.is_test][:1], unit="s").astype(str)
    lines = [
        {
            "type": "line",
            "x0": at,
            "x1": at,
            "yref": "paper",
            "y0": 0,
            "y1": 1,
            "line": {"color": GRAY, "dash": "dash"},
        }
        for at in firsts
    ]
    notes = [
        {"x": at, "yref": "paper", "y": 1, "text": "split ", "xanchor": "right", "showarrow": False}
        for at in firsts
    ]
    return figure(
        traces,
        280,
        barmode="stack",
        shapes=lines,
        annotations=notes,
        xaxis=axis("Time (UTC)"),
        yaxis=axis("Clicks"),
    )
