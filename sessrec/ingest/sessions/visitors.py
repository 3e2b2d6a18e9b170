"""Whose click a row is: strangers must not share a session."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from sessrec.data.arrays import Flags, Floats, Int32s
from sessrec.data.id_spellings import NO_VISITOR
from sessrec.errors import SessrecError
from sessrec.ingest.clicks import NO_ID, Clicks
from sessrec.ingest.columns.column_names import plain
from sessrec.ingest.columns.ids import EncodedIds

_GUEST_NUMBERS = ["0", "-1"]
_GUEST_EXCESS = 10
_RARELY_SHARED = 0.01


def tell_apart(
    clicks: Clicks, users: EncodedIds | None, may_rename: bool, known_guests: Collection[str]
) -> None:
    """Drop guests' rows, and give each user of a session id a session of their own.

    A row without a user, as before a login, belongs to its session's only user. Sessions are named
    `USER/SESSION` if the user column was named, or if ids are counted for each user. Otherwise a
    shared id stays as it is for its first user.

    Args:
        clicks: Changed in place.
        users: Each row's, if the log has them beside its sessions.
        may_rename: False if an earlier import has settled how sessions are named.
        known_guests: The ids that such an import found to be the guests'.
    """
    options = clicks.account["options"]
    options["guests"] = guests = _guest_ids(clicks.visitors, clicks.times, known_guests)
    is_dropped = clicks.visitors.ids.isin(guests)[clicks.visitors.codes]
    if users is None:
        return clicks.drop(is_dropped, NO_ID)

    sessions, nobody = clicks.visitors, [*NO_VISITOR, *_guest_ids(users, clicks.times, ())]
    is_known = ~users.ids.str.lower().isin([word.lower() for word in nobody])[users.codes]
    first_users = np.full(len(sessions.ids), -1, np.int32)
    first_users[sessions.codes[is_known][::-1]] = users.codes[is_known][::-1]
    first_user = first_users[sessions.codes]
    is_stranger = is_known & (users.codes != first_user)
    is_shared = np.bincount(sessions.codes[is_stranger], minlength=len(sessions.ids)) > 0

    is_often_shared = is_shared.mean() > _RARELY_SHARED
    if is_often_shared and not clicks.how.user:
        _check_no_logins(clicks, users, first_user, is_stranger)
    # Google Analytics' session id is the second at which the session began.
    is_per_user = is_often_shared or plain(options["session"]) == "gasessionid"
    by_user = bool(clicks.how.user) or (may_rename and is_per_user)
    if by_user or is_shared.any():
        owners = np.where(is_stranger, users.codes, first_user if by_user else -1)
        clicks.visitors = _named_by(owners, users.ids, sessions)
    if not by_user:
        del options["user"]
    if is_shared.any() and not clicks.how.user:
        clicks.account["shared_ids"] = int(is_shared.sum())
    # With a user, even a session 0 is somebody's.
    return clicks.drop(~is_known & (is_dropped | is_shared[sessions.codes]), NO_ID)


def _guest_ids(visitors: EncodedIds, times: Floats | None, known: Collection[str]) -> list[str]:
    """Many shops write 0 or -1 for guests. But ids may count from 0.

    So it must have many times the rows of other visitors, through most of the log.
    """
    (codes, ids), guests = visitors, set(known)
    for code in np.flatnonzero(ids.isin(_GUEST_NUMBERS)) if len(ids) > 2 else []:
        is_own = codes == code
        usual = np.quantile(np.delete(np.bincount(codes, minlength=len(ids)), code), 0.99)
        if is_own.sum() > _GUEST_EXCESS * max(usual, 1):
            moments = np.arange(len(codes)) if times is None else times
            if np.ptp(moments[is_own]) > np.ptp(moments) / 2:
                guests.add(ids[int(code)])
    return sorted(guests)


def _check_no_logins(
    clicks: Clicks, users: EncodedIds, first_user: Int32s, is_stranger: Flags
) -> None:
    """At a login, some trackers replace a made-up user id by one of another kind, for good."""
    rows, sessions = np.flatnonzero(is_stranger), clicks.visitors.codes
    rows = rows[np.unique(sessions[rows], return_index=True)[1]]  # Each shared id's first.
    last_of_first_user = np.zeros(len(clicks.visitors.ids), np.int64)
    own = np.flatnonzero(users.codes == first_user)
    last_of_first_user[sessions[own]] = own
    before, after = (users.ids[codes[rows]] for codes in (first_user, users.codes))
    kind_before, kind_after = (
        ids.str.replace("[0-9a-f.-]", "", regex=True) for ids in (before, after)
    )
    is_login = (kind_before != kind_after) & (last_of_first_user[sessions[rows]] < rows)
    if is_login.mean() > 0.5:
        names, at = clicks.account["options"], int(is_login.argmax())
        raise SessrecError(
            f"Column {names['user']!r} changes within many sessions, as from {before[at]!r} to "
            f"{after[at]!r}. If that is a login, keep them whole with --user ''. If these are "
            f"strangers, give --session {names['session']} --user {names['user']}."
        )


def _named_by(owners: Int32s, user_ids: "pd.Index[str]", sessions: EncodedIds) -> EncodedIds:
    """An owner of -1 adds nothing to the session's name."""
    count = len(sessions.ids)
    codes, pairs = pd.factorize((owners + 1).astype(np.int64) * count + sessions.codes)
    prefixes = (user_ids + "/").insert(0, "")
    return EncodedIds(
        codes.astype(np.int32), prefixes[pairs // count] + sessions.ids[pairs % count]
    )
