"""Times as users write them: which spelling a column has, and its Unix seconds."""

import re
from collections.abc import Callable
from contextlib import suppress
from statistics import median
from typing import NamedTuple

import duckdb
import numpy as np
import pyarrow as pa

from sessrec.data.arrays import Floats
from sessrec.data.times import Moment
from sessrec.errors import SessrecError
from sessrec.ingest.formats.sql import database, number, quoted
from sessrec.ingest.times.written_dates import NUMERIC_DATE, ORDERS, date_seconds, written_seconds

# 1e11 seconds is the year 5138 and 1e11 milliseconds is 1973, so real logs fall well to one side.
_FIRST_TOO_LATE = 1e11
CLEARLY_CALENDAR = 5e8  # 1985
_CALENDAR = (-2.2e9, 7.3e9)  # The years 1900 to 2200. Others are placeholders.
_UNITS = {"s": "seconds", "ms": "milliseconds", "us": "microseconds", "ns": "nanoseconds"}
_SAMPLE = 2000
_NUMBER = r"[-+]?\d*[.,]?\d+([eE][-+]?\d+)?"
_COMPACT_DATE = r"(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d([T ]?[0-2]\d(:?\d\d(:?\d\d\d{0,3})?)?Z?)?"
_ZONE_LETTERS = r":\d\d\S*? ?(?:[AaPp][Mm] )?([A-Za-z]{2,5})(?: |$)"


class Spelling(NamedTuple):
    """One way to write times. DuckDB reads what it can, and dateutil the rest."""

    name: str  # As --time-format takes it. Empty for one that any file shows by itself.
    title: str
    seconds_sql: Callable[[str], str] = lambda _: "NULL"  # Of a text; NULL where it cannot tell.
    rest_sql: Callable[[str], str] = lambda _: "NULL"  # The text, where dateutil may have to.
    bounds: tuple[float, float] = _CALENDAR  # Outside them, a result is no time.
    order: str = ""  # Of day, month and year, in dates of numbers alone.
    typical: float | None = None  # The median, of numbers that were taken for Unix times.

    def sql(self, text: str) -> str:
        """From SQL for a text to SQL for what `seconds` takes."""
        seconds, rest = self.seconds_sql(text), self.rest_sql(text)
        return f"{{seconds: ({seconds})::DOUBLE, rest: ({rest})::VARCHAR}}"

    def seconds(self, cells: pa.StructArray) -> Floats:
        """The Unix seconds of the `cells` that `sql` selected; NaN where one is no time."""
        known, rest = cells.flatten()
        seconds: Floats = known.to_numpy(zero_copy_only=False, writable=True)
        if (is_left := np.isnan(seconds)).any():
            seconds[is_left] = written_seconds(rest.filter(is_left).fill_null(""), self.order)
        seconds[(seconds < self.bounds[0]) | (seconds > self.bounds[1])] = np.nan
        return seconds

    def read(self, connection: duckdb.DuckDBPyConnection, texts: list[str]) -> Floats:
        """The seconds of a few `texts`, by way of this `connection`."""
        query = f"SELECT {self.sql('t')} FROM unnest($1::VARCHAR[]) AS _(t)"
        cells = connection.sql(query, params=[texts]).to_arrow_table().column(0)
        return self.seconds(cells.combine_chunks())


def _unix(unit: str, least: float = -_FIRST_TOO_LATE) -> Spelling:
    factor, bounds = 1000 ** list(_UNITS).index(unit), (least, _FIRST_TOO_LATE)
    return Spelling(
        unit, f"Unix {_UNITS[unit]}", lambda t: f"{number(t)} / {factor}", bounds=bounds
    )


def _is_plain_utc(text: str) -> str:
    return f"""(strlen({text}) = 19 AND {text} LIKE '____-%:__:__'
        OR suffix({text}, 'Z') AND NOT contains({text}, ' ') AND NOT contains({text}, ','))"""


