"""A visitor's view, as texts by key. The URL shows those that the page reads.

Streamlit's own binding of widgets to the URL cannot hold what no widget holds, such as the step,
and loses what one page sets for another. So this is the URL's only writer.
"""

import time
from dataclasses import dataclass, field

import streamlit as st

_DRAWING_SECONDS = 0.04


@dataclass
class _View:
    values: dict[str, str] = field(default_factory=dict)
    page: str = ""
    read: set[str] = field(default_factory=set)  # Since the page last ran in full.
    published: dict[str, str] = field(default_factory=dict)
    went_back: bool = False


def _view() -> _View:
    view: _View = st.session_state.setdefault("_view", _View())
    return view


def enter(page: str) -> None:
    """Begin a full run of a page, and follow the URL if a link or the browser's Back set it."""
    view, shown = _view(), st.query_params.to_dict()
    if view.page != page:
        view.page, view.published = page, {}
    view.went_back = bool(view.published) and shown != view.published
    if shown and shown != view.published:
        view.values |= dict.fromkeys(view.published, "") | shown
    view.read, view.published = set(), shown


def read(key: str) -> str:
    _view().read.add(key)
    return _view().values.get(key, "")


def number(key: str, default: int) -> int:
    value = read(key)
    return int(value) if value.isdecimal() and len(value) < 11 else default


def write(**values: object) -> None:
    _view().values |= {key: str(value) for key, value in values.items()}


def publish() -> None:
    """All changes as one entry of the browser's history, and none that would undo its Back."""
    view = _view()
    values = {key: view.values[key] for key in sorted(view.read) if view.values.get(key)}
    if values != view.published and not view.went_back:
        time.sleep(_DRAWING_SECONDS)  # The browser should draw first: a new URL keeps it busy.
        st.query_params.from_dict(values)
        view.published = values
    view.went_back = False
