"""Results for a whole session, cached so that moving to another step computes little."""

from typing import Any

import numpy as np
import pandas as pd
import streamlit as st

from sessrec.data.arrays import Ints
from sessrec.data.times import DAY
from sessrec.evaluation.walkthrough import Walkthrough, walk_through
from sessrec.experiments import item_map
from sessrec.inference.ranking import MISS
from sessrec.ui.explorer.session_lookup import ViewedSession
from sessrec.ui.explorer.what_if import WhatIf
from sessrec.ui.state import cache
from sessrec.workspace.run_info import Changes
from sessrec.workspace.runs import Run

# The time of creation tells a run from a deleted one of the same name.
_BY_RUN: dict[Any, Any] = {Run: lambda run: run.info.created.isoformat()}
_BY_QUERY = {**_BY_RUN, ViewedSession: repr, WhatIf: repr}


@st.cache_resource(max_entries=200, show_spinner=False, hash_funcs=_BY_QUERY)
def walkthrough(
    run: Run, session: ViewedSession, changes: Changes, days_later: float
) -> Walkthrough:
    """The `run`'s ranks and intents at every step of the `session`, in one batch.

    It is scored with the `changes` of settings, and asked `days_later` than it took place.
    """
    settings = run.config.for_scoring(changes)
    with cache.query_lock(run):
        times = (
            np.array(session.times or [run.now(settings)] * len(session.items)) + DAY * days_later
        )
        return walk_through(run.model(settings), run.dataset, session.items, times, settings)


@st.cache_resource(max_entries=200, show_spinner=False, hash_funcs=_BY_QUERY)
def ranks_one_by_one(run: Run, session: ViewedSession, what_if: WhatIf, steps: list[int]) -> Ints:
    """The next item's rank by `run` at these `steps` of the `session`, a query at a time.

    For a `what_if` that a walkthrough cannot apply.
    """
    ranks = []
    for step in steps:
        with cache.query_lock(run):
            answer = what_if.answer(run, session.items[:step], session.time_at(step))
            ranks.append(answer.rank_of(session.items[step]) or MISS)
    return np.array(ranks, np.int64)


@st.cache_resource(max_entries=50, show_spinner="Laying out the items", hash_funcs=_BY_RUN)
def item_layout(run: Run, clicks: Ints, intents: Ints) -> pd.DataFrame:
    """The `run`'s item map around the item numbers in `clicks` and `intents`."""
    around = np.union1d(clicks, intents)
    return item_map.item_map(run, around[(around >= 0) & (around < run.dataset.items.known)])