def _iso(text: str) -> str:
    # The first cast is several times quicker, but would pass over a zone.
    # The second would take any zone's letters, and BST for Bangladesh.
    return rf"""CASE WHEN {_is_plain_utc(text)} THEN epoch(TRY_CAST({text} AS TIMESTAMP))
        WHEN regexp_matches({text}, '^[\d ./:T+-]*( UTC|[A-Z][a-z]+/[A-Za-z/_-]+)? *$')
        THEN epoch(TRY_CAST({text} AS TIMESTAMPTZ)) END"""


def _parsed(text: str, pattern: str) -> str:
    return f"epoch(try_strptime({text}, {quoted(pattern)}))"


_ISO = Spelling("", "ISO 8601", _iso, lambda t: f"CASE WHEN NOT {_is_plain_utc(t)} THEN {t} END")
_WORDED = Spelling("", "dates with the month's name", rest_sql=str)
_COMPACT = Spelling(
    "",
    "dates such as 20240301",
    lambda t: _parsed(f"rpad(translate({t}, 'TZ: ', ''), 17, '0')", "%Y%m%d%H%M%S%g"),
)
NAMED = {
    spelling.name: spelling
    for spelling in [
        *map(_unix, _UNITS),
        Spelling(
            "excel", "Excel's serial days", lambda t: f"round(({number(t)} - 25569) * 86400, 3)"
        ),
        *(Spelling(o, ", ".join(parts), rest_sql=str, order=o) for o, parts in ORDERS.items()),
    ]
}


def spelling_of(
    connection: duckdb.DuckDBPyConnection,
    texts: str,
    where: str,
    named: str | None = None,
    earlier: str | None = None,
) -> Spelling:
    """The spelling of a column of times.

    Args:
        connection: Has the column.
        texts: A query for it, as `t`.
        where: What errors call it.
        named: The user's --time-format, which goes first.
        earlier: That of an earlier import, which goes next if it fits.
    """
    if named:
        return _by_name(connection, named)
    query = f"SELECT trim(t) FROM ({texts}) WHERE trim(t) <> '' LIMIT {_SAMPLE}"
    sample = [text for (text,) in connection.sql(query).fetchall()]
    if not sample:
        return _ISO
    if earlier and _fits(connection, spelling := _by_name(connection, earlier), sample):
        return spelling
    return _recognized(connection, texts, sample, where)


def _mostly(pattern: str, sample: list[str]) -> bool:
    return 2 * sum(map(bool, map(re.compile(pattern).fullmatch, sample))) >= len(sample)


def _fits(connection: duckdb.DuckDBPyConnection, spelling: Spelling, sample: list[str]) -> bool:
    if spelling.order and not _mostly(NUMERIC_DATE + ".*", sample):
        return False
    seconds = spelling.read(connection, sample)
    if np.isnan(seconds).any():
        return False
    # Any number fits any unit, but seconds of today are no milliseconds of 1970.
    is_early = np.median(seconds) < CLEARLY_CALENDAR
    return not (spelling.name in _UNITS and is_early and _mostly(r"\d{10,}.*", sample))


def _recognized(
    connection: duckdb.DuckDBPyConnection, texts: str, sample: list[str], where: str
) -> Spelling:
    if _mostly(r"\d{4}[-/.]\d\d?[-/.]\d.*", sample):
        return _ISO
    if _mostly(_COMPACT_DATE, sample):  # As Unix times, they would be in 1970 or after 2030.
        return _COMPACT
    if _mostly(r"\d([.,]\d{1,7})?[eE]\+?(09|9|1\d)", sample):
        raise SessrecError(
            f"{where} holds times such as {sample[0]!r}, which have lost their last digits. "
            "Export them again as whole numbers or as dates."
        )
    if _mostly(_NUMBER, sample):
        numbers = [float(text.replace(",", ".")) for text in sample if re.fullmatch(_NUMBER, text)]
        return _unit_of(numbers, where)
    if _mostly(NUMERIC_DATE + ".*", sample):
        return _settle_order(connection, texts, sample[0], where)
    return _WORDED if _mostly(r".*[A-Za-z]{3}.*", sample) else _ISO


