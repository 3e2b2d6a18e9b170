"""Edits to one step's query. Each is applied by running the model again."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from sessrec.data.times import DAY
from sessrec.inference.answers import Answer
from sessrec.workspace.plans import describe_settings
from sessrec.workspace.run_info import Changes
from sessrec.workspace.runs import Run


@dataclass(frozen=True)
class WhatIf:
    """The user's changes to a query's settings, time, clicks and neighbors."""

    settings: Changes = field(default_factory=dict)
    days_later: float = 0.0
    equal_ages: bool = False
    clicks: Sequence[str] = ()  # In place of the step's own.
    without: Sequence[str] = ()  # Sessions that may not be neighbors.

    def describe(self) -> list[str]:
        """A few words for each edit. The list is empty if nothing is changed."""
        moved = f"{abs(self.days_later):g} days {'later' if self.days_later > 0 else 'earlier'}"
        edits = {
            moved: self.days_later,
            "equal ages": self.equal_ages,
            "other clicks": self.clicks,
            f"without session {', '.join(self.without)}": self.without,
        }
        settings = describe_settings(self.settings).split()
        return settings + [words for words, edit in edits.items() if edit]

    @property
    def lasting(self) -> "WhatIf":
        """The edits that hold from step to step."""
        return replace(self, clicks=(), without=())

    def answer(self, run: Run, seen: Sequence[str], time: float | None) -> Answer:
        """Ask `run` about the clicks `seen` at `time`, with these edits applied.

        A `time` of None is just after the log's end.
        """
        time = (run.now() if time is None else time) + DAY * self.days_later
        answer = run.answer(self.clicks or seen, time, self.settings)
        if self.without:
            answer = answer.without(
                np.flatnonzero(answer.neighbors["session"].isin(self.without)).tolist()
            )
        return answer.with_equal_ages() if self.equal_ages else answer


UNCHANGED = WhatIf()
