"""What surrounds every page: navigation, the demo's progress, and readable errors.

Pages are found by Streamlit's discovery of `pages/`, and each enters this frame itself. With
`st.navigation`, a deep link that is a server's first request would skip the entry script.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager

import streamlit as st

from sessrec.errors import SessrecError
from sessrec.ui import state, text
from sessrec.workspace.listing import Contents, contents

PAGES = {
    "Home": ("app.py", ":material/home:"),
    "Session explorer": ("pages/explorer.py", ":material/footprint:"),
    "Ablations": ("pages/ablations.py", ":material/monitoring:"),
}
SIMULATED = "This shop is simulated: its products and clicks come from a seeded generator."


def link(title: str) -> None:
    script, icon = PAGES[title]
    st.page_link(script, label=title, icon=icon)


@contextmanager
def page(title: str) -> Iterator[Contents]:
    """Draw the frame, and hand the page the workspace's contents."""
    st.set_page_config(f"{title} · sessrec", "🧭", layout="wide")
    st.html("<style>.stMainBlockContainer { padding: 4.4rem 2.5rem 3rem }</style>")
    with st.container(horizontal=True):
        for name in PAGES:
            link(name)
    try:
        build = state.demo_build()
        with st.container():  # Always there, so that the page below keeps its place.
            building = not build.finished.is_set()
            found = contents()
            if building:
                _demo_progress(len(found.runs))
            elif build.error and (title == "Home" or found.runs.empty):
                st.warning(f"The demo was not built. {text.markdown(build.error)}")
        yield found
    except SessrecError as error:
        st.error(text.markdown(str(error)))


@st.fragment(run_every=0.5)
def _demo_progress(runs_shown: int) -> None:
    build = state.demo_build()
    if build.finished.is_set() or len(contents().runs) != runs_shown:
        st.rerun()
    step, share = build.status
    with st.container(border=True):
        st.markdown(
            "**Building the demo**: a simulated shop and two trained models. This happens once "
            f"and takes about a minute ({time.monotonic() - build.started:.0f} s so far)."
        )
        st.progress(share, text.markdown(step))


def require_runs(found: Contents) -> None:
    if found.runs.empty:
        st.info("This page opens once there is a trained run, from the demo or `sessrec train`.")
        st.stop()
