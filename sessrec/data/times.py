"""Unix seconds, written for people."""

from datetime import date

import numpy as np

Moment = str | float | date

DAY = 86_400.0


def format_time(seconds: float) -> str:
    """Unix `seconds` as ISO 8601, in UTC.

    >>> format_time(90)
    '1970-01-01T00:01:30Z'
    """
    return f"{np.datetime64(int(seconds), 's')}Z"


def format_age(seconds: float) -> str:
    """An age of so many `seconds`, in the largest unit that suits it.

    >>> format_age(90 * 60), format_age(3 * DAY)
    ('1.5 h', '3.0 d')
    """
    for unit, size in (("d", DAY), ("h", 3600), ("min", 60)):
        if seconds >= size:
            return f"{seconds / size:.1f} {unit}"
    return f"{seconds:.0f} s"
