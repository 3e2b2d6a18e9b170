"""Sessions that come in pieces: one in a dataset, and one in a later log."""

from collections import Counter

import numpy as np
import pandas as pd

from sessrec.data.arrays import Flags, Ints, is_among, offsets_of
from sessrec.data.dataset import Dataset
from sessrec.data.sessions import Sessions
from sessrec.errors import SessrecError
from sessrec.ingest.filters import REPEAT, repeats
from sessrec.ingest.options import gap_seconds
from sessrec.ingest.sessions import duplicates
from sessrec.ingest.times import clocks


def first_pieces(pieces: Sessions, ids: "pd.Index[str]", is_new: Flags, gap: str | None) -> Ints:
    """[pieces] the number of the piece with which each one's session begins.

    Args:
        pieces: The sessions of both logs.
        ids: Theirs. Pieces with one id belong together.
        is_new: Those of the later log.
        gap: If given, pieces belong together if they have one visitor and no such gap between.
    """
    visitors = ids.str.replace(r"@-?\d+$", "", regex=True) if gap else ids
    visitors = visitors.str.removesuffix(".0")  # Version 0.1.0 stored the id 7 as it came.
    spans = pd.DataFrame(
        {
            "visitor": visitors,
            "start": np.minimum.reduceat(pieces.times, pieces.offsets[:-1]),
            "end": pieces.ended,
            "number": pieces.numbers,
        }
    )
    spans = spans[is_among(visitors, visitors[is_new])].sort_values(["visitor", "start", "number"])
    latest_before = spans.groupby("visitor")["end"].cummax().groupby(spans["visitor"]).shift()
    goes_on = spans["start"] <= latest_before + (gap_seconds(gap) if gap else np.inf)
    firsts = pieces.numbers.copy()
    firsts[spans.index] = spans["number"].groupby((~goes_on).cumsum()).transform("first")
    return firsts


def joined(
    pieces: Sessions, firsts: Ints, dataset: Dataset, added: Dataset, dropped: Counter[str]
) -> Sessions:
    """Whole sessions, with each click once.

    Args:
        pieces: Sessions of both logs that go on in the other.
        firsts: The same for all pieces of a session.
        dataset: The earlier log.
        added: The later one.
        dropped: Counts the clicks that are left out.
    """
    owners = pieces.owners
    clicks = pd.DataFrame(
        {
            "session": firsts[owners],
            "is_new": pieces.numbers[owners] >= len(dataset.sessions),
            "item": pieces.items,
            "time": pieces.times if dataset.timed else dataset.sessions.ended[firsts[owners]],
        }
    )
    clicks["ended"] = pieces.ended[owners] if dataset.timed else clicks["time"]
    # A piece keeps its own order, also where its positions go against its times.
    clicks["place"] = clicks["time"].groupby(owners).cummax()
    clicks = clicks.sort_values(["session", "place", "is_new"], kind="stable", ignore_index=True)
    moments = clicks.groupby(["session", "time"]).ngroup().to_numpy()
    is_tied = duplicates.tied_with_previous(dataset.sessions.offsets, [dataset.sessions.times])
    is_exact = duplicates.times_are_exact(dataset.sessions, is_tied)
    is_copy = duplicates.copies(clicks[["item"]], moments, clicks["is_new"].to_numpy(int), is_exact)

    by_session = clicks.groupby("session")
    lengths = by_session.size()
    whole = Sessions(
        clicks["item"].to_numpy(),
        clicks["time"].to_numpy(),
        offsets_of(np.asarray(lengths, np.int64)),
        by_session["ended"].max().to_numpy(),
        lengths.index.to_numpy(),
    )
    sessions = whole.keep_clicks(~is_copy)
    dropped["click that the run has"] += int(is_copy.sum())
    if added.reading["options"]["collapse_repeats"]:
        is_repeat = repeats(sessions)
        sessions = sessions.keep_clicks(~is_repeat)
        dropped[REPEAT] += int(is_repeat.sum())
    if not added.reading["gap"]:
        _check_same_visits(clicks, sessions.lengths < whole.lengths, dataset, added)
    return sessions


def _check_same_visits(
    clicks: pd.DataFrame, overlaps: Flags, dataset: Dataset, added: Dataset
) -> None:
    """Refuse a log that uses the dataset's ids for other sessions, as daily numbering does.

    `overlaps` are the sessions whose pieces have a click in common.
    """
    old, new = (
        clicks[clicks["is_new"] == is_new]
        .groupby("session")
        .agg(start=("time", "min"), end=("ended", "max"), clicks=("item", "size"))
        for is_new in (False, True)
    )
    is_other = ~overlaps
    if dataset.timed:
        pauses = np.asarray(np.maximum(new["start"] - old["end"], old["start"] - new["end"]))
        is_too_late = (pauses > clocks.LONG_PAUSE) & (not clocks.pause_for_long(dataset.sessions))
        is_other &= is_too_late | ((pauses < 0) & (new["clicks"].to_numpy() > 1))
    # With times, a few odd ones among many are visitors who came back, or clicks that came late.
    if is_other.mean() > (0.5 if dataset.timed else 0):
        name = dataset.session_ids.append(added.session_ids)[old.index[is_other][0]]
        raise SessrecError(
            f"The run already has a session {name!r}, with other clicks or times, and the new "
            "rows do not go on from it. Give the new sessions ids of their own"
            + (", or tell them apart by time with --gap 30m." if dataset.timed else ".")
        )
