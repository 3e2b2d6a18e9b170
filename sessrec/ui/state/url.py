"""What a visitor is looking at, as URL parameters. The URL shows those that the page reads.

Streamlit's own binding of widgets to the URL cannot hold what no widget holds, such as the step,
and loses what one page sets for another. So this is the URL's only writer.
"""

import time
from dataclasses import dataclass, field

import streamlit as st

_DRAWING_SECONDS = 0.04
_VISIT = "_visit"  # history.js gives it a new value at each Back or Forward.


@dataclass
class _View:
    """One tab's parameters, for all pages, and what its URL was last known to show."""

    values: dict[str, str] = field(default_factory=dict)
    read: set[str] = field(default_factory=set)  # Since the page last ran in full.
    read_by_page: dict[str, set[str]] = field(default_factory=dict)  # Ever.
    page: str = ""
    visit: str = ""
    published: dict[str, str] = field(default_factory=dict)


def _view() -> _View:
    view: _View = st.session_state.setdefault("_view", _View())
    return view


def begin_page(page: str) -> None:
    """Begin a full run of a `page`, and follow the URL if a link or the browser's Back set it.

    At any other time the URL may lag behind the view, by a click that came just before.
    """
    view, shown = _view(), st.query_params.to_dict()
    visit = shown.pop(_VISIT, view.visit)
    view.read_by_page.setdefault(view.page, set()).update(view.read)
    if not view.page or visit != view.visit:
        cleared = dict.fromkeys(view.read_by_page.get(page, ()), "")
        view.values |= cleared | shown
    if page != view.page:
        view.published = shown
    view.page, view.visit, view.read = page, visit, set()


def current_page() -> str:
    """The title of the page that is running."""
    return _view().page


def peek(key: str) -> str:
    """The value of `key`, without making it part of this page's URL."""
    return _view().values.get(key, "")


def read(key: str) -> str:
    """The value of `key`, or "". Reading it makes it part of this page's URL."""
    _view().read.add(key)
    return peek(key)


def read_int(key: str, default: int) -> int:
    """The value of `key` as a whole number, or `default` if it is not one."""
    value = read(key)
    return int(value) if value.isdecimal() and len(value) < 11 else default


def write(**values: object) -> None:
    """Set parameters to these `values`, as text. An empty one is left out of the URL."""
    _view().values |= {key: str(value) for key, value in values.items()}


def publish() -> None:
    """Put all changes into the URL at once."""
    view = _view()
    values = {key: view.values[key] for key in sorted(view.read) if view.values.get(key)}
    # The browser sent its URL before the click, and may have heard of the last change since.
    if values != view.published or values != st.query_params.to_dict():
        time.sleep(_DRAWING_SECONDS)  # The browser should draw first: a new URL keeps it busy.
        st.query_params.from_dict(values)
        view.published = values
