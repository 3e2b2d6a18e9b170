"""What surrounds every page: navigation, the demo's progress, and readable errors.

Streamlit finds the pages in `pages/`, and each calls `page` itself. With `st.navigation`, a deep
link that is a server's first request would skip the entry script.
"""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import streamlit as st

from sessrec.errors import SessrecError, describe_error
from sessrec.ui import internals
from sessrec.ui.components import text
from sessrec.ui.state import url
from sessrec.ui.training import demo
from sessrec.workspace.folders import RUNS
from sessrec.workspace.listing import Contents, contents

PAGES = {
    "Home": ("app.py", ":material/home:"),
    "Explorer": ("pages/explorer.py", ":material/footprint:"),
    "Live demo": ("pages/live.py", ":material/storefront:"),
    "Ablations": ("pages/ablations.py", ":material/monitoring:"),
    "Compare": ("pages/compare.py", ":material/leaderboard:"),
    "Item map": ("pages/map.py", ":material/scatter_plot:"),
    "Data": ("pages/data.py", ":material/upload_file:"),
    "Train": ("pages/train.py", ":material/model_training:"),
}
SIMULATED = "This shop is simulated: its products and clicks come from a seeded generator."


def link(title: str, label: str | None = None) -> None:
    """Show a link to the page with this `title`, under another `label` if one is given."""
    script, icon = PAGES[title]
    st.page_link(script, label=label or title, icon=icon)


def switch_page(title: str, **view: object) -> None:
    """Leave for the page with this `title`, with the URL parameters in `view`."""
    url.write(**view)
    st.switch_page(PAGES[title][0])


@contextmanager
def section() -> Iterator[None]:
    """Wrap a page, or a part that reruns alone: show its errors, then update the URL."""
    try:
        yield
    except SessrecError as error:
        st.error(text.escape_markdown(str(error)))
    except Exception as error:
        logging.getLogger(__name__).exception("A page failed")
        st.error(
            f"Something unexpected went wrong ({text.escape_markdown(describe_error(error))}). "
            "Reload the page. The server's terminal has the details."
        )
    url.publish()


@contextmanager
def page(title: str) -> Iterator[Contents]:
    """Begin the page with this `title`, and yield the workspace's contents."""
    st.set_page_config(f"{title} · sessrec", "🧭", layout="wide")
    st.html(internals.PAGE_STYLE)
    url.begin_page(title)
    with st.container(horizontal=True, gap="xsmall"):
        for name in PAGES:
            link(name)
        st.html(internals.HISTORY_SCRIPT, unsafe_allow_javascript=True)
    with st.container():  # Always there, so that the page below keeps its place.
        demo.show_status(title == "Home" or not RUNS.names())
    found = contents()  # After the report, which reruns the page for any run that it did not see.
    with section():
        yield found


def show_warnings(problems: Iterable[str]) -> None:
    """Show each of the `problems` as plain text in a warning."""
    for problem in problems:
        st.warning(text.escape_markdown(problem))


def require_runs(found: Contents) -> None:
    """End the page with advice if no run was `found` in the workspace."""
    if found.runs.empty:
        show_warnings(found.problems)
        st.info("This page opens once there is a trained run, from the demo or the Train page.")
        st.stop()
