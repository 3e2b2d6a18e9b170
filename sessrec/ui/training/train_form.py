"""The form that starts a training, and what can be done with one that has ended."""

from typing import Any, Literal, get_args, get_origin

import pandas as pd
import streamlit as st

from sessrec.errors import SessrecError
from sessrec.experiments import jobs
from sessrec.experiments.jobs import Job
from sessrec.modeling.config import Config
from sessrec.models.registry import available_models, describe_model, model_class
from sessrec.ui import terms
from sessrec.ui.components import text, url_widgets
from sessrec.ui.explorer import session_picker
from sessrec.ui.server import access
from sessrec.ui.state import cache
from sessrec.ui.training import jobs as job_panels
from sessrec.workspace.folders import RUNS
from sessrec.workspace.plans import Plan

_FIRST = ("k", "intent_items", "time_encoding", "epochs")


def form(datasets: pd.DataFrame) -> None:
    """Let the user choose one of the `datasets`, a model and its settings, and start training."""
    if datasets.empty:
        st.info("There is no dataset yet. Import one on the Data page.")
        return
    dataset = url_widgets.select_one("Dataset", datasets["name"].tolist(), "data")
    model = url_widgets.select_one("Model", available_models(), "model")
    st.caption(text.escape_markdown(describe_model(model_class(model))))
    recipes, recipe = model_class(model).CONFIG.recipes(), "fast"
    if len(recipes) > 1:
        recipe = url_widgets.select_one(
            "Recipe", recipes, "recipe", widget=st.radio, horizontal=True, help=terms.RECIPE
        )
    defaults = model_class(model).CONFIG.create(recipe, {})
    keys = [key for key in type(defaults).model_fields if key != "recipe"]
    chosen = {key: _setting(defaults, key, model) for key in _FIRST if key in keys}
    with st.expander("More settings"):
        seed = url_widgets.number_input(
            "seed", "seed", 0, 0, 2**31, help="The same seed gives the same run."
        )
        chosen |= {key: _setting(defaults, key, model) for key in keys if key not in _FIRST}
    settings = {
        key: value for key, value in chosen.items() if str(value) != str(getattr(defaults, key))
    }
    plan = Plan(dataset, model, recipe, settings, seed)
    active = {job.arguments["name"]: job.arguments for job in jobs.jobs("train") if job.is_active}
    suggested = plan.free_name(active)
    typed = st.text_input("Name of the run", key="run_name", placeholder=suggested, max_chars=100)
    if st.button("Start training", type="primary", icon=":material/play_arrow:"):
        plan.config()
        if any(vars(plan).items() <= arguments.items() for arguments in active.values()):
            raise SessrecError("This very training is under way. Change a setting or the seed.")
        name = typed.strip() or suggested
        RUNS.vacant(name)
        if name in active:
            raise SessrecError(f"A run {name!r} is being trained already. Choose another name.")
        job_panels.start(
            f"Training {name}", "train", name=name, device=cache.device().type, **vars(plan)
        )


def show_ended_job(job: Job, with_curves: bool) -> None:
    """Show how a training `job` ended, `with_curves` or not, and what can be done next."""
    job_panels.show_outcome(job)
    if with_curves:
        job_panels.learning_curves(job)
    name = job.arguments["name"]
    is_stored = name in RUNS.names()
    with st.container(horizontal=True):
        is_openable = is_stored and job.state == "done"
        if is_openable and st.button("Open in the explorer", key=f"open-{job.id}"):
            session_picker.open_explorer(name)
        if not access.can_write():
            return
        is_resumable = not is_stored and job.state != "done"
        if is_resumable and st.button(
            "Resume", key=f"resume-{job.id}", help="Go on from its last finished epoch."
        ):
            job_panels.resume(job)
            st.rerun()
        st.button(
            "Dismiss",
            key=f"dismiss-{job.id}",
            on_click=job_panels.dismiss,
            args=[job],
            type="tertiary",
        )


def _setting(defaults: Config, key: str, model: str) -> Any:
    field, value = type(defaults).model_fields[key], getattr(defaults, key)
    shared: dict[str, Any] = {"key": f"{model}-{defaults.recipe}-{key}", "help": field.description}
    if field.annotation is bool:
        return url_widgets.toggle(key, default=value, **shared)
    if get_origin(field.annotation) is Literal:
        return url_widgets.select_one(key, get_args(field.annotation), default=value, **shared)
    return url_widgets.text_input(key, placeholder=str(value), **shared).strip() or value
