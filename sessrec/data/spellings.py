"""Times as users write them, and the SQL that turns each spelling into Unix seconds."""

import itertools
import re
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from statistics import median
from typing import NamedTuple

import duckdb

from sessrec.data.sql import database, number, quoted
from sessrec.data.times import Moment
from sessrec.errors import SessrecError

# 1e11 seconds is the year 5138 and 1e11 milliseconds is 1973, so real logs fall well to one side.
_FIRST_TOO_LATE, _CLEARLY_CALENDAR = 1e11, 5e8
_CALENDAR = (-2.2e9, 7.3e9)  # The years 1900 to 2200. Others are placeholders.
_UNITS = {"s": "seconds", "ms": "milliseconds", "us": "microseconds", "ns": "nanoseconds"}
_SAMPLE = 2000
_CLOCKS = [" %H:%M:%S", " %H:%M", "", " %H:%M:%S.%f", " %I:%M:%S %p", " %I:%M %p"]
_ZONED = [" %H:%M:%S %z", " %H:%M:%S%z", " %H:%M %z", " %H:%M:%S.%f %z", ":%H:%M:%S %z"]
_NOISE = r"(?i)^(mon|tue|wed|thu|fri|sat|sun)[a-z]*,? |,| ?(UTC|GMT|Z)$"


class Spelling(NamedTuple):
    title: str
    of: Callable[[str], str]  # From SQL for a text to SQL for its seconds, or NULL.
    patterns: tuple[str, ...] = ()  # Those that it tries on a tidied text.
    bounds: tuple[float, float] = _CALENDAR  # Outside them, a result is no time.
    is_counter: bool = False  # Numbers too small to be dates.


def _unix(unit: str, least: float = -_FIRST_TOO_LATE) -> Spelling:
    factor, bounds = 1000 ** list(_UNITS).index(unit), (least, _FIRST_TOO_LATE)
    return Spelling(f"Unix {_UNITS[unit]}", lambda t: f"({number(t)} / {factor})", bounds=bounds)


def _parsed(text: str, *patterns: str) -> str:
    return f"epoch(try_strptime({text}, [{', '.join(map(quoted, patterns))}]))"


def _tidied(text: str) -> str:
    """Without a weekday, commas and a closing UTC, and with / between the parts of its date."""
    text = rf"regexp_replace(trim({text}), '(:\d\d),(\d)', '\1.\2')"
    text = f"regexp_replace({text}, '{_NOISE}', '', 'g')"
    return rf"regexp_replace({text}, '^(\w+)[-./ ]+(\w+)[-./ ]+(\d+)', '\1/\2/\3')"


def _dates(
    title: str, *orders: str, clocks: list[str] = _CLOCKS, zoned: list[str] = _ZONED
) -> Spelling:
    groups = [[order + clock for clock in group for order in orders] for group in (clocks, zoned)]

    def of(text: str) -> str:
        attempts = ", ".join(_parsed(_tidied(text), *patterns) for patterns in groups)
        # Outside a CASE, DuckDB would tidy every row up front, even where this is only a fallback.
        return f"CASE WHEN {text} <> '' THEN coalesce({attempts}) END"

    return Spelling(title, of, tuple(itertools.chain(*groups)))


_YEAR_FIRST = _dates("ISO 8601", "%Y/%m/%d")


def _iso(text: str) -> str:
    # The first cast is several times quicker than the second, but would pass over a zone.
    in_utc = f"suffix({text}, 'Z') OR {text} LIKE '%:__:__' AND strlen({text}) = 19"
    return f"""coalesce(
        CASE WHEN {in_utc} THEN epoch(TRY_CAST({text} AS TIMESTAMP)) END,
        epoch(TRY_CAST({text} AS TIMESTAMPTZ)), {_YEAR_FIRST.of(text)})"""


