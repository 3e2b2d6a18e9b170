"""Train: start a training, and follow it and the earlier ones."""

import streamlit as st

from sessrec.experiments import jobs
from sessrec.ui import access, frame
from sessrec.ui.panels import jobs as job_panels
from sessrec.ui.panels import training

with frame.page("Train") as found:
    choices, progress = st.columns([1, 2], gap="large")
    with choices, frame.part():
        st.subheader("Train a model", anchor=False)
        if not access.can_write():
            st.info(access.READ_ONLY)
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
            else:
                with st.container(border=True), frame.part():
                    training.ended(job, with_curves=job is started[0])
