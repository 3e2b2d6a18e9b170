"""The form that starts a training."""

from typing import Any, Literal, get_args, get_origin

import pandas as pd
import streamlit as st

from sessrec.errors import SessrecError
from sessrec.experiments import jobs
from sessrec.models.config import Config
from sessrec.models.registry import MODELS
from sessrec.ui import state, terms
from sessrec.workspace.folders import RUNS
from sessrec.workspace.plans import Plan

_FIRST = ("k", "intent_items", "time_encoding", "epochs")


def form(datasets: pd.DataFrame) -> None:
    bound: dict[str, Any] = {"bind": "query-params"}
    dataset = st.selectbox("Dataset", datasets["name"].tolist(), key="data", **bound)
    model = st.selectbox("Model", MODELS, key="model", **bound)
    st.caption(MODELS[model].about)
    recipes = MODELS[model].config.recipes()
    recipe = (
        st.radio("Recipe", recipes, key="recipe", horizontal=True, help=terms.RECIPE, **bound)
        if len(recipes) > 1
        else "fast"
    )
    defaults = MODELS[model].config.create(recipe, {})
    keys = [key for key in type(defaults).model_fields if key != "recipe"]
    chosen = {key: _setting(defaults, key, model) for key in _FIRST if key in keys}
    with st.expander("More settings"):
        seed = st.number_input(
            "seed", 0, 2**31, key="seed", help="The same seed gives the same run.", **bound
        )
        chosen |= {key: _setting(defaults, key, model) for key in keys if key not in _FIRST}
    settings = {
        key: value for key, value in chosen.items() if str(value) != str(getattr(defaults, key))
    }
    plan = Plan(dataset, model, recipe, settings, seed)
    active = {job.arguments["name"] for job in jobs.jobs("train") if job.is_active}
    suggested = plan.free_name(active)
    typed = st.text_input("Name of the run", key="run_name", placeholder=suggested, max_chars=100)
    if st.button("Start training", type="primary", icon=":material/play_arrow:"):
        plan.config()
        RUNS.vacant(name := typed.strip() or suggested)
        if name in active:
            raise SessrecError(f"A run {name!r} is being trained already. Choose another name.")
        jobs.start(f"Training {name}", "train", name=name, device=state.device().type, **vars(plan))


def _setting(defaults: Config, key: str, model: str) -> Any:
    field, value = type(defaults).model_fields[key], getattr(defaults, key)
    shared: dict[str, Any] = {
        "key": f"{model}-{defaults.recipe}-{key}",
        "help": field.description,
        "bind": "query-params",
    }
    if field.annotation is bool:
        return st.toggle(key, value, **shared)
    if get_origin(field.annotation) is Literal:
        options = get_args(field.annotation)
        return st.selectbox(key, options, options.index(value), **shared)
    return st.text_input(key, str(value), max_chars=20, **shared).strip()
