"""A dataset's summary and charts, made once for all visitors."""

from typing import Any

import plotly.graph_objects as go
import streamlit as st

from sessrec.ui.charts import datasets as charts
from sessrec.workspace.datasets import load_dataset
from sessrec.workspace.folders import DATASETS


def dataset_overview(dataset: str) -> tuple[dict[str, Any], dict[str, go.Figure]]:
    """The summary of the `dataset` of this name, and its charts by their keys."""
    summary = DATASETS.manifest(dataset)
    return _overview(dataset, summary["hash"], str(summary["dropped"]), str(summary.get("reading")))


@st.cache_resource(max_entries=20, show_spinner="Opening the dataset")
def _overview(name: str, *identity: str) -> tuple[dict[str, Any], dict[str, go.Figure]]:
    dataset = load_dataset(name)
    figures = {
        "session-lengths": charts.session_lengths(dataset),
        "item-popularity": charts.item_popularity(dataset),
    }
    if dataset.timed:
        figures["clicks-over-time"] = charts.clicks_over_time(dataset)
    return dataset.summary(), figures
