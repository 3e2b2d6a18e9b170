"""Train: start a training, and follow it and the earlier ones."""

import streamlit as st

from sessrec.experiments import jobs
from sessrec.ui import finder, frame, state
from sessrec.ui.panels import jobs as job_panels
from sessrec.ui.panels import training

with frame.page("Train") as found:
    choices, progress = st.columns([1, 2], gap="large")
    with choices, frame.part():
        st.subheader("Train a model", anchor=False)
        if not state.can_write():
            st.info(frame.READ_ONLY)
        elif found.datasets.empty:
            st.info("There is no dataset yet. Import one on the Data page.")
        else:
            training.form(found.datasets)
    with progress:
        st.subheader("Trainings", anchor=False)
        started = jobs.jobs("train")
        if not started:
            st.info("None yet. A training goes on if you leave or reload this page.")
        for job in started:
            if job.is_active:
                job_panels.watch(job)
                continue
            with st.container(border=True):
                job_panels.outcome(job)
                if job is started[0]:
                    job_panels.learning_curves(job)
                with st.container(horizontal=True):
                    name = job.arguments["name"]
                    is_there = job.state == "done" and name in set(found.runs["name"])
                    if is_there and st.button("Open in the explorer", key=f"open-{job.id}"):
                        finder.explore(name)
                    if state.can_write():
                        st.button(
                            "Dismiss",
                            key=f"dismiss-{job.id}",
                            on_click=job.dismiss,
                            type="tertiary",
                        )
