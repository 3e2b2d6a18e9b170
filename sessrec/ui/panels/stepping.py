"""The timeline, and the step that all panels of a page then show."""

from dataclasses import dataclass, replace

import pandas as pd
import streamlit as st

from sessrec.evaluation.answers import Answer
from sessrec.once import once
from sessrec.ui import finder, markup, queries, state, tables, url, widgets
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

    @once
    def answer(self) -> Answer:
        with state.turn(self.run):
            return self.what_if.answer(self.run, self.seen, self.walk.time_at(self.number))

    @once
    def rank(self) -> int | None:
        return None if self.true_next is None else self.answer.rank_of(self.true_next)

    @once
    def neighbors(self) -> pd.DataFrame:
        return tables.readable_neighbors(self.answer, self.seen, self.names)

    @once
    def original(self) -> "Step | None":
        """The same without the edits, if there are any."""
        return replace(self, what_if=UNCHANGED) if self.what_if.describe() else None


def go_to(step: int | str) -> None:
    finder.start_over(step=step)


def timeline(run: Run, walk: Walk, what_if: WhatIf = UNCHANGED) -> Step:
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

    names, ranks = run.dataset.items.names, state.walkthrough(run, walk, {}).ranks
    shown = markup.timeline(
        [names[item] for item in walk.items], ranks, number, walk.steps, playing
    )
    widgets.surface(shown, "timeline", move=move, play=play, go=go_to)
    clicks, without = (queries.split_ids(url.read(key)) for key in ("edit", "without"))
    clicks = [] if clicks == walk.items[:number] else clicks
    step = Step(run, walk, number, replace(what_if, clicks=clicks))
    if without:  # Other edits may have taken some of them away already.
        present = set(step.answer.neighbors["session"])
        without = [name for name in without if name in present]
        step = replace(step, what_if=replace(step.what_if, without=without))
    return step
