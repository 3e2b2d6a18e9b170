"""Times as users write them, and as Unix seconds."""

from datetime import date

import numpy as np
import pandas as pd

from sessrec.data.arrays import Floats
from sessrec.errors import SessrecError

Moment = str | float | date

DAY = 86_400.0
ACCEPTED = "ISO 8601 (2024-03-01 or 2024-03-01T12:30:00+01:00), or Unix seconds or milliseconds"

# 1e11 seconds is the year 5138 and 1e11 milliseconds is 1973, so real logs fall well to one side.
_FIRST_TOO_LATE = 1e11


def to_seconds(texts: "pd.Series[str]") -> Floats:
    """Unix seconds, or NaN where a text is no time. A time without a zone is UTC.

    The first text decides whether the column holds numbers or dates.

    >>> to_seconds(pd.Series(["1700000000500", "soon"])).tolist()
    [1700000000.5, nan]
    >>> to_seconds(pd.Series(["1970-01-02", "1970-01-01T01:00:00+01:00"])).tolist()
    [86400.0, 0.0]
    """
    codes, distinct = pd.factorize(texts, use_na_sentinel=False)
    distinct = distinct.str.strip()
    # 20240301 is a date: as seconds it would put a whole log into one afternoon of 1970.
    compact_dates = np.all(distinct.str.fullmatch(r"(19|20)\d\d[01]\d[0-3]\d([0-2]\d{5})?"))
    if compact_dates or np.isnan(to_numbers(distinct[:1])).all():
        moments = pd.to_datetime(distinct, format="ISO8601", utc=True, errors="coerce")
        seconds = (moments - pd.Timestamp(0, tz="UTC")).total_seconds().to_numpy(np.float64)
    else:
        seconds = to_numbers(distinct)
        unit = 1.0
        while np.nanmedian(seconds) / unit >= _FIRST_TOO_LATE:
            unit *= 1000
        seconds = np.where(np.abs(seconds / unit) < _FIRST_TOO_LATE, seconds / unit, np.nan)
    return seconds[codes]


def moment_to_seconds(moment: Moment) -> float:
    seconds = float(to_seconds(pd.Series([str(moment)]))[0])
    if np.isnan(seconds):
        raise SessrecError(f"{moment!r} is not a time. Use {ACCEPTED}.")
    return seconds


def to_numbers(texts: "pd.Series[str] | pd.Index[str]") -> Floats:
    """Finite numbers, or NaN where a text is none."""
    codes, distinct = pd.factorize(texts, use_na_sentinel=False)
    numbers = np.asarray(pd.to_numeric(distinct.to_series(), errors="coerce"), np.float64)
    return np.where(np.isfinite(numbers), numbers, np.nan)[codes]


def format_age(seconds: float) -> str:
    """An age in the largest unit that suits it.

    >>> format_age(90 * 60), format_age(3 * DAY)
    ('1.5 h', '3.0 d')
    """
    for unit, size in (("d", DAY), ("h", 3600), ("min", 60)):
        if seconds >= size:
            return f"{seconds / size:.1f} {unit}"
    return f"{seconds:.0f} s"
