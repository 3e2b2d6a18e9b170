"""The SQL that reads each role's cells from a table, and what to say of a cell that it cannot."""

from collections.abc import Callable
from typing import NamedTuple

import pyarrow as pa

from sessrec.data.arrays import Floats
from sessrec.data.times import format_time
from sessrec.errors import SessrecError
from sessrec.ingest.columns import column_names
from sessrec.ingest.formats.sql import may_be_thousands, number
from sessrec.ingest.formats.tables import Table
from sessrec.ingest.limits import LONGEST_ID
from sessrec.ingest.options import Reading
from sessrec.ingest.times import clocks, spellings

_SAMPLE = 2000
_MOST_TYPED_ROWS = 100
_CLOCK_ONLY = r"\d\d?:\d\d(:\d\d([.,]\d+)?)? ?([AaPp][Mm])?"
_BAD_ID = (
    f"An id may have {LONGEST_ID:,} characters, and must not have been rounded by a spreadsheet. "
    "Export the column as text."
)
_BAD_ORDER = "Use a plain number, such as 1234 or 1234.5, or ignore the column with --order ''."
_BAD_SPLIT = "Use 'train' or 'test', or ignore the column with --split ''."
_BAD_TIME = (
    "The column was read as {}. Write times as ISO 8601 (2024-03-01T12:30:00+01:00), or name their "
    "form with --time-format. Is there a zone, such as BST or CET? Write its offset, as such "
    "letters mean different things around the world."
)
_NO_TIME = (
    "A click without a time has no place in its session. "
    "Fill in or delete such rows, or go by the order of the rows with --time ''."
)


class ColumnReader(NamedTuple):
    """The SQL that selects one column, and what to tell the user about a bad cell."""

    sql: str
    remedy: str
    if_empty: str = ""
    # For a column of numbers, which are NaN where a cell is none. The others are text, never NULL.
    numbers: Callable[[pa.Array], Floats] | None = None
    time_format: str = ""  # What a later file has to be told about these times.


def column_readers(
    table: Table, chosen: dict[str, int], how: Reading, earlier_format: str | None
) -> dict[str, ColumnReader]:
    """A reader for each role.

    Args:
        table: What is read.
        chosen: Each role's column.
        how: The user's options.
        earlier_format: The time format of the log that this table is added to.
    """
    cells = {
        role: ColumnReader(
            f"coalesce({table.text(at)}, '')", _BAD_SPLIT if role == "split" else _BAD_ID
        )
        for role, at in chosen.items()
        if role not in ("time", "order")
    }
    if "time" in chosen:
        cells["time"] = _times(table, chosen, how, earlier_format)
    if "order" in chosen:
        cells["order"] = _positions(table, chosen["order"])
    return cells


def _times(
    table: Table, chosen: dict[str, int], how: Reading, earlier_format: str | None
) -> ColumnReader:
    column = chosen["time"]
    text, where = _with_date(table, column, how), f"{table.name}: column {table.headers[column]!r}"
    texts = f"SELECT {text} AS t FROM {table.rows}"
    spelling = spellings.spelling_of(table.database, texts, where, how.time_format, earlier_format)
    table.facts["times"] = spelling.title
    if spelling.typical is not None and _is_doubtful(table, chosen, how, spelling):
        rival = column_names.other_time_column(table.headers, column)
        raise SessrecError(
            f"{where} holds numbers that as {spelling.title} are in "
            f"{format_time(min(spelling.typical, 1e11))[:4]}"
            + (f", so the times may be in {rival!r}. " if rival else ". ")
            + "Name the column with --time (a day is joined to a year and a month column), or none "
            "with --time ''. Or name the form with --time-format: s, ms, or such as '%y%m%d%H%M'."
        )
    remedy = _BAD_TIME.format(spelling.title)
    return ColumnReader(spelling.sql(text), remedy, _NO_TIME, spelling.seconds, spelling.name)


def _is_doubtful(
    table: Table, chosen: dict[str, int], how: Reading, spelling: spellings.Spelling
) -> bool:
    """Whether numbers that were taken for Unix times may be something else, such as days."""
    assert spelling.typical is not None
    if spelling.typical > spellings.CLEARLY_CALENDAR:
        return bool(clocks.is_future(spelling.typical)) and not how.trust_clocks
    if spelling.title != spellings.NAMED["s"].title:
        return True
    if how.time:
        return False
    header = table.headers[chosen["time"]]
    if column_names.is_date_header(header) or column_names.other_time_column(
        table.headers, chosen["time"]
    ):
        return True
    # A prepared log, or an example typed by hand, may count its time from anywhere.
    return "split" not in chosen and len(table.texts([chosen["time"]], _SAMPLE)) > _MOST_TYPED_ROWS


def _with_date(table: Table, column: int, how: Reading) -> str:
    """A time of day gets its date from another column, and a named day its month and year."""
    text, date = table.text(column), column_names.date_column(table.headers)
    year, month = (column_names.place_of(table.headers, part) for part in ("year", "month"))
    if date is None:
        return text
    date_text = f"regexp_replace(trim({table.text(date)}), ' 00:00:00$', '')"
    if year is not None and month is not None and _holds(table, date, r"\d\d?"):
        date_text = (
            f"trim({table.text(year)}) || '-' || trim({table.text(month)}) || '-' || {date_text}"
        )
        if date == column and how.time:
            table.facts["date"] = f"{table.headers[year]}, {table.headers[month]}"
            return date_text
    if date == column or not _holds(table, column, _CLOCK_ONLY):
        return text
    table.facts["date"] = table.headers[date]
    return f"{date_text} || ' ' || trim({text})"


def _holds(table: Table, column: int, pattern: str) -> bool:
    return bool(table.texts([column], _SAMPLE)[column].dropna().str.fullmatch(pattern).any())


def _positions(table: Table, column: int) -> ColumnReader:
    """1.200 after 900 is no fraction, unless the column has others that plainly are."""
    text = table.text(column)
    sql = number(text)
    if column not in table.types:
        sample = f"SELECT {text} AS t FROM {table.rows} LIMIT {_SAMPLE}"
        has_fractions = f"""bool_and(contains(t, '.'))
            OR bool_or(contains(t, '.') AND NOT {may_be_thousands("t", ".")})"""
        if not table.first(f"SELECT {has_fractions} FROM ({sample})"):
            sql = f"CASE WHEN NOT {may_be_thousands(text, '.')} THEN {sql} END"
    return ColumnReader(sql, _BAD_ORDER, numbers=lambda cells: cells.to_numpy(zero_copy_only=False))
