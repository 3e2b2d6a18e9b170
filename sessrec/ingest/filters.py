"""Sessions on their way through filters."""

from dataclasses import replace

import numpy as np
import pandas as pd

from sessrec.data.arrays import Flags, Ints
from sessrec.data.dataset import Dataset
from sessrec.data.sessions import Sessions
from sessrec.errors import SessrecError
from sessrec.ingest.catalogs import matched
from sessrec.ingest.clicks import Clicks
from sessrec.ingest.limits import LONGEST_SESSION
from sessrec.ingest.numbering import item_clicks, numbered
from sessrec.ingest.options import Filters
from sessrec.ingest.sessions.duplicates import tied_with_previous
from sessrec.ingest.sessions.ordering import in_order

REPEAT = "same item as the click before"


def repeats(sessions: Sessions) -> Flags:
    """[clicks] of the `sessions` that are on the item of the click before."""
    return tied_with_previous(sessions.offsets, [sessions.items])


class SessionFilter:
    """A log's sessions on their way through filters. It counts the clicks that each one drops.

    Args:
        clicks: They are sorted into sessions, and must not be used afterwards.
        filters: The user's choices.
        one_time: Give all of a session's clicks the time of its last row.
        is_published: Keep equal rows of one file, as a dataset's publisher counts them.
    """

    def __init__(
        self, clicks: Clicks, filters: Filters, one_time: bool = False, is_published: bool = False
    ) -> None:
        self.timed, self.item_ids = clicks.times is not None, clicks.items.ids
        self.how, self.dropped, self.reading = clicks.how, clicks.dropped, clicks.account
        self.sessions, self.ids, given, duplicates = in_order(clicks, one_time, is_published)
        self.dropped["row sent twice"] = duplicates
        self.is_prepared, self.filters = given is not None, filters
        if clicks.order is not None and not self.how.order:
            self._check_order()
        # By session code, as `sessions.numbers` are.
        self.is_test = np.zeros(len(self.ids), bool) if given is None else given

    def _check_order(self) -> None:
        """In a shop's log, a column called position is often the place in a list of results."""
        goes_back = self.sessions.times[1:] < self.sessions.times[:-1]
        goes_back[self.sessions.offsets[1:-1] - 1] = False
        name, count = self.reading["files"][0]["columns"]["order"], int(goes_back.sum())
        about = f"In the order of column {name!r}, {count:,} clicks go back in time."
        if count > self.sessions.example_count / 10:
            raise SessrecError(
                f"{about} Keep that order with --order {name}, or go by time with --order ''."
            )
        self.reading["notices"] += [about] * bool(count)

    def drop_clicks(self, is_dropped: Flags, reason: str) -> None:
        """Leave out the clicks where `is_dropped`, and count them under this `reason`."""
        if count := int(is_dropped.sum()):
            self.dropped[reason] += count
            if count == len(is_dropped):
                causes = ", ".join(f"{rows:,} for {why!r}" for why, rows in (+self.dropped).items())
                raise SessrecError(
                    f"No session has two clicks or more left. Of {self.reading['rows']:,} rows, "
                    f"filters dropped {causes}. Check that the session column is the same for all "
                    "clicks of a visit, and that the filters and preset suit a log of this size."
                )
            self.sessions = self.sessions.keep_clicks(~is_dropped)

    def drop_sessions(self, is_dropped: Flags, reason: str) -> None:
        """Leave out the sessions where `is_dropped`, and count their clicks under this `reason`."""
        self.drop_clicks(np.repeat(is_dropped, self.sessions.lengths), reason)

    def drop_repeats(self) -> None:
        """If so asked."""
        if self.how.collapse_repeats:
            self.drop_clicks(repeats(self.sessions), REPEAT)

    def drop_unwanted(self) -> None:
        """Repeats if so asked, and sessions that are too short or too long."""
        self.drop_repeats()
        least, most = self.filters.min_session_length or 2, self.filters.max_session_length
        self.drop_sessions(
            self.sessions.lengths < least,
            "session of one click" if least == 2 else f"session of under {least} clicks",
        )
        if most:
            self.drop_sessions(self.sessions.lengths > most, f"session of over {most} clicks")

    def drop_rare_items(self, clicks: Ints, least: int, reason: str) -> None:
        """Leave out, for this `reason`, the items whose `clicks` are fewer than `least`."""
        self.drop_clicks((clicks < least)[self.sessions.items], reason)
        self.drop_unwanted()

    def train_clicks(self) -> Ints:
        return item_clicks(self.sessions, self.is_test, len(self.item_ids))[1]

    def dataset(self, catalog: pd.DataFrame | None) -> Dataset:
        """What is left, as a dataset whose items are named by the `catalog`."""
        if (longest := self.sessions.lengths.max()) > LONGEST_SESSION:
            name = self.ids[self.sessions.numbers[self.sessions.lengths.argmax()]]
            raise SessrecError(
                f"Session {name!r} has {longest:,} clicks, and the limit is {LONGEST_SESSION:,}. "
                "Check the session column, or use --gap or --max-session-length."
            )
        catalog = None if catalog is None else matched(catalog, self.item_ids)
        dataset = numbered(
            self.sessions, self.ids, self.is_test, self.item_ids, catalog, self.timed
        )
        return replace(dataset, dropped=dict(+self.dropped), reading=self.reading)
