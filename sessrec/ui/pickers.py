"""Widgets that choose a run, a session and a step. Their values live in the URL."""

import pandas as pd
import streamlit as st

from sessrec.data.dataset import Dataset
from sessrec.experiments.demo import DEMO_RUNS
from sessrec.models.config import MOST_NEIGHBORS
from sessrec.ui import queries, state, terms, text
from sessrec.ui.queries import Walk
from sessrec.workspace.runs import Run

_ITEMS_OFFERED = 1000
_CLICKS_SHOWN = 12


def _demo_first(runs: pd.DataFrame) -> pd.DataFrame:
    places = {name: place for place, name in enumerate(DEMO_RUNS)}
    return runs.sort_values("name", key=lambda names: names.map(places), kind="stable")


def pick_run(runs: pd.DataFrame) -> Run:
    names = _demo_first(runs)["name"].tolist()
    name = st.selectbox("Run", names, key="run", bind="query-params", help=terms.RUN)
    run = state.open_run(name)
    if st.session_state.get("data_hash", run.info.data_hash) != run.info.data_hash:
        st.session_state.update(session="", clicks="", step=1)
    st.session_state["data_hash"] = run.info.data_hash
    st.caption(text.markdown(run.describe()))
    return run


def pick_comparable_runs(runs: pd.DataFrame) -> tuple[list[str], list[str]]:
    """The runs that were trained on one dataset, and those of them that the user chose."""
    runs = _demo_first(runs)
    # A dataset that was deleted and imported again keeps its name, but not its examples.
    reused = runs.groupby("dataset")["data_hash"].transform("nunique") > 1
    labels = runs["dataset"].mask(reused, runs["dataset"] + " " + runs["data_hash"])
    dataset = st.selectbox("Dataset", labels.unique(), key="dataset", bind="query-params")
    offered = runs.loc[labels == dataset, "name"].tolist()
    chosen = st.multiselect(
        "Runs", offered, offered[:2], key=f"runs-{dataset}", bind="query-params", help=terms.RUN
    )
    return offered, chosen


def pick_settings(run: Run) -> dict[str, int]:
    trained = run.config.neighbor_count
    if not trained:
        return {}
    key = f"k-{run.name}"
    most = min(max(200, 2 * trained), MOST_NEIGHBORS)
    return {
        "k": st.slider(
            "Neighbors (k)", 0, most, trained, key=key, help=terms.K, bind="query-params"
        )
    }


def pick_walk(dataset: Dataset) -> Walk | None:
    source = st.radio(
        "Session",
        ["Test session", "Type your own"],
        key="source",
        bind="query-params",
        on_change=_go_to,
        args=(1,),
    )
    return _pick_test_session(dataset) if source == "Test session" else _type_session(dataset)


def _go_to(step: int) -> None:
    st.session_state["step"] = step


def _pick_test_session(dataset: Dataset) -> Walk | None:
    previews = queries.suggested_sessions(dataset)
    if not previews:
        return None

    def open_picked() -> None:
        st.session_state.update(session=st.session_state["picked"] or "", step=1)

    first = next(iter(previews))
    current = st.session_state.get("session") or st.query_params.get("session") or first
    st.session_state["picked"] = current if current in previews else None
    st.selectbox(
        "Pick one", previews, format_func=previews.__getitem__, key="picked", on_change=open_picked
    )
    typed = st.text_input(
        "Or give its id",
        placeholder=first,
        key="session",
        bind="query-params",
        on_change=_go_to,
        args=(1,),
    )
    return queries.stored_walk(dataset, typed or first)


def _type_session(dataset: Dataset) -> Walk | None:
    def add_click() -> None:
        if item := st.session_state["added"]:
            st.session_state["clicks"] = queries.with_click(st.session_state["clicks"], item)
        st.session_state.update(added=None, show_latest=True)

    popular = dataset.items.table.head(min(_ITEMS_OFFERED, dataset.items.known))
    names = dict(zip(popular["item_id"], popular["name"], strict=True))
    st.selectbox(
        "Add a click",
        names,
        index=None,
        format_func=lambda item: names[item] if names[item] == item else f"{names[item]} ({item})",
        placeholder="Search popular items",
        key="added",
        on_change=add_click,
    )
    typed = st.text_input(
        "Clicks, oldest first",
        help="Item ids or names, with commas between them.",
        key="clicks",
        bind="query-params",
        on_change=lambda: st.session_state.update(show_latest=True),
    )
    walk = queries.typed_walk(dataset, typed)
    if walk.steps and st.session_state.pop("show_latest", False):
        _go_to(walk.steps)
    return walk if walk.steps else None


def pick_step(walk: Walk, names: list[str]) -> int:
    """Back and next, and the session's clicks with the current one marked."""
    if st.session_state.get("step", 1) > walk.steps:
        _go_to(walk.steps)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        back = st.container(width="content")
        step = st.number_input(
            f"Click, of {walk.steps}", 1, walk.steps, key="step", bind="query-params", width=100
        )
        back.button(
            "Back",
            icon=":material/arrow_back:",
            disabled=step == 1,
            on_click=_go_to,
            args=(step - 1,),
        )
        st.button(
            "Next",
            icon=":material/arrow_forward:",
            type="primary",
            disabled=step == walk.steps,
            on_click=_go_to,
            args=(step + 1,),
        )
        st.markdown(_timeline(names, step), width="stretch")
    return step


def _timeline(names: list[str], step: int) -> str:
    first = max(0, min(step - _CLICKS_SHOWN // 2, len(names) - _CLICKS_SHOWN))
    shown = range(first, min(first + _CLICKS_SHOWN, len(names)))
    badges = []
    for place in shown:
        label = f"{place + 1}\\. {text.markdown(text.shorten(names[place], 28))}"
        if place < step:
            badges.append(f":blue-badge[:material/check: {label}]")
        elif place == step:
            badges.append(f":orange-badge[:material/star: {label}]")
        else:
            badges.append(f":gray-badge[{label}]")
    return " ".join(["…"] * (first > 0) + badges + ["…"] * (shown.stop < len(names)))
