"""A background job: its progress while it runs, and how it ended."""

import time
from typing import Any

import streamlit as st

from sessrec.experiments import jobs
from sessrec.experiments.jobs import Job
from sessrec.ui.charts import results as charts
from sessrec.ui.components import text, widgets
from sessrec.ui.server import access
from sessrec.workspace.folders import RUNS


def start(title: str, verb: str, **arguments: Any) -> None:
    """Start the job `verb` with its `arguments` under a `title`, unless the server is read-only."""
    access.require_write()
    jobs.start(title, verb, **arguments)


def cancel(job: Job) -> None:
    """Stop the `job`, unless the server is read-only."""
    access.require_write()
    job.cancel()


def dismiss(job: Job) -> None:
    """Take an ended `job` off the list, unless the server is read-only."""
    access.require_write()
    job.dismiss()


def resume(job: Job) -> None:
    """Start the `job`'s work again, which goes on from what it had finished."""
    start(job.title, job.verb, **job.arguments)
    dismiss(job)


def show_progress(job: Job, note: str = "") -> None:
    """Follow an active `job`, with a `note`. The page reruns when it ends or a run appears."""
    _follow(job.id, job.verb, note, len(RUNS.names()))


@st.fragment(run_every=1)
def _follow(job_id: str, verb: str, note: str, runs: int) -> None:
    job = next((job for job in jobs.jobs(verb) if job.id == job_id), None)
    if job is None or not job.is_active or len(RUNS.names()) != runs:
        st.rerun()
    with st.container(border=True):
        with st.container(horizontal=True, vertical_alignment="center"):
            seconds = time.time() - job.created
            st.markdown(
                f"**{text.escape_markdown(job.title)}** ({seconds:.0f} s so far). {note}",
                width="stretch",
            )
            if access.can_write():
                st.button("Cancel", key=f"cancel-{job.id}", on_click=cancel, args=[job])
        st.progress(job.share, text.escape_markdown(job.step))
        learning_curves(job)


def learning_curves(job: Job) -> None:
    """Chart the `job`'s passes, if it has finished any."""
    if job.history:
        widgets.chart(charts.learning_curves(job.history), f"learning-{job.id}")


def show_outcome(job: Job) -> None:
    """Say whether the `job` was done, failed or was canceled."""
    title = text.escape_markdown(job.title)
    if job.state == "failed":
        st.error(f"**{title}** failed. {text.escape_markdown(job.error or '')}")
    elif job.state == "canceled":
        st.info(f"**{title}** was canceled. Any epochs that it finished are kept.")
    else:
        st.success(f"**{title}** is done.")
