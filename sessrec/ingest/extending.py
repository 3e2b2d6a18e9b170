"""Add the sessions of a later log to a dataset, as if both had been imported together."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd

from sessrec.data.arrays import Flags, is_among, offsets_of
from sessrec.data.dataset import Dataset
from sessrec.data.sessions import Sessions
from sessrec.data.times import DAY, format_time
from sessrec.errors import SessrecError
from sessrec.ingest.catalogs import check_overlap, matched
from sessrec.ingest.later import EarlierImport
from sessrec.ingest.numbering import numbered
from sessrec.ingest.sessions.continuing import first_pieces, joined
from sessrec.ingest.times import clocks

_LONGEST_BREAK = 180 * DAY  # Between two logs, if the later has only a few sessions.
_FAR_AHEAD = (
    "These sessions lie so far ahead that their clock may be wrong. The run's present stays at "
    "{}, so they are neighbors only with a later --at. If they are right, add --trust-clocks."
)


def extended(dataset: Dataset, added: Dataset, catalog: pd.DataFrame | None) -> Dataset:
    """The sessions of the `dataset` and those `added`, by their ends. Items are numbered afresh.

    A click that both have counts once, and a session that goes on in `added` is continued. It is
    a test session only if it is one in both. The `catalog`'s names and categories replace old ones.
    """
    if dataset.timed and not added.timed:
        raise SessrecError("The run has times and the new log has none. Name them with --time.")
    if added.timed and not dataset.timed:
        raise SessrecError("The new log has times and the run has none. Leave out --time.")
    ids = pd.concat([part.items.table["item_id"] for part in (dataset, added)])
    item_ids = pd.Index(ids.unique()).sort_values()
    old, new = (_renumbered(part, item_ids) for part in (dataset, added))
    shift = 0 if dataset.timed else old.ended[-1] + 1  # Without times, new sessions come last.
    new = Sessions(
        new.items, new.times + shift, new.offsets, new.ended + shift, new.numbers + len(old)
    )
    session_ids = dataset.session_ids.append(added.session_ids)
    is_test = np.concatenate([dataset.is_test, added.is_test])
    dropped = Counter(added.dropped)
    # Tomorrow's file is read as the import's, whatever was special about tonight's.
    reading = {
        **added.reading,
        "options": added.reading["options"] | EarlierImport.of(dataset).options,
    }

    if dataset.timed:
        is_late = _late_sessions(dataset, added)
        reading["latest"] = float(new.ended[~is_late].max(initial=dataset.latest))
        if is_late.all():
            reading["notices"] = [_FAR_AHEAD.format(format_time(dataset.latest))]
        else:
            dropped[clocks.REASON] = int(new.lengths[is_late].sum())
            new = new[~is_late]

    sessions = _concatenated(old, new)
    is_new, gap = sessions.numbers >= len(old), added.reading["gap"]
    firsts = first_pieces(sessions, session_ids[sessions.numbers], is_new, gap)
    is_test[firsts[~is_test[sessions.numbers]]] = False
    if (is_piece := np.bincount(firsts)[firsts] > 1).any():
        whole = joined(sessions[is_piece], firsts[is_piece], dataset, added, dropped)
        sessions = _concatenated(sessions[~is_piece], whole)
    if sessions.lengths[~is_test[sessions.numbers]].sum() == len(dataset.train.items):
        raise SessrecError(
            "The run's index has all these clicks already, or they are all marked as test. "
            "Give it new ones."
        )
    sessions = sessions[np.lexsort((sessions.numbers, sessions.ended))]
    catalog = _catalog_of_both(dataset, catalog, item_ids)
    result = numbered(sessions, session_ids, is_test, item_ids, catalog, dataset.timed)
    return replace(result, simulated=dataset.simulated, reading=reading, dropped=dict(+dropped))


def _late_sessions(dataset: Dataset, added: Dataset) -> Flags:
    """[added sessions] with a wrong clock, as judged beside the dataset's."""
    old, new = dataset.sessions.ended, added.sessions.ended
    if added.reading["options"]["trust_clocks"]:
        return np.zeros(len(new), bool)
    fresh = new[~is_among(added.session_ids, dataset.session_ids)]
    trusted = dataset.latest
    if len(fresh) and fresh[0] < trusted + _LONGEST_BREAK:
        trusted = max(trusted, fresh[0])
    ended = np.sort(np.concatenate([old[old <= dataset.latest], new]))
    is_late: Flags = new > ended[~clocks.is_late(ended, trusted=trusted)][-1]
    return is_late


def _catalog_of_both(
    dataset: Dataset, catalog: pd.DataFrame | None, item_ids: "pd.Index[str]"
) -> pd.DataFrame:
    """For each item, the first name and category of these: the new, the old, those held back."""
    parts = [dataset.items.table.drop(columns="train_clicks"), dataset.spare_catalog]
    if catalog is not None:
        parts.insert(0, catalog)
    described = [matched(part, item_ids) for part in parts if part is not None]
    if catalog is not None:
        check_overlap(described[0], item_ids)
    return pd.concat(described).groupby("item_id", as_index=False).first()


def _renumbered(dataset: Dataset, item_ids: "pd.Index[str]") -> Sessions:
    numbers = item_ids.get_indexer(pd.Index(dataset.items.table["item_id"]))
    return replace(dataset.sessions, items=numbers[dataset.sessions.items])


def _concatenated(*parts: Sessions) -> Sessions:
    items, times, lengths, ended, numbers = (
        np.concatenate([getattr(part, name) for part in parts])
        for name in ("items", "times", "lengths", "ended", "numbers")
    )
    return Sessions(items, times, offsets_of(lengths), ended, numbers)
