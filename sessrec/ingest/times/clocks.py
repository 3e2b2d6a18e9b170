"""Times that cannot be right: a wrong clock, and pauses too long for one visit."""

import numpy as np

from sessrec.data.arrays import Flags, Floats
from sessrec.data.sessions import Sessions
from sessrec.data.times import DAY

REASON = "session far later than the rest of the log"
LONG_PAUSE = DAY / 2

_FEWEST_TO_JUDGE, _FEWEST_TO_JUDGE_BY_DAYS = 4, 10
_EDGE_SHARE = 0.05
_PAUSE_FACTOR = 4


def is_stray(ended: Floats, trusted_until: float = -np.inf) -> Flags:
    """Which of these sorted ends are a few alone, after a pause unlike any that the log has.

    One such session would move the split and a run's "now". Many after such a pause are the log
    going on, and so are those that begin by `trusted_until`.
    """
    count = len(ended)
    if count < _FEWEST_TO_JUDGE:
        return np.zeros(count, bool)
    few = max(1, min(count // 10, max(5, count // 1000)))
    pauses = np.diff(ended)
    usual = pauses[: -max(few, int(count * _EDGE_SHARE))]
    # An early wrong clock is no sign of how long the log pauses.
    usual = usual[int(count * _EDGE_SHARE) + (count >= _FEWEST_TO_JUDGE_BY_DAYS) :]
    least = DAY if count >= _FEWEST_TO_JUDGE_BY_DAYS else 365 * DAY
    stop = count
    for start in np.flatnonzero(pauses > max(least, _PAUSE_FACTOR * usual.max()))[::-1] + 1:
        if stop - start > few or start < count / 2 or ended[start] <= trusted_until:
            break
        stop = start
    return np.arange(count) >= stop


def pause_for_long(sessions: Sessions, fewest: int = 1) -> bool:
    """Whether over a tenth of the sessions, and `fewest` or more, have a long pause."""
    spans = sessions.ended - sessions.times[sessions.offsets[:-1]]
    lasting = sessions[np.flatnonzero(spans > LONG_PAUSE)]
    resumed = np.flatnonzero(np.diff(lasting.times) > LONG_PAUSE) + 1
    count = len(np.unique(lasting.owners[resumed[~np.isin(resumed, lasting.offsets)]]))
    return count >= fewest and count > len(sessions) / 10
