"""The timeline, and the step that all panels of a page then show."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import streamlit as st

from sessrec.data.arrays import Ints
from sessrec.inference.answers import Answer
from sessrec.inference.ranking import MISS
from sessrec.once import cached_once
from sessrec.ui import linked, markup, queries, resets, state, tables, url, widgets
from sessrec.ui.charts.base import color_of
from sessrec.ui.queries import Walk
from sessrec.ui.what_if import UNCHANGED, WhatIf
from sessrec.workspace.runs import Run


@dataclass(frozen=True)
class Step:
    """One run at one click of a session, with the user's edits."""

    run: Run
    walk: Walk
    number: int
    what_if: WhatIf = UNCHANGED

    @property
    def seen(self) -> list[str]:
        return list(self.what_if.clicks or self.walk.items[: self.number])

    @property
    def true_next(self) -> str | None:
        return self.walk.next_after(self.number)

    @property
    def names(self) -> dict[str, str]:
        return self.run.dataset.items.names

    @property
    def color(self) -> str:
        return color_of(self.run.info.model)

    @cached_once
    def answer(self) -> Answer:
        with state.turn(self.run):
            return self.what_if.answer(self.run, self.seen, self.walk.time_at(self.number))

    @cached_once
    def rank(self) -> int | None:
        return None if self.true_next is None else self.answer.rank_of(self.true_next)

    def ranks(self, steps: list[int]) -> Ints:
        """The next item's rank at these steps, each with the edits that hold there."""
        run, walk, edits = self.run, self.walk, self.what_if
        if edits.equal_ages:
            ranks = state.ranks_one_by_one(run, walk, edits.lasting, steps)
        else:
            whole = state.walkthrough(run, walk, edits.settings, edits.days_later)
            ranks = whole.ranks[[step - 1 for step in steps]]
        if not self.original:
            return ranks
        return np.where(np.equal(steps, self.number), self.rank or MISS, ranks)

    @cached_once
    def neighbors(self) -> pd.DataFrame:
        return tables.readable_neighbors(self.answer, self.seen, self.names)

    @cached_once
    def original(self) -> "Step | None":
        """The same without the edits, if there are any."""
        return replace(self, what_if=UNCHANGED) if self.what_if.describe() else None


def go_to(step: int | str) -> None:
    resets.start_over(step=step)


def _edited(step: Step, what_if: WhatIf) -> Step:
    """With the edits that last, and those that the URL has for this step alone."""
    clicks, without = linked.clicks("edit"), queries.split_ids(url.read("without"))
    step = replace(step, what_if=replace(what_if, clicks=[] if clicks == step.seen else clicks))
    if not without:
        return step
    present = set(step.answer.neighbors["session"])  # Other edits may have taken some away.
    without = [name for name in without if name in present]
    return replace(step, what_if=replace(step.what_if, without=without))


def timeline(run: Run, walk: Walk, what_if: WhatIf | None = None) -> Step:
    """A page that gives no `what_if` shows no edits at all."""

    def step_in_url(default: int) -> int:
        return min(max(url.number("step", default), 1), walk.steps)

    number = step_in_url(1 if walk.times else walk.steps)
    playing = st.session_state["playing"] = (
        st.session_state.get("playing", False) and number < walk.steps
    )

    def move(by: str) -> None:
        # From the latest step, which a quick second click may already have moved on.
        go_to(step_in_url(number) + int(by))
        st.session_state["playing"] = playing and by == "1"

    def play(_: str) -> None:
        go_to(1 if number == walk.steps else number)
        st.session_state["playing"] = not playing

    step = Step(run, walk, number)
    if what_if is not None:
        step = _edited(step, what_if)
    predicted = [place for place in markup.timeline_places(len(walk.items), number) if place]
    ranks = dict(zip(predicted, step.ranks(predicted).tolist(), strict=True))
    names = [step.names[item] for item in walk.items]
    shown = markup.timeline(names, ranks, number, walk.steps, playing)
    widgets.surface(shown, "timeline", move=move, play=play, go=go_to)
    return step