def _unit_of(numbers: list[float], where: str) -> Spelling:
    if 30_000 < min(numbers) <= max(numbers) < 60_000:
        raise SessrecError(
            f"{where} holds numbers such as {numbers[0]:g}: seconds, or Excel's days. "
            "Say which with --time-format excel or --time-format s."
        )
    typical = median(numbers)
    place = next((at for at in range(3) if typical < _FIRST_TOO_LATE * 1000**at), 3)
    seconds = typical / 1000**place
    # Among calendar times, a number from the early 1970s is in another unit or a placeholder.
    least = _FIRST_TOO_LATE / 1000 if seconds > CLEARLY_CALENDAR else -_FIRST_TOO_LATE
    return _unix(list(_UNITS)[place], least)._replace(name="", typical=seconds)


def _settle_order(
    connection: duckdb.DuckDBPyConnection, texts: str, example: str, where: str
) -> Spelling:
    """The order of day and month under which most of the whole column is a date."""
    query = f"SELECT DISTINCT regexp_extract(trim(t), '{NUMERIC_DATE}') FROM ({texts})"
    dates = [date for (date,) in connection.sql(query).fetchall() if date]
    readings = {order: np.array([date_seconds(date, order) for date in dates]) for order in ORDERS}
    fewest = min(np.isnan(reading).sum() for reading in readings.values())
    best = [order for order in ORDERS if np.isnan(readings[order]).sum() == fewest]
    if len({readings[order].tobytes() for order in best}) > 1:
        raise SessrecError(
            f"{where} holds dates such as {example!r}, and does not settle which part is the day. "
            f"Say so with --time-format {' or '.join(best)}."
        )
    # A day such as 03/03 reads alike in two orders, and so tells a later file nothing.
    return NAMED[best[0]] if len(best) == 1 else NAMED[best[0]]._replace(name="")


def _by_name(connection: duckdb.DuckDBPyConnection, name: str) -> Spelling:
    def seconds_sql(text: str) -> str:
        zone = f"upper(regexp_extract({text}, '{_ZONE_LETTERS}', 1))"
        is_clear = f"{zone} IN ('', 'AM', 'PM', 'UTC', 'GMT')" if "%Z" in name else "true"
        return f"CASE WHEN {is_clear} THEN {_parsed(f'trim({text})', name)} END"

    if name in NAMED:
        return NAMED[name]
    with suppress(duckdb.Error):
        if "%" in name:
            (spelling := Spelling(name, name, seconds_sql)).read(connection, [""])
            return spelling
    raise SessrecError(
        f"--time-format is {name!r}. Use one of {', '.join(NAMED)}, "
        "or a pattern such as '%d/%m/%Y %H:%M'."
    )


def moment_to_seconds(moment: Moment) -> float:
    """A `moment` as Unix seconds. One without a zone is UTC.

    >>> moment_to_seconds("1700000000500"), moment_to_seconds("1970-01-02T01:00:00+01:00")
    (1700000000.5, 86400.0)
    """
    if isinstance(moment, int | float) and abs(moment) < _FIRST_TOO_LATE:
        return float(moment)
    text = str(moment).strip()
    with database() as connection, suppress(SessrecError, duckdb.Error):
        spelling = spelling_of(connection, f"SELECT {quoted(text)} AS t", "")
        if not np.isnan(seconds := spelling.read(connection, [text])[0]):
            return float(seconds)
    raise SessrecError(
        f"{moment!r} is not a time that can be read in one way only. "
        "Use ISO 8601 (2024-03-01T12:30:00+01:00), or Unix seconds or milliseconds."
    )