_ISO = _YEAR_FIRST._replace(of=_iso)
_COMPACT = Spelling(
    "dates such as 20240301",
    lambda t: _parsed(f"rpad(translate({t}, 'TZ: ', ''), 17, '0')", "%Y%m%d%H%M%S%g"),
)
_NAMED = {
    **{unit: _unix(unit) for unit in _UNITS},
    "excel": Spelling("Excel's serial days", lambda t: f"round(({number(t)} - 25569) * 86400, 3)"),
    # %y goes first, because %Y would take 24 for the year 24.
    "day-first": _dates("day, month, year", "%d/%m/%y", "%d/%m/%Y"),
    "month-first": _dates("month, day, year", "%m/%d/%y", "%m/%d/%Y"),
    "year-first": _dates("year, month, day", "%y/%m/%d"),
}
_WORDED = _dates(
    "dates with the month's name",
    *("%d/%b/%y", "%d/%b/%Y", "%d/%B/%Y", "%b/%d/%Y", "%B/%d/%Y", "%Y/%b/%d"),
)
_CTIME = _dates(
    "dates with the year last",
    "%b/%d/%H:%M:%S",
    clocks=[" %Y", " UTC %Y", " GMT %Y"],
    zoned=[" %z %Y"],
)


def spelling_of(
    connection: duckdb.DuckDBPyConnection, texts: str, named: str | None, where: str
) -> Spelling:
    """`texts` is a query for one column `t`. `where` says in errors whose column that is."""
    query = f"SELECT trim(t) FROM ({texts}) WHERE trim(t) <> '' LIMIT {_SAMPLE}"
    sample = [text for (text,) in connection.sql(query).fetchall()]
    if named:
        spelling = _NAMED.get(named) or _custom(connection, named)
    else:
        spelling = _recognized(connection, texts, sample, where)
    if not sample or not spelling.patterns or (spelling is _ISO and sample[-1][4:5] == "-"):
        return spelling
    return _with_shortcut(connection, spelling, sample[-1])


def _with_shortcut(
    connection: duckdb.DuckDBPyConnection, spelling: Spelling, example: str
) -> Spelling:
    """Try the example's pattern first: each that fails costs ten times as much as one that fits."""
    ((tidied,),) = connection.sql(f"SELECT {_tidied(quoted(example))}").fetchall()
    as_written = [own.replace("/", sign) for sign in "/.-" for own in spelling.patterns]
    if pattern := next((own for own in as_written if _fits(example, own)), None):
        prepared: Callable[[str], str] = str
    elif pattern := next((own for own in spelling.patterns if _fits(tidied, own)), None):
        prepared = _tidied
    else:
        return spelling

    def of(text: str) -> str:
        # A result as early as the year 24 becomes NULL, and so gets the full reading.
        seconds, earliest = _parsed(prepared(text), pattern), _CALENDAR[0]
        return f"coalesce(nullif(greatest({seconds}, {earliest}), {earliest}), {spelling.of(text)})"

    return spelling._replace(of=of)


def _fits(text: str, pattern: str) -> bool:
    with suppress(ValueError):
        return bool(datetime.strptime(text, pattern))
    return False


def _recognized(
    connection: duckdb.DuckDBPyConnection, texts: str, sample: list[str], where: str
) -> Spelling:
    def mostly(pattern: str) -> bool:
        return sum(map(bool, map(re.compile(pattern).fullmatch, sample))) > (len(sample) - 1) / 2

    for text in sample:
        if re.search(r":\d\d ?(?!UTC|GMT)[A-Z]{3,5}( \d{4})?$", text):
            raise SessrecError(
                f"{where} holds {text!r}, and the letters of a zone mean different things around "
                "the world. Write its offset, such as +01:00, or a name such as Europe/London."
            )
    if mostly(r"\d{4}[-/.]\d\d?[-/.]\d.*"):
        return _ISO
    if mostly(
        r"(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d([T ]?\d\d:?\d\d(:?\d\d\d{0,3})?Z?)?"
    ):  # As seconds, one day of 1970.
        return _COMPACT
    if mostly(r"\d([.,]\d{1,7})?[eE]\+?(09|9|1\d)"):
        raise SessrecError(
            f"{where} holds times such as {sample[0]!r}, which have lost their last digits. "
            "Export them again as whole numbers or as dates."
        )
    if mostly(numeric := r"[-+]?\d*[.,]?\d+([eE][-+]?\d+)?"):
        numbers = [float(text.replace(",", ".")) for text in sample if re.fullmatch(numeric, text)]
        return _unit_of(numbers, where)
    if mostly(r"([A-Za-z]+,? )?\d\d?[-/. ]+\d\d?[-/. ]+\d\d.*"):
        return _settle_order(connection, texts, sample[0], where)
    if mostly(r"([A-Za-z]+ )?[A-Za-z]{3} +\d\d? \d\d:\d\d:\d\d .*\d{4}"):
        return _CTIME
    return _WORDED if mostly(r".*[A-Za-z]{3}.*") else _ISO


