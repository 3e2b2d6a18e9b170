"""The papers' figures as web pages that need no network. Each chart saves itself as SVG."""

import html
from pathlib import Path

import plotly.graph_objects as go
from plotly.io import templates
from plotly.offline import get_plotlyjs

from sessrec.evaluation.metrics import HEADLINE
from sessrec.experiments.results import ReproductionResults
from sessrec.ui.charts import results as charts
from sessrec.ui.results.recorded import RecordedResults

_ICM_SR = ["icm-sr", "icm-sr-narm", "sr-gnn", "csrm"]
_TSCIA = ["tscia-narm", "tscia-stamp"]


def write_figures(results: ReproductionResults, folder: Path) -> None:
    """Write a page into `folder` for each of the papers' figures, from these `results`."""
    pages: dict[str, list[str]] = {
        "icm-sr-figure-2": [],
        "tscia-figure-4": [],
        "tscia-figure-5": [],
    }
    for dataset in results.datasets:
        recorded = RecordedResults(results, dataset)
        lengths = recorded.sliced(_ICM_SR, "length")
        timing = recorded.curves(_TSCIA, "time_encoding", "retrained")
        for metric in HEADLINE:
            figure = charts.curves(
                lengths, metric, "Clicks so far", list(lengths["group"].unique()), True
            )
            pages["icm-sr-figure-2"].append(_section(dataset, figure))
            figure = charts.dot_plot(timing, metric, "Time encoding", ["false", "true"])
            pages["tscia-figure-4"].append(_section(dataset, figure))
            for method in ("retrained", "rescored"):
                ks = recorded.curves(_TSCIA, "k", method)
                figure = charts.curves(
                    ks, metric, "Neighbors (k)", sorted(set(ks["group"]), key=int)
                )
                pages["tscia-figure-5"].append(_section(f"{dataset}, {method} for each k", figure))
    (folder / "plotly.min.js").write_text(get_plotlyjs(), encoding="utf-8")
    head = '<!doctype html><meta charset="utf-8"><script src="plotly.min.js"></script>'
    for name, sections in pages.items():
        body = (
            f'<body style="font-family: sans-serif; max-width: 60em; margin: auto"><h1>{name}</h1>'
        )
        (folder / f"{name}.html").write_text(head + body + "".join(sections), encoding="utf-8")


def _section(heading: str, figure: go.Figure) -> str:
    config = {"displaylogo": False, "toImageButtonOptions": {"format": "svg"}}
    figure.update_layout(template=templates["plotly_white"])
    chart: str = figure.to_html(config=config, include_plotlyjs=False, full_html=False)
    return f"<h2>{html.escape(heading)}</h2>{chart}"
