"""The SQL that reads each role's cells from a table, and what to say of a cell that it cannot."""

from typing import NamedTuple

from sessrec.data import columns, spellings
from sessrec.data.ids import LONGEST_ID
from sessrec.data.options import Reading
from sessrec.data.sql import may_be_thousands, number
from sessrec.data.tables import Table
from sessrec.errors import SessrecError

_SAMPLE = 2000
_CLOCK_ONLY = r"\d\d?:\d\d(:\d\d([.,]\d+)?)? ?([AaPp][Mm])?"
_BAD_ID = (
    f"An id may have {LONGEST_ID:,} characters, and must not have been rounded by a spreadsheet. "
    "Export the column as text."
)
_BAD_ORDER = "Use a plain number, such as 1234 or 1234.5, or ignore the column with --order ''."
_BAD_SPLIT = "Use 'train' or 'test', or ignore the column with --split ''."
_NO_TIME = (
    "A click without a time has no place in its session. "
    "Fill in or delete such rows, or go by the order of the rows with --time ''."
)


class Cells(NamedTuple):
    sql: str
    remedy: str
    if_empty: str = ""
    bounds: tuple[float, float] | None = None  # Of numbers. The others are text, and never NULL.


def cells_of(table: Table, chosen: dict[str, int], how: Reading) -> dict[str, Cells]:
    """By role. Where there are both, the user becomes part of the session's id."""
    texts = {
        role: f"coalesce({table.text(at)}, '')"
        for role, at in chosen.items()
        if role not in ("time", "order")
    }
    if {"session", "user"} <= texts.keys():
        user, session = (f"trim({texts.pop(role)})" for role in ("user", "session"))
        texts["session"] = f"CASE WHEN {session} = '' THEN '' ELSE {user} || '/' || {session} END"
    cells = {
        role: Cells(sql, _BAD_SPLIT if role == "split" else _BAD_ID) for role, sql in texts.items()
    }
    if "time" in chosen:
        cells["time"] = _times(table, chosen["time"], how)
    if "order" in chosen:
        cells["order"] = _positions(table, chosen["order"])
    return cells


def _times(table: Table, column: int, how: Reading) -> Cells:
    text, where = _with_date(table, column), f"{table.name}: column {table.headers[column]!r}"
    texts = f"SELECT {text} AS t FROM {table.rows}"
    spelling = spellings.spelling_of(table.database, texts, how.time_format, where)
    table.facts["times"] = spelling.title
    rival = columns.other_time_column(table.headers, column)
    if rival and spelling.is_counter and not how.time:
        raise SessrecError(
            f"{where} holds small numbers, so the times may be in {rival!r}. "
            "Choose one with --time."
        )
    remedy = (
        f"The column was read as {spelling.title}. Write times as ISO 8601 "
        "(2024-03-01T12:30:00+01:00), or name their form with --time-format."
    )
    return Cells(spelling.of(text), remedy, _NO_TIME, spelling.bounds)


def _with_date(table: Table, column: int) -> str:
    """A time of day gets its date from another column."""
    text, date = table.text(column), columns.date_column(table.headers)
    if date is None or date == column:
        return text
    if not table.texts([column], _SAMPLE)[column].dropna().str.fullmatch(_CLOCK_ONLY).any():
        return text
    table.facts["date"] = table.headers[date]
    return f"regexp_replace(trim({table.text(date)}), ' 00:00:00$', '') || ' ' || trim({text})"


def _positions(table: Table, column: int) -> Cells:
    """1.200 after 900 is no fraction, unless the column has others that plainly are."""
    text = table.text(column)
    sql = number(text)
    if column not in table.types:
        sample = f"SELECT {text} AS t FROM {table.rows} LIMIT {_SAMPLE}"
        has_fractions = f"""bool_and(contains(t, '.'))
            OR bool_or(contains(t, '.') AND NOT {may_be_thousands("t", ".")})"""
        if not table.first(f"SELECT {has_fractions} FROM ({sample})"):
            sql = f"CASE WHEN NOT {may_be_thousands(text, '.')} THEN {sql} END"
    return Cells(sql, _BAD_ORDER, bounds=(-1e300, 1e300))
