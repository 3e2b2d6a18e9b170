"""Times as users write them, and the SQL that turns each spelling into Unix seconds."""

import itertools
import re
from statistics import median
from typing import NamedTuple

import duckdb

from sessrec.data.tables import database, quoted
from sessrec.data.times import Moment
from sessrec.errors import SessrecError

ACCEPTED = (
    "Write times as ISO 8601 (2024-03-01T12:30:00+01:00), or name their form with --time-format."
)

# 1e11 seconds is the year 5138 and 1e11 milliseconds is 1973, so real logs fall well to one side.
_FIRST_TOO_LATE, _CLEARLY_CALENDAR = 1e11, 5e8
_CALENDAR = (-2.2e9, 7.3e9)  # The years 1900 to 2200. Others are placeholders.
_UNITS = {"s": "seconds", "ms": "milliseconds", "us": "microseconds", "ns": "nanoseconds"}
_SAMPLE = 2000
_CLOCKS = [" %H:%M:%S", " %H:%M", "", " %H:%M:%S.%f", " %I:%M:%S %p", " %I:%M %p"]
_ZONED = [" %H:%M:%S %z", " %H:%M:%S%z", " %H:%M %z", " %H:%M:%S.%f %z", ":%H:%M:%S %z"]
# Drop a weekday, commas and a closing UTC, and put one sign between the parts of a date.
_NOISE = r"(?i)^(mon|tue|wed|thu|fri|sat|sun)[a-z]*,? |,| ?(UTC|GMT|Z)$"
_TIDY = rf"""regexp_replace(
    regexp_replace(regexp_replace(trim({{}}), '(:\d\d),(\d)', '\1.\2'), '{_NOISE}', '', 'g'),
    '^(\w+)[-./ ]+(\w+)[-./ ]+(\d+)', '\1/\2/\3')"""


class Spelling(NamedTuple):
    title: str
    sql: str  # With {} for the text.
    bounds: tuple[float, float] = _CALENDAR  # Outside them, a result is no time.
    is_counter: bool = False  # Numbers too small to be dates.

    def of(self, text: str) -> str:
        """SQL for the seconds, or NULL."""
        return self.sql.replace("{}", text)

    def is_valid(self, text: str) -> str:
        return "coalesce({} BETWEEN {} AND {}, false)".format(self.of(text), *self.bounds)


def number(text: str) -> str:
    """SQL for a number with a decimal point or comma. 1,234 is ambiguous, so it is none."""
    comma = f"TRY_CAST(replace({text}, ',', '.') AS DOUBLE)"
    unclear = rf"regexp_full_match(trim({text}), '-?[1-9]\d?\d?,\d\d\d')"
    return f"coalesce(TRY_CAST({text} AS DOUBLE), CASE WHEN NOT {unclear} THEN {comma} END)"


def _unix(unit: str, least: float = -_FIRST_TOO_LATE) -> Spelling:
    factor = 1000 ** list(_UNITS).index(unit)
    return Spelling(
        f"Unix {_UNITS[unit]}", f"({number('{}')} / {factor})", (least, _FIRST_TOO_LATE)
    )


def _dates(*orders: str) -> str:
    def attempt(clocks: list[str]) -> str:
        formats = [quoted(order + clock) for clock, order in itertools.product(clocks, orders)]
        return f"epoch(try_strptime({_TIDY}, [{', '.join(formats)}]))"

    # Outside a CASE, DuckDB would tidy every row up front, even where this is only a fallback.
    return f"CASE WHEN {{}} <> '' THEN coalesce({attempt(_CLOCKS)}, {attempt(_ZONED)}) END"


# The first cast is several times quicker than the second, but would pass over a zone.
_IN_UTC = "suffix({}, 'Z') OR {} LIKE '%:__:__' AND strlen({}) = 19"
_ISO = Spelling(
    "ISO 8601",
    f"""coalesce(
        CASE WHEN {_IN_UTC} THEN epoch(TRY_CAST({{}} AS TIMESTAMP)) END,
        epoch(TRY_CAST({{}} AS TIMESTAMPTZ)), {_dates("%Y/%m/%d")})""",
)
_COMPACT = Spelling(
    "dates such as 20240301",
    "epoch(try_strptime(rpad(translate({}, 'TZ: ', ''), 17, '0'), '%Y%m%d%H%M%S%g'))",
)
_NAMED = {
    **{unit: _unix(unit) for unit in _UNITS},
    "excel": Spelling("Excel's serial days", f"round(({number('{}')} - 25569) * 86400, 3)"),
    # %y goes first, because %Y would take 24 for the year 24.
    "day-first": Spelling("day, month, year", _dates("%d/%m/%y", "%d/%m/%Y")),
    "month-first": Spelling("month, day, year", _dates("%m/%d/%y", "%m/%d/%Y")),
    "year-first": Spelling("year, month, day", _dates("%y/%m/%d")),
}
_WORDED = Spelling(
    "dates with the month's name",
    _dates("%d/%b/%y", "%d/%b/%Y", "%d/%B/%Y", "%b/%d/%Y", "%B/%d/%Y", "%Y/%b/%d"),
)


def spelling_of(
    connection: duckdb.DuckDBPyConnection, texts: str, named: str | None, where: str
) -> Spelling:
    """`texts` is a query for one column `t`. `where` says in errors whose column that is."""
    if named:
        return _NAMED.get(named) or _custom(connection, named)
    query = f"SELECT trim(t) FROM ({texts}) WHERE trim(t) <> '' LIMIT {_SAMPLE}"
    sample = [text for (text,) in connection.sql(query).fetchall()]

    def mostly(pattern: str) -> bool:
        return sum(map(bool, map(re.compile(pattern).fullmatch, sample))) > (len(sample) - 1) / 2

    for text in sample:
        if re.search(r":\d\d ?(?!UTC|GMT)[A-Z]{3,5}$", text):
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
    spelling = Spelling(pattern, f"epoch(try_strptime(trim({{}}), {quoted(pattern)}))")
    try:
        if "%" in pattern and "{}" not in pattern:
            connection.sql(f"SELECT {spelling.of(quoted(''))}").fetchall()
            return spelling
    except duckdb.Error:
        pass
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
    with database() as connection:
        texts = f"SELECT {quoted(str(moment).strip())} AS t"
        try:
            spelling = spelling_of(connection, texts, None, "")
            found = connection.sql(
                f"SELECT {spelling.of('t')} FROM ({texts}) WHERE {spelling.is_valid('t')}"
            ).fetchall()
        except (SessrecError, duckdb.Error):
            found = []
    if not found:
        raise SessrecError(
            f"{moment!r} is not a time that can be read in one way only. "
            "Use ISO 8601 (2024-03-01T12:30:00+01:00), or Unix seconds or milliseconds."
        )
    return float(found[0][0])
