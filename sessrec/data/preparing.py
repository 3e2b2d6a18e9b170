"""From typed clicks to a dataset: order, split, filter and number them."""

from collections import Counter
from dataclasses import replace
from numbers import Real

import numpy as np
import pandas as pd

from sessrec.data.arrays import Flags, Floats, Ints
from sessrec.data.dataset import Dataset, hold_out_latest
from sessrec.data.options import Cleaning
from sessrec.data.ordering import in_order
from sessrec.data.reading import Clicks
from sessrec.data.sessions import Sessions
from sessrec.data.times import DAY
from sessrec.data.vocabulary import Vocabulary
from sessrec.errors import SessrecError

TEST_SHARE = 0.1
LONGEST_DEFAULT_TEST = 7 * DAY
LONGEST_SESSION = 100_000
UNCLEANED = Cleaning()


class Sieve:
    """Sessions on their way through filters, and a count of what each one dropped."""

    def __init__(self, clicks: Clicks, rules: Cleaning, one_time: bool = False) -> None:
        self.timed, self.item_ids = clicks.times is not None, clicks.item_ids
        self.dropped, self.reading = (
            Counter(clicks.dropped),
            {**clicks.account, "gap": clicks.gap, "notices": []},
        )
        self.sessions, self.ids, given = in_order(clicks, one_time)
        self.is_prepared, self.rules = given is not None, rules
        if clicks.order is not None and not clicks.order_is_named:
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
        self.drop_clicks(np.repeat(is_dropped, self.sessions.lengths), reason)

    def drop_unwanted(self) -> None:
        """Repeats if so asked, and sessions that are too short or too long."""
        if self.rules.collapse_repeats:
            is_repeat = np.append(False, self.sessions.items[1:] == self.sessions.items[:-1])
            is_repeat[self.sessions.offsets[:-1]] = False
            self.drop_clicks(is_repeat, "same item as the click before")
        least, most = self.rules.min_session_length or 2, self.rules.max_session_length
        self.drop_sessions(
            self.sessions.lengths < least,
            "session of one click" if least == 2 else f"session of under {least} clicks",
        )
        if most:
            self.drop_sessions(self.sessions.lengths > most, f"session of over {most} clicks")

    def drop_rare_items(self, clicks: Ints, least: int, reason: str) -> None:
        self.drop_clicks((clicks < least)[self.sessions.items], reason)
        self.drop_unwanted()

    def train_clicks(self) -> Ints:
        return _train_clicks(self.sessions, self.is_test, len(self.item_ids))

    def dataset(self, catalog: pd.DataFrame | None) -> Dataset:
        if (longest := self.sessions.lengths.max()) > LONGEST_SESSION:
            name = self.ids[self.sessions.numbers[self.sessions.lengths.argmax()]]
            raise SessrecError(
                f"Session {name!r} has {longest:,} clicks, and the limit is {LONGEST_SESSION:,}. "
                "Check the session column, or use --gap or --max-session-length."
            )
        dataset = numbered(
            self.sessions, self.ids, self.is_test, self.item_ids, catalog, self.timed
        )
        return replace(dataset, dropped=dict(+self.dropped), reading=self.reading)


def check_rules(rules: Cleaning) -> None:
    leasts = {
        "test_days": 1e-9,
        "min_item_count": 1,
        "min_session_length": 2,
        "max_session_length": 2,
    }
    for key, least in leasts.items():
        if (value := getattr(rules, key)) is not None and not (
            isinstance(value, Real) and float(value) >= least
        ):
            wanted = "a number above 0" if key == "test_days" else f"{least} or more"
            raise SessrecError(f"--{key.replace('_', '-')} is {value!r}. Give {wanted}.")


def prepare(sieve: Sieve, catalog: pd.DataFrame | None = None) -> Dataset:
    """Split by time, and count items' clicks in the training period only."""
    rules = sieve.rules
    if sieve.is_prepared:
        if rules != UNCLEANED:
            raise SessrecError(
                "This log has a split column, so it is taken as prepared. "
                "Leave out the filters and --test-days, or ignore that column with --split ''."
            )
        return sieve.dataset(catalog)
    sieve.drop_unwanted()
    sieve.is_test[sieve.sessions.numbers] = _split_by_time(
        sieve.sessions.ended, sieve.timed, rules.test_days
    )
    if (least := rules.min_item_count or 1) > 1:
        sieve.drop_rare_items(
            sieve.train_clicks(), least, f"item with under {least} training clicks"
        )
    return sieve.dataset(catalog)


