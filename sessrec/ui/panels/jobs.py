"""A background job: its progress while it runs, and how it ended."""

import time

import streamlit as st

from sessrec.experiments import jobs
from sessrec.experiments.jobs import Job
from sessrec.ui import state, text, widgets
from sessrec.ui.charts import results as charts
from sessrec.workspace.folders import RUNS


def watch(job: Job, note: str = "") -> None:
    """Follow an active job. The page reruns when the job ends or a new run appears."""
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
                f"**{text.markdown(job.title)}** ({seconds:.0f} s so far). {note}", width="stretch"
            )
            if state.can_write():
                st.button("Cancel", key=f"cancel-{job.id}", on_click=job.cancel)
        st.progress(job.share, text.markdown(job.step))
        learning_curves(job)


def learning_curves(job: Job) -> None:
    if job.history:
        widgets.chart(charts.learning(job.history), f"learning-{job.id}")


def outcome(job: Job) -> None:
    title = text.markdown(job.title)
    if job.state == "failed":
        st.error(f"**{title}** failed. {text.markdown(job.error or '')}")
    elif job.state == "canceled":
        st.info(f"**{title}** was canceled. Nothing half-finished was stored.")
    else:
        st.success(f"**{title}** is done.")
