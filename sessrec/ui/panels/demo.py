"""The demo's first build, which every page reports on."""

from functools import cache

import streamlit as st

from sessrec.errors import SessrecError
from sessrec.experiments import demo, jobs
from sessrec.ui import access, state, text
from sessrec.ui.panels import jobs as job_panels


@cache
def start() -> str:
    """Start the build if it is needed, once for each server. Returns what stood in the way."""
    try:
        if not demo.is_built():
            jobs.start("Building the demo", "demo", device=state.device().type)
    except SessrecError as error:
        return str(error)
    return ""


def report(show_failure: bool) -> None:
    obstacle = start() if access.can_write() else ""
    job = next(iter(jobs.jobs("demo")), None)
    if job and job.is_active:
        job_panels.watch(
            job, "A simulated shop and three models. This takes a minute or two, once."
        )
    elif show_failure and access.can_write() and not demo.is_built():
        cause = obstacle or (job and job.error) or ""
        st.warning(f"The demo is not built. {text.markdown(cause)}")
        st.button("Build the demo", on_click=start.cache_clear)
