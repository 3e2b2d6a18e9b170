"""From typed clicks to a dataset: order, split, filter and number them."""

from dataclasses import replace

import numpy as np
import pandas as pd

from sessrec.data.arrays import Flags, Floats, Ints, offsets_of
from sessrec.data.dataset import Dataset, hold_out_latest
from sessrec.data.sessions import Sessions
from sessrec.data.times import DAY
from sessrec.data.vocabulary import Vocabulary
from sessrec.errors import SessrecError

TEST_SHARE = 0.1
LONGEST_DEFAULT_TEST = 7 * DAY


def prepare(
    clicks: pd.DataFrame,
    catalog: pd.DataFrame | None = None,
    test_days: float | None = None,
    min_item_count: int = 1,
) -> Dataset:
    """Build a dataset from what `read_clicks` and `read_catalog` return."""
    timed, prepared = "time" in clicks, "is_test" in clicks
    if prepared and (test_days is not None or min_item_count > 1):
        raise SessrecError(
            "This log has a split column, so it is taken as prepared. "
            "Leave out --test-days and --min-item-count, or remove that column."
        )
    usable = clicks[["session", "item"]].notna().all(axis=1)
    dropped = {"no session or item id": int((~usable).sum())}
    clicks = clicks[usable]
    if prepared and not timed:  # Wherever the file lists them, test sessions come after training.
        clicks = clicks.sort_values("is_test", kind="stable")
    session_codes, session_ids = pd.factorize(clicks["session"])
    item_codes, item_ids = pd.factorize(clicks["item"], sort=True)
    sessions = _in_order(clicks, session_codes, item_codes)

    # Until the end, `sessions.numbers` and `is_test` go by session code.
    if prepared:
        is_test = _given_split(clicks["is_test"].to_numpy(bool), session_codes, session_ids)
    else:
        sessions = _without_single_clicks(sessions, dropped)
        is_test = np.zeros(len(session_ids), bool)
        is_test[sessions.numbers] = _split_by_time(sessions.ended, timed, test_days)
    if min_item_count > 1:
        common = _train_clicks(sessions, is_test, len(item_ids))[sessions.items] >= min_item_count
        dropped[f"item with under {min_item_count} training clicks"] = int((~common).sum())
        sessions = _without_single_clicks(sessions.keep_clicks(common), dropped)

    dataset = numbered(sessions, session_ids, is_test, item_ids, catalog, timed)
    return replace(dataset, dropped={reason: rows for reason, rows in dropped.items() if rows})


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


def _in_order(clicks: pd.DataFrame, session_codes: Ints, item_codes: Ints) -> Sessions:
    """Sort sessions by their end, and clicks by position, then time. Ties keep file order."""
    rows = pd.Series(np.arange(len(clicks)))
    last_row = rows.groupby(session_codes).max().to_numpy()
    if "time" in clicks:
        times = clicks["time"].to_numpy(np.float64)
    else:
        times = last_row.argsort().argsort().astype(np.float64)[session_codes]
    ended = np.asarray(pd.Series(times).groupby(session_codes).max(), np.float64)
    by_end = np.lexsort((last_row, ended))
    positions = [clicks["order"].to_numpy()] if "order" in clicks else []
    order = np.lexsort((times, *positions, by_end.argsort()[session_codes]))
    offsets = offsets_of(np.bincount(session_codes)[by_end])
    return Sessions(item_codes[order], times[order], offsets, ended[by_end], by_end)


def _given_split(click_is_test: Flags, session_codes: Ints, session_ids: "pd.Index[str]") -> Flags:
    is_test = np.zeros(len(session_ids), bool)
    is_test[session_codes[click_is_test]] = True
    mixed = session_codes[is_test[session_codes] != click_is_test]
    if len(mixed):
        raise SessrecError(
            f"Session {session_ids[mixed[0]]!r} has rows in both train and test. "
            "Put each session on one side, and give different sessions different ids."
        )
    return is_test


def _split_by_time(ended: Floats, timed: bool, test_days: float | None) -> Flags:
    end = float(ended[-1])
    if test_days is not None:
        if not timed:
            raise SessrecError("--test-days needs times. Name their column with --time.")
        if not test_days > 0:
            raise SessrecError(f"--test-days is {test_days}. Give a number above 0.")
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


def _without_single_clicks(sessions: Sessions, dropped: dict[str, int]) -> Sessions:
    single = sessions.lengths == 1
    if single.all():
        raise SessrecError(
            "No session has two clicks. Check that the session column is the same for all clicks "
            "of a visit, and that --min-item-count is not too high for this log."
        )
    reason = "session of one click"
    dropped[reason] = dropped.get(reason, 0) + int(single.sum())
    return sessions[~single]


def _train_clicks(sessions: Sessions, is_test: Flags, item_count: int) -> Ints:
    return np.bincount(sessions[~is_test[sessions.numbers]].items, minlength=item_count)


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
