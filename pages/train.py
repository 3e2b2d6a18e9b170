"""Train: start a training, and follow it and the earlier ones."""

import streamlit as st

from sessrec.experiments import jobs
from sessrec.models.registry import plugin_problems
from sessrec.ui import layout
from sessrec.ui.server import access
from sessrec.ui.training import jobs as job_panels
from sessrec.ui.training import train_form

with layout.page("Train") as found:
    choices, progress = st.columns([1, 2], gap="large")
    with choices, layout.section():
        st.subheader("Train a model", anchor=False)
        if access.can_write():
            layout.show_warnings(plugin_problems())
            train_form.form(found.datasets)
        else:
            st.info(access.READ_ONLY)
    with progress:
        st.subheader("Trainings", anchor=False)
        started = jobs.jobs("train")
        if not started:
            st.info("None yet. A training goes on if you leave or reload this page.")
        for job in started:
            if job.is_active:
                job_panels.show_progress(job)
            else:
                with st.container(border=True), layout.section():
                    train_form.show_ended_job(job, with_curves=job is started[0])
