"""One run's prediction at one click of a session, which all of the explorer's tabs show."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from sessrec.data.arrays import Ints
from sessrec.inference.answers import Answer
from sessrec.inference.ranking import MISS
from sessrec.once import cached_once
from sessrec.ui.charts.base import color_of
from sessrec.ui.explorer import tables, walkthroughs
from sessrec.ui.explorer.session_lookup import ViewedSession
from sessrec.ui.explorer.what_if import UNCHANGED, WhatIf
from sessrec.ui.state import cache
from sessrec.workspace.runs import Run


@dataclass(frozen=True)
class Step:
    """One run at one click of a session, with the user's edits."""

    run: Run
    session: ViewedSession
    number: int
    what_if: WhatIf = UNCHANGED

    @property
    def seen(self) -> list[str]:
        """The ids of the clicks that the model is given."""
        return list(self.what_if.clicks or self.session.items[: self.number])

    @property
    def true_next(self) -> str | None:
        """The id of the item that was clicked next, if any was."""
        return self.session.next_after(self.number)

    @property
    def names(self) -> dict[str, str]:
        """Items' names by their ids."""
        return self.run.dataset.items.names

    @property
    def color(self) -> str:
        """The model's color."""
        return color_of(self.run.info.model)

    @cached_once
    def answer(self) -> Answer:
        """The prediction, with the edits applied."""
        with cache.query_lock(self.run):
            return self.what_if.answer(self.run, self.seen, self.session.time_at(self.number))

    @cached_once
    def rank(self) -> int | None:
        """The next item's rank. None if there is no such item, or it cannot be recommended."""
        return None if self.true_next is None else self.answer.rank_of(self.true_next)

    def ranks(self, steps: list[int]) -> Ints:
        """The next item's rank at these steps, each with the edits that hold there."""
        run, session, edits = self.run, self.session, self.what_if
        if edits.equal_ages:
            ranks = walkthroughs.ranks_one_by_one(run, session, edits.lasting, steps)
        else:
            whole = walkthroughs.walkthrough(run, session, edits.settings, edits.days_later)
            ranks = whole.ranks[[step - 1 for step in steps]]
        if not self.original:
            return ranks
        return np.where(np.equal(steps, self.number), self.rank or MISS, ranks)

    @cached_once
    def neighbors(self) -> pd.DataFrame:
        """The answer's neighbors, as the page shows them."""
        return tables.readable_neighbors(self.answer, self.seen, self.names)

    @cached_once
    def original(self) -> "Step | None":
        """The same without the edits, if there are any."""
        return replace(self, what_if=UNCHANGED) if self.what_if.describe() else None
