"""Add the sessions of one dataset to another."""

from dataclasses import replace

import numpy as np
import pandas as pd

from sessrec.data.arrays import Ints, offsets_of
from sessrec.data.dataset import Dataset
from sessrec.data.numbering import numbered
from sessrec.data.sessions import Sessions
from sessrec.errors import SessrecError


def extended(dataset: Dataset, added: Dataset, catalog: pd.DataFrame | None) -> Dataset:
    """Both datasets' sessions, in the order of their ends. Items are numbered afresh.

    Where the catalog gives a name or a category, it replaces the old one.
    A session that both have counts once, and is a test session only if it is one in both.
    """
    if dataset.timed and not added.timed:
        raise SessrecError("The run has times and the new log has none. Name them with --time.")
    if added.timed and not dataset.timed:
        raise SessrecError("The new log has times and the run has none. Remove that column.")
    ids = pd.concat([part.items.table["item_id"] for part in (dataset, added)])
    item_ids = pd.Index(ids.unique()).sort_values()
    described = pd.concat([catalog, dataset.items.table.drop(columns="train_clicks")])
    catalog = described.groupby("item_id", as_index=False).first()
    old, new = (
        replace(
            part.sessions,
            items=item_ids.get_indexer(pd.Index(part.items.table["item_id"]))[part.sessions.items],
        )
        for part in (dataset, added)
    )
    twins = dataset.session_ids.get_indexer(added.session_ids)
    is_fresh, repeated = twins < 0, twins[twins >= 0]
    _check_same(old[repeated], new[~is_fresh], added.session_ids[~is_fresh], dataset.timed)
    is_test = np.concatenate([dataset.is_test, added.is_test[is_fresh]])
    is_test[repeated] &= added.is_test[~is_fresh]
    if (~is_test).sum() == len(dataset.train):
        raise SessrecError(
            "The run's index has all these sessions already, or they are all marked as test. "
            "Give it new ones."
        )

    new = new[is_fresh]
    shift = 0 if dataset.timed else old.ended[-1] + 1  # Without times, new sessions come last.
    both = Sessions(
        np.concatenate([old.items, new.items]),
        np.concatenate([old.times, new.times + shift]),
        offsets_of(np.concatenate([old.lengths, new.lengths])),
        np.concatenate([old.ended, new.ended + shift]),
        np.arange(len(is_test)),
    )
    session_ids = dataset.session_ids.append(added.session_ids[is_fresh])
    in_order = both[np.argsort(both.ended, kind="stable")]
    result = numbered(in_order, session_ids, is_test, item_ids, catalog, dataset.timed)
    dropped = {
        **added.dropped,
        "session that the run has": int(added.sessions.lengths[~is_fresh].sum()),
    }
    return replace(
        result,
        simulated=dataset.simulated,
        reading=added.reading,
        dropped={why: rows for why, rows in dropped.items() if rows},
    )


def _check_same(old: Sessions, new: Sessions, ids: "pd.Index[str]", timed: bool) -> None:
    differing: Ints = np.flatnonzero(old.lengths != new.lengths)
    if not len(differing):
        differing = old.owners[(old.items != new.items) | (timed & (old.times != new.times))]
    if len(differing):
        raise SessrecError(
            f"The run already has a session {ids[differing[0]]!r}, with other clicks or times. "
            "Leave it out, or give the new sessions ids of their own."
        )
