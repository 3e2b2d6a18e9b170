"""Dates in words, slashes or dots, read by dateutil."""

import re
from datetime import datetime
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from dateutil import parser

from sessrec.data.arrays import Floats

NUMERIC_DATE = r"^(?:[A-Za-z]+,? )?(\d\d?)[-/. ]+(\d\d?)[-/. ]+\d\d(?:\d\d)?\b"
# What the numbers of such a date are, by the name that --time-format has for it.
ORDERS = {
    "day-first": ("day", "month", "year"),
    "month-first": ("month", "day", "year"),
    "year-first": ("year", "month", "day"),
}

_CLOCK = (
    r"^(?P<before>.*?[ T]\d\d?|.*?\d{4}:\d\d):(?P<minutes>[0-5]\d)"
    r"(?::(?P<seconds>[0-5]\d(?:[.,]\d+)?))?(?P<after>(?:[^\d:].*)?)$"
)
# dateutil misreads a zone's letters beside an offset (GMT+1, EST-0500, +0000 UTC), and does not
# know a zone's name in brackets, as JavaScript writes it.
_NAMED_OFFSET = re.compile(
    r"(:\d\d(?: ?[AaPp][Mm])?) ?(?:[A-Za-z]{2,5} ?)?([+-]\d[\d:]*)(?: [A-Za-z]{2,5}$| \(.*\)$)?"
)
_COLON_AFTER_YEAR = re.compile(r"(?<=/\d{4}):")  # As in web servers' logs.
_NO_YEAR = datetime(1, 1, 1)


def written_seconds(texts: pa.Array, order: str = "") -> Floats:
    """The Unix seconds of the `texts`, or NaN. `order` is that of day, month and year.

    dateutil is slow, so it reads each hour once, without its minutes.
    """
    encoded = texts.dictionary_encode()
    distinct = pc.utf8_trim_whitespace(encoded.dictionary).cast(pa.string())
    before, minutes, seconds, after = pc.extract_regex(distinct, _CLOCK).flatten()
    hours = pc.coalesce(pc.binary_join_element_wise(before, after, ":00"), distinct)
    hours = hours.dictionary_encode()
    found = np.array([date_seconds(hour, order) for hour in hours.dictionary.to_pylist()])
    found = found[hours.indices.to_numpy()] + 60 * _numbers(minutes) + _numbers(seconds)
    by_row: Floats = found[encoded.indices.to_numpy()]
    return by_row


def _numbers(texts: pa.Array) -> Floats:
    """0 where there is none."""
    padded = pc.utf8_lpad(pc.replace_substring(texts.fill_null(""), ",", "."), 1, "0")
    numbers: Floats = padded.cast(pa.float64()).to_numpy()
    return numbers


@lru_cache(maxsize=2**17)
def date_seconds(text: str, order: str) -> float:
    """NaN unless the text is a date. One of numbers alone must have that `order`, or be ISO.

    >>> date_seconds("02/01/1970", "day-first"), date_seconds("01/13/1970", "day-first")
    (86400.0, nan)
    """
    numbers = re.match(NUMERIC_DATE, text)
    if numbers and not order:
        return np.nan
    try:
        found = parser.parse(
            _NAMED_OFFSET.sub(r"\1 \2", _COLON_AFTER_YEAR.sub(" ", text)),
            default=_NO_YEAR,
            dayfirst=bool(numbers) and order == "day-first",
            yearfirst=bool(numbers) and order == "year-first",
            tzinfos=_offset,
        )
        seconds = found.timestamp()
    except (ValueError, OverflowError):
        return np.nan
    # dateutil takes the order as a wish, and swaps day and month where it does not fit.
    written = zip(ORDERS[order], numbers.groups(), strict=False) if numbers else []
    is_as_written = all(getattr(found, part) % 100 == int(number) for part, number in written)
    return seconds if is_as_written else np.nan


def _offset(letters: str | None, seconds: int | None) -> int:
    """A zone's letters mean different things around the world. Without a zone, it is UTC."""
    if letters not in (None, "UTC", "GMT"):
        raise ValueError(letters)
    return seconds or 0
