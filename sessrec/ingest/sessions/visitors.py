"""Whose click a row is: strangers must not share a session."""

import numpy as np
import pandas as pd

from sessrec.data.arrays import Flags, Floats, Int32s
from sessrec.data.id_spellings import NO_VISITOR
from sessrec.ingest.clicks import NO_ID, Clicks
from sessrec.ingest.columns.ids import Numbered

_GUEST_NUMBERS = ["0", "-1"]
_GUEST_EXCESS = 10
_RARELY_SHARED = 0.01


def tell_apart(clicks: Clicks, users: Numbered | None, may_rename: bool) -> None:
    """Drop guests' rows, and give each of the `users` of a session id a session of their own.

    A row without a user, as before a login, belongs to its session's only user. All sessions
    are named `USER/SESSION` if the user column was named, or if many ids are shared and it
    `may_rename` them. Otherwise each id stays as it is for its first user.
    """
    is_dropped = _is_guest(clicks.visitors, clicks.times)
    if users is not None:
        sessions = clicks.visitors
        is_nobody = users.ids.str.lower().isin([word.lower() for word in NO_VISITOR])
        is_known = ~(is_nobody[users.codes] | _is_guest(users, clicks.times))
        first_users = np.full(len(sessions.ids), -1, np.int32)
        first_users[sessions.codes[is_known][::-1]] = users.codes[is_known][::-1]
        first_user = first_users[sessions.codes]
        is_stranger = is_known & (users.codes != first_user)
        is_shared = np.bincount(sessions.codes[is_stranger], minlength=len(sessions.ids)) > 0
        # With a user, even a session 0 is somebody's.
        is_dropped = ~is_known & (is_dropped | is_shared[sessions.codes])

        by_user = bool(clicks.how.user) or (may_rename and is_shared.mean() > _RARELY_SHARED)
        if by_user or is_shared.any():
            owners = np.where(is_stranger, users.codes, first_user if by_user else -1)
            clicks.visitors = _named_by(owners, users.ids, sessions)
        if not by_user:
            del clicks.account["options"]["user"]
        if is_shared.any() and not clicks.how.user:
            clicks.account["shared_ids"] = int(is_shared.sum())
    clicks.drop(is_dropped, NO_ID)


def _is_guest(visitors: Numbered, times: Floats | None) -> Flags:
    """[rows] with the id 0 or -1, which many shops write for guests. But ids may count from 0.

    So it must have many times the rows of other visitors, through most of the log.
    """
    codes, ids = visitors
    is_guest = np.zeros(len(codes), bool)
    for code in np.flatnonzero(ids.isin(_GUEST_NUMBERS)) if len(ids) > 2 else []:
        rows = np.flatnonzero(codes == code)
        if len(rows) <= _GUEST_EXCESS:
            continue
        usual = np.quantile(np.delete(np.bincount(codes), code), 0.99)
        own, whole = (
            (np.ptp(rows), len(codes)) if times is None else map(np.ptp, (times[rows], times))
        )
        is_guest[rows] = len(rows) > _GUEST_EXCESS * usual and own > whole / 2
    return is_guest


def _named_by(owners: Int32s, user_ids: "pd.Index[str]", sessions: Numbered) -> Numbered:
    """An owner of -1 adds nothing to the session's name."""
    count = len(sessions.ids)
    codes, pairs = pd.factorize((owners + 1).astype(np.int64) * count + sessions.codes)
    prefixes = (user_ids + "/").insert(0, "")
    return Numbered(codes.astype(np.int32), prefixes[pairs // count] + sessions.ids[pairs % count])
