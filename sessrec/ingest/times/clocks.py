"""Times that cannot be right: a wrong clock, and pauses too long for one visit."""

import time

import numpy as np

from sessrec.data.arrays import Flags, Floats
from sessrec.data.sessions import Sessions
from sessrec.data.times import DAY

REASON = "time far from the rest of the log (--trust-clocks keeps it)"
LONG_PAUSE = DAY / 2
YEAR = 365 * DAY

_FEWEST_TO_JUDGE, _FEWEST_TO_JUDGE_BY_DAYS = 4, 10
_EDGE_SHARE = 0.05  # At either end of a log, so many sessions may have wrong clocks.
_PAUSE_FACTOR = 4


def is_future(seconds: Floats | float) -> Flags:
    """Whether these Unix `seconds` are over a year from now."""
    return np.asarray(seconds) > time.time() + YEAR


def is_late(ended: Floats, shortest_pause: float = 14 * DAY, trusted: float = -np.inf) -> Flags:
    """The sessions that come alone, after a pause unlike any that the log has.

    One such session would move the split and a run's "now". Many are the log going on, unless the
    pause is over a year or they lie in the future.

    Args:
        ended: When each session ended, in order.
        shortest_pause: No shorter pause counts, in seconds.
        trusted: Sessions that follow closely on this time are the log going on.
    """
    count = stop = len(ended)
    if count >= _FEWEST_TO_JUDGE:
        few, edge = max(1, min(count // 10, max(5, count // 1000))), int(count * _EDGE_SHARE)
        pauses, is_small = np.diff(ended), count < _FEWEST_TO_JUDGE_BY_DAYS
        usual = pauses[edge + (not is_small) : -max(few, edge)].max()
        unusual = max(YEAR if is_small else shortest_pause, _PAUSE_FACTOR * usual)
        for start in np.flatnonzero(pauses > unusual)[::-1] + 1:
            most = max(few, edge) if pauses[start - 1] > YEAR else few
            if stop - start > most or start < count / 2 or ended[start] <= trusted:
                break
            stop = start
    return (np.arange(count) >= stop) | (is_future(ended) & ~is_future(ended[count // 2]))


def is_early(sessions: Sessions) -> Flags:
    """[clicks] of the `sessions` that are years before the log, as when a clock starts at 1970."""
    first, last = np.quantile(sessions.ended, [_EDGE_SHARE, 1 - _EDGE_SHARE], method="higher")
    is_before: Flags = sessions.times < first - max(5 * YEAR, last - first)
    return is_before


def pause_for_long(sessions: Sessions, fewest: int = 1) -> bool:
    """Whether over a tenth of the `sessions`, and `fewest` or more, have a long pause."""
    spans = sessions.ended - sessions.times[sessions.offsets[:-1]]
    lasting = sessions[np.flatnonzero(spans > LONG_PAUSE)]
    resumed = np.flatnonzero(np.diff(lasting.times) > LONG_PAUSE) + 1
    count = len(np.unique(lasting.owners[resumed[~np.isin(resumed, lasting.offsets)]]))
    return count >= fewest and count > len(sessions) / 10
