"""What surrounds every page: navigation, the demo's progress, and readable errors.

Pages are found by Streamlit's discovery of `pages/`, and each enters this frame itself. With
`st.navigation`, a deep link that is a server's first request would skip the entry script.
"""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import streamlit as st

from sessrec.errors import SessrecError, describe_error
from sessrec.ui import text, url
from sessrec.ui.panels import demo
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

_STYLE = """<style>
.stMainBlockContainer { padding: 4rem 2.2rem 3rem }
.stMain h3 { font-size: 1.3rem; padding: 0.3rem 0 }
.stMain [data-stale] { opacity: 1 !important; transition: none !important }
.stMain .stElementContainer:has(> .stHtml > script) { display: none }
</style>"""
_SCRIPT = f"<script>{Path(__file__).with_name('history.js').read_text('utf-8')}</script>"


def link(title: str, label: str | None = None) -> None:
    script, icon = PAGES[title]
    st.page_link(script, label=label or title, icon=icon)


def go_to(title: str, **view: object) -> None:
    url.write(**view)
    st.switch_page(PAGES[title][0])


@contextmanager
def part() -> Iterator[None]:
    """A page, or a part that reruns alone. Its errors become messages, and its view a URL."""
    try:
        yield
    except SessrecError as error:
        st.error(text.markdown(str(error)))
    except Exception as error:
        logging.getLogger(__name__).exception("A page failed")
        st.error(
            f"Something unexpected went wrong ({text.markdown(describe_error(error))}). "
            "Reload the page. The server's terminal has the details."
        )
    url.publish()


@contextmanager
def page(title: str) -> Iterator[Contents]:
    """Draw the frame, and hand the page the workspace's contents."""
    st.set_page_config(f"{title} · sessrec", "🧭", layout="wide")
    st.html(_STYLE)
    url.enter(title)
    with st.container(horizontal=True, gap="xsmall"):
        for name in PAGES:
            link(name)
        st.html(_SCRIPT, unsafe_allow_javascript=True)
    with st.container():  # Always there, so that the page below keeps its place.
        demo.report(title == "Home" or not RUNS.names())
    found = contents()  # After the report, which reruns the page for any run that it did not see.
    with part():
        yield found


def warn(problems: Iterable[str]) -> None:
    for problem in problems:
        st.warning(text.markdown(problem))


def require_runs(found: Contents) -> None:
    if found.runs.empty:
        warn(found.problems)
        st.info("This page opens once there is a trained run, from the demo or the Train page.")
        st.stop()
