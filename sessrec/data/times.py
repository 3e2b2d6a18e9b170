"""Times as users write them, and as Unix seconds."""

from datetime import date

import numpy as np
import pandas as pd

from sessrec.data.arrays import Floats
from sessrec.errors import SessrecError

Moment = str | float | date

DAY = 86_400.0
ACCEPTED = "one of ISO 8601 (2024-03-01T12:30:00+01:00), Unix seconds or Unix milliseconds"

# 1e11 seconds is the year 5138 and 1e11 milliseconds is 1973, so real logs fall well to one side.
_FIRST_TOO_LATE = 1e11
_CLEARLY_CALENDAR = 5e8
_NUMBER = r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?"
_COMPACT_DATE = r"(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d(\d{4}|\d{6})?"


def to_seconds(texts: "pd.Series[str]") -> Floats:
    """Unix seconds, or NaN where a text is no time of the kind that most of them are.

    A time without a zone is UTC.

    >>> to_seconds(pd.Series(["1700000000500", "1700000001000", "soon"])).tolist()
    [1700000000.5, 1700000001.0, nan]
    >>> to_seconds(pd.Series(["1970-01-02", "1970-01-01T01:00:00+01:00"])).tolist()
    [86400.0, 0.0]
    """
    codes, found = pd.factorize(texts.fillna(""))
    distinct = found.to_series()

    def mostly(pattern: str) -> bool:
        return bool(distinct.str.fullmatch(pattern).to_numpy(bool)[codes].mean() >= 0.5)

    if mostly(_COMPACT_DATE):  # As seconds, 20240301 would put a whole log into a day of 1970.
        padded = distinct.str.ljust(14, "0").where(distinct.str.fullmatch(_COMPACT_DATE))
        return _from_dates(padded, "%Y%m%d%H%M%S")[codes]
    if mostly(r"[-+]?[\d.]+([eE][-+]?\d+)?"):
        return _from_numbers(to_numbers(distinct)[codes])
    return _from_dates(distinct, "ISO8601")[codes]


def _from_dates(texts: "pd.Series[str]", spelling: str) -> Floats:
    moments = pd.to_datetime(texts, format=spelling, utc=True, errors="coerce")
    moments = moments.where(moments.dt.year.between(1900, 2200))  # Others are placeholders.
    return np.asarray((moments - pd.Timestamp(0, tz="UTC")).dt.total_seconds(), np.float64)


def _from_numbers(numbers: Floats) -> Floats:
    typical, unit = float(pd.Series(numbers).median()), 1.0
    while typical / unit >= _FIRST_TOO_LATE:
        unit *= 1000
    # Among calendar times, a number from the early 1970s is in another unit or a placeholder.
    earliest = _FIRST_TOO_LATE / 1000 if typical / unit > _CLEARLY_CALENDAR else -_FIRST_TOO_LATE
    seconds = numbers / unit
    return np.where((earliest < seconds) & (seconds < _FIRST_TOO_LATE), seconds, np.nan)


def moment_to_seconds(moment: Moment) -> float:
    seconds = float(to_seconds(pd.Series([str(moment).strip()]))[0])
    if np.isnan(seconds):
        raise SessrecError(f"{moment!r} is not a time. Use {ACCEPTED}.")
    return seconds


def to_numbers(texts: "pd.Series[str]") -> Floats:
    """Finite numbers, or NaN where a text is none.

    >>> to_numbers(pd.Series(["+5", "-.5", "5.", "1E3", "007", "1e999", "1.2.3", None])).tolist()
    [5.0, -0.5, 5.0, 1000.0, 7.0, nan, nan, nan]
    """
    codes, distinct = pd.factorize(texts, use_na_sentinel=False)
    # Arrow converts ten times as fast as `pd.to_numeric`, but takes nothing that is no number.
    spelled = distinct.to_series().astype("string[pyarrow]")
    spelled = spelled.where(spelled.str.fullmatch(_NUMBER).fillna(False)).str.removeprefix("+")
    numbers = spelled.astype("float64[pyarrow]").to_numpy(np.float64, na_value=np.nan)
    return np.where(np.isfinite(numbers), numbers, np.nan)[codes]


def format_time(seconds: float) -> str:
    """ISO 8601, in UTC.

    >>> format_time(90)
    '1970-01-01T00:01:30Z'
    """
    return f"{np.datetime64(int(seconds), 's')}Z"


def format_age(seconds: float) -> str:
    """An age in the largest unit that suits it.

    >>> format_age(90 * 60), format_age(3 * DAY)
    ('1.5 h', '3.0 d')
    """
    for unit, size in (("d", DAY), ("h", 3600), ("min", 60)):
        if seconds >= size:
            return f"{seconds / size:.1f} {unit}"
    return f"{seconds:.0f} s"
