"""Which of a log's sessions are the test set, where it does not say."""

import numpy as np

from sessrec.data.arrays import Flags, Floats
from sessrec.data.times import DAY
from sessrec.errors import SessrecError

_TEST_SHARE = 0.1
_LONGEST_DEFAULT_TEST = 7 * DAY
_ENOUGH_SESSIONS = 500  # With fewer, the metrics' intervals are too wide to tell models apart.


def split_by_time(ended: Floats, timed: bool, test_days: float | None) -> Flags:
    """[sessions] that `ended` in the last `test_days`, or else the latest tenth.

    In a log that is `timed`, the tenth is cut to about a week as far as enough sessions are left.
    """
    count = len(ended)
    if test_days is not None:
        if not timed:
            raise SessrecError("--test-days needs times. Name their column with --time.")
        return ended > float(ended[-1]) - test_days * DAY
    wanted = max(1, int(count * _TEST_SHARE)) if count > 1 else 0
    if timed:
        # From nearly the last session, so that a thin tail does not use up the week.
        nearly_last = ended[max(0, count - 2 - count // 200)]
        in_week = int((ended > nearly_last - _LONGEST_DEFAULT_TEST).sum())
        wanted = min(wanted, max(in_week, _ENOUGH_SESSIONS))
    # Sessions that end together stay on one side, unless that leaves too little on either.
    cut = float(ended[count - 1 - wanted])
    if 2 * np.count_nonzero(ended > cut) >= wanted:
        return ended > cut
    if np.count_nonzero(ended >= cut) <= count * (1 - _TEST_SHARE):
        return ended >= cut
    return np.arange(count) >= count - wanted
