"""The demo's first build, which every page reports on."""

import functools

import streamlit as st

from sessrec.errors import SessrecError
from sessrec.experiments import demo, jobs
from sessrec.ui.components import text
from sessrec.ui.server import access
from sessrec.ui.state import cache
from sessrec.ui.training import jobs as job_panels


@functools.cache
def start() -> str:
    """Start the build if it is needed, once for each server. Returns what stood in the way."""
    try:
        if not demo.is_built():
            jobs.start("Building the demo", "demo", device=cache.device().type)
    except SessrecError as error:
        return str(error)
    return ""


def show_status(show_failure: bool) -> None:
    """Show the build's progress or, with `show_failure`, why there is no demo."""
    obstacle = start() if access.can_write() else ""
    job = next(iter(jobs.jobs("demo")), None)
    if job and job.is_active:
        job_panels.show_progress(
            job, "A simulated shop and three models. This takes a minute or two, once."
        )
    elif show_failure and access.can_write() and not demo.is_built():
        cause = obstacle or (job and job.error) or ""
        st.warning(f"The demo is not built. {text.escape_markdown(cause)}")
        st.button("Build the demo", on_click=start.cache_clear)