def _unit_of(numbers: list[float], where: str) -> Spelling:
    if 30_000 < min(numbers) <= max(numbers) < 60_000:
        raise SessrecError(
            f"{where} holds numbers such as {numbers[0]:g}: seconds, or Excel's days. "
            "Say which with --time-format excel or --time-format s."
        )
    typical = median(numbers)
    place = next((at for at in range(3) if typical < _FIRST_TOO_LATE * 1000**at), 3)
    # Among calendar times, a number from the early 1970s is in another unit or a placeholder.
    is_calendar = typical / 1000**place > _CLEARLY_CALENDAR
    unit = list(_UNITS)[place]
    return (
        _unix(unit, _FIRST_TOO_LATE / 1000)
        if is_calendar
        else _unix(unit)._replace(is_counter=True)
    )


def _settle_order(
    connection: duckdb.DuckDBPyConnection, texts: str, example: str, where: str
) -> Spelling:
    """The order of day and month under which most of the whole column is a date."""
    orders = {name: _NAMED[name] for name in ("day-first", "month-first", "year-first")}
    dates = f"SELECT DISTINCT regexp_extract(t, '\\d+[-/. ]+\\d+[-/. ]+\\d+') AS d FROM ({texts})"
    found = connection.sql(
        f"SELECT {', '.join(order.of('d') for order in orders.values())} FROM ({dates})"
    ).fetchall()
    readings = dict(zip(orders, zip(*found, strict=True), strict=True))
    fewest = min(reading.count(None) for reading in readings.values())
    best = {reading: name for name, reading in readings.items() if reading.count(None) == fewest}
    if len(best) > 1:
        raise SessrecError(
            f"{where} holds dates such as {example!r}, and does not settle which part is the day. "
            f"Say so with --time-format {' or '.join(best.values())}."
        )
    return orders[next(iter(best.values()))]


def _custom(connection: duckdb.DuckDBPyConnection, pattern: str) -> Spelling:
    spelling = Spelling(pattern, lambda t: _parsed(f"trim({t})", pattern))
    with suppress(duckdb.Error):
        if "%" in pattern:
            connection.sql(f"SELECT {spelling.of(quoted(''))}").fetchall()
            return spelling
    raise SessrecError(
        f"--time-format is {pattern!r}. Use one of {', '.join(_NAMED)}, "
        "or a pattern such as '%d/%m/%Y %H:%M'."
    )


def moment_to_seconds(moment: Moment) -> float:
    """A time without a zone is UTC.

    >>> moment_to_seconds("1700000000500"), moment_to_seconds("1970-01-02T01:00:00+01:00")
    (1700000000.5, 86400.0)
    """
    if isinstance(moment, int | float) and abs(moment) < _FIRST_TOO_LATE:
        return float(moment)
    with database() as connection, suppress(SessrecError, duckdb.Error):
        texts = f"SELECT {quoted(str(moment).strip())} AS t"
        spelling = spelling_of(connection, texts, None, "")
        ((seconds,),) = connection.sql(f"SELECT {spelling.of('t')} FROM ({texts})").fetchall()
        if seconds is not None and spelling.bounds[0] <= seconds <= spelling.bounds[1]:
            return float(seconds)
    raise SessrecError(
        f"{moment!r} is not a time that can be read in one way only. "
        "Use ISO 8601 (2024-03-01T12:30:00+01:00), or Unix seconds or milliseconds."
    )