def prepare_as_papers(sieve: Sieve, catalog: pd.DataFrame | None, latest_share: float) -> Dataset:
    """As NARM, STAMP and SR-GNN do. Their item filter counts the test period's clicks too."""
    days, least = sieve.rules.test_days or 7, sieve.rules.min_item_count or 5
    if not sieve.timed:
        raise SessrecError("This preset splits by time. Name the column of times with --time.")
    sieve.drop_unwanted()
    sieve.drop_rare_items(
        np.bincount(sieve.sessions.items), least, f"item with under {least} clicks"
    )
    cut = sieve.sessions.ended[-1] - days * DAY
    sieve.drop_sessions(sieve.sessions.ended == cut, "session that ends on the split")
    sieve.is_test[sieve.sessions.numbers] = sieve.sessions.ended > cut
    if sieve.sessions.ended[0] > cut:
        raise SessrecError(
            f"The log spans under {days:g} days, so this preset leaves nothing to train on. "
            "Give it the whole file, or lower --test-days."
        )
    sieve.drop_rare_items(sieve.train_clicks(), 1, "test item unseen in training")
    examples = (sieve.sessions.lengths - 1) * (sieve.sessions.ended < cut)
    later = examples.sum() - examples.cumsum()
    is_old = (later >= max(int(examples.sum() * latest_share), 1)) & (examples > 0)
    sieve.drop_sessions(
        is_old, f"before the latest 1/{1 / latest_share:.0f} of the training examples"
    )
    return sieve.dataset(catalog)


def numbered(
    sessions: Sessions,
    session_ids: "pd.Index[str]",
    is_test: Flags,
    item_ids: "pd.Index[str]",
    catalog: pd.DataFrame | None,
    timed: bool,
) -> Dataset:
    """Number sessions by their rows, and items by popularity.

    `session_ids` and `is_test` go by `sessions.numbers`, and the sorted `item_ids` by its items.
    """
    popularity = _train_clicks(sessions, is_test, len(item_ids))
    present = np.flatnonzero(np.bincount(sessions.items))
    ranked = present[np.argsort(-popularity[present], kind="stable")]
    renumbered = np.zeros(len(item_ids), np.int64)
    renumbered[ranked] = np.arange(len(ranked))
    return Dataset(
        Sessions(
            renumbered[sessions.items],
            sessions.times,
            sessions.offsets,
            sessions.ended,
            np.arange(len(sessions)),
        ),
        session_ids[sessions.numbers],
        is_test[sessions.numbers],
        _vocabulary(item_ids[ranked], popularity[ranked], catalog),
        timed,
    )


def validation_split(dataset: Dataset) -> Dataset:
    """The training sessions alone, with their latest tenth as the test set."""
    is_held_out = np.zeros(len(dataset.sessions), bool)
    is_held_out[hold_out_latest(dataset.train)[1].numbers] = True
    catalog = dataset.items.table.drop(columns="train_clicks")
    codes, item_ids = pd.factorize(catalog["item_id"], sort=True)
    sessions = replace(dataset.train, items=codes[dataset.train.items])
    split = numbered(sessions, dataset.session_ids, is_held_out, item_ids, catalog, dataset.timed)
    return replace(split, simulated=dataset.simulated)


def _split_by_time(ended: Floats, timed: bool, test_days: float | None) -> Flags:
    end = float(ended[-1])
    if test_days is not None:
        if not timed:
            raise SessrecError("--test-days needs times. Name their column with --time.")
        return ended > end - test_days * DAY
    # By count, and from nearly the last session, so that stray dates cannot move the cut.
    last_trained = max(0, len(ended) - 1 - max(1, int(len(ended) * TEST_SHARE)))
    cut = float(ended[last_trained])
    if timed:
        nearly_last = ended[max(0, len(ended) - 2 - len(ended) // 200)]
        cut = max(cut, float(nearly_last) - LONGEST_DEFAULT_TEST)
    if cut < end:
        return ended > cut
    if ended[0] < cut:
        return ended >= cut
    return np.arange(len(ended)) > last_trained


def _train_clicks(sessions: Sessions, is_test: Flags, item_count: int) -> Ints:
    tested = sessions.items[np.repeat(is_test[sessions.numbers], sessions.lengths)]
    return np.bincount(sessions.items, minlength=item_count) - np.bincount(
        tested, minlength=item_count
    )


def _vocabulary(
    ids: "pd.Index[str]", train_clicks: Ints, catalog: pd.DataFrame | None
) -> Vocabulary:
    table = pd.DataFrame({"item_id": ids})
    if catalog is not None:
        if not table["item_id"].isin(catalog["item_id"]).any():
            raise SessrecError(
                f"The catalog has none of the log's items, such as {ids[0]!r}. "
                "Check that its item_id column uses the same ids."
            )
        table = table.merge(catalog, how="left", on="item_id")
    table = table.reindex(columns=["item_id", "name", "category"]).astype("string")
    table = table.fillna({"name": table["item_id"], "category": ""})
    return Vocabulary(table.assign(train_clicks=train_clicks))
