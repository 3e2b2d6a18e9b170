"""Give sessions and items the numbers that they have in a dataset."""

import numpy as np
import pandas as pd

from sessrec.data.arrays import Flags, Ints, is_among
from sessrec.data.dataset import Dataset
from sessrec.data.sessions import Sessions
from sessrec.data.vocabulary import Vocabulary
from sessrec.ingest.catalogs import check_overlap


def numbered(
    sessions: Sessions,
    session_ids: "pd.Index[str]",
    is_test: Flags,
    item_ids: "pd.Index[str]",
    catalog: pd.DataFrame | None,
    timed: bool,
) -> Dataset:
    """A dataset whose sessions are numbered by their rows, and its items by popularity.

    Args:
        sessions: In the order of their ends.
        session_ids: By `sessions.numbers`.
        is_test: By `sessions.numbers`.
        item_ids: Sorted, and by `sessions.items`.
        catalog: The items' names and categories.
        timed: Whether the log has times.
    """
    clicks, popularity = item_clicks(sessions, is_test, len(item_ids))
    present = np.flatnonzero(clicks)
    ranked = present[np.argsort(-popularity[present], kind="stable")]
    renumbered = np.zeros(len(item_ids), np.int64)
    renumbered[ranked] = np.arange(len(ranked))
    ids = item_ids[ranked]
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
        _vocabulary(ids, popularity[ranked], catalog),
        timed,
        spare_catalog=None if catalog is None else catalog[~is_among(catalog["item_id"], ids)],
    )


def item_clicks(sessions: Sessions, is_test: Flags, item_count: int) -> tuple[Ints, Ints]:
    """[item_count] each item's clicks in all `sessions`, and in those where not `is_test`."""
    tested = sessions.items[np.repeat(is_test[sessions.numbers], sessions.lengths)]
    clicks = np.bincount(sessions.items, minlength=item_count)
    return clicks, clicks - np.bincount(tested, minlength=item_count)


def _vocabulary(
    ids: "pd.Index[str]", train_clicks: Ints, catalog: pd.DataFrame | None
) -> Vocabulary:
    table = pd.DataFrame({"item_id": ids})
    if catalog is not None:
        check_overlap(catalog, ids)
        table = table.merge(catalog, how="left", on="item_id")
    table = table.reindex(columns=["item_id", "name", "category"]).astype("string")
    table = table.fillna({"name": table["item_id"], "category": ""})
    return Vocabulary(table.assign(train_clicks=train_clicks))
