"""Separated text: where its header is, and whether every row arrived."""

import csv
import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import duckdb

from sessrec.errors import SessrecError
from sessrec.ingest.columns.column_names import HEAD_ROWS, header_row, is_item_header
from sessrec.ingest.formats.sql import quoted, scan, text_columns
from sessrec.ingest.formats.tables import EmptyFileError, Table
from sessrec.ingest.formats.text_files import Utf8Copy
from sessrec.ingest.limits import LONGEST_LINE

_SEPARATORS = ",;\t| "
_MOST_REJECTED = 10_000
# A line of spaces is no fault, unless there are so many that they could hide one.
_FIRST_REJECTED = f"""
    SELECT line, rtrim(error_message, '.'), csv_line FROM reject_errors
    WHERE NOT regexp_full_match(csv_line, '\\s*')
       OR (SELECT count(*) FROM reject_errors) >= {_MOST_REJECTED}
    ORDER BY line LIMIT 1"""
_SAME_CELLS = (
    "Give every row as many cells as the header, and put quotes around any that hold the separator."
)
_DOUBLED_QUOTES = (
    'A quote inside a cell is written \\", and CSV writes it "". '
    "Export the file again with doubled quotes, or as Parquet or JSON Lines."
)


@dataclass(kw_only=True)
class CsvTable(Table):
    """A table of separated text, which can tell whether all its lines arrived."""

    lines: int  # Below the header.

    def check(self, rows_read: int | None = None) -> None:
        if rows_read is not None and rows_read < self.lines:
            self._check_quotes()
        for line, cause, text in self.database.sql(_FIRST_REJECTED).fetchall():
            if cause.startswith("Maximum line size"):
                raise _too_long(f"{self.name}, line {line}")
            fault = _DOUBLED_QUOTES if '\\"' in text else f"{cause}. {_SAME_CELLS}"
            raise SessrecError(f"{self.name}, line {line}: {fault}")

    def _check_quotes(self) -> None:
        """A stray quote swallows the rows up to the next, and leaves a cell shaped like them."""
        row = " || ".join(f"coalesce(c{at}, '')" for at in range(len(self.headers)))
        breaks, separators = (
            f"(length(row) - length(replace(row, {quoted(sign)}, '')))"
            for sign in ("\n", self.facts["separator"])
        )
        is_swallowing = f"{separators} = {breaks} * {len(self.headers) - 1}"
        found = f"SELECT {row} AS row FROM {self.rows}"
        totals = f"avg(({is_swallowing})::INT), arg_max(row, {is_swallowing})"
        query = f"SELECT {totals} FROM ({found}) WHERE {breaks} > 0"
        ((share, example),) = self.database.sql(query).fetchall()
        if share and share >= 0.5:
            raise SessrecError(
                f"{self.name} has a quote that is closed only on a later line, and takes in the "
                f"rows between: {example[:80]!r}. Double a quote that is part of a cell."
            )


def _too_long(where: str) -> SessrecError:
    return SessrecError(
        f"{where}: a row has over {LONGEST_LINE // 10**6} MB, which is the limit. "
        "Shorten or delete it, or give the log as Parquet."
    )


def csv_table(
    name: str, database: duckdb.DuckDBPyConnection, text: Utf8Copy, headers: Sequence[str]
) -> CsvTable:
    """The `text` as a table of this `name` in the `database`, with `headers` if it has none."""
    if text.longest_line > LONGEST_LINE:
        raise _too_long(name)
    separator, header, skipped = _layout(text.path)
    if headers and not any(map(is_item_header, header)):
        header, skipped = list(headers), 0
    if not header:
        raise EmptyFileError(name)
    is_raw = separator == "\t" and text.has_quotes and _is_raw_tsv(database, text.path, skipped)
    quote = quoted("" if is_raw else '"')
    rows = scan(
        "read_csv",
        text.path,
        text_columns([f"c{at}" for at in range(len(header))]),
        f"auto_detect = false, header = false, skip = {skipped}",
        f"delim = {quoted(separator)}, quote = {quote}, escape = {quote}",
        f"store_rejects = true, rejects_limit = {_MOST_REJECTED}",  # To name a ragged row.
    )
    cells, facts = [cell.strip() for cell in header], {"separator": separator}
    return CsvTable(name, database, cells, rows, facts=facts, lines=text.lines - skipped)


def _is_raw_tsv(database: duckdb.DuckDBPyConnection, path: Path, skipped: int) -> bool:
    """Whether quotes are plain characters, as most writers of TSV have them.

    They are if all lines have equally many tabs, and a quote stands where CSV would have none.
    """
    options = f"auto_detect = false, header = false, skip = {skipped}, quote = '', escape = ''"
    lines = scan("read_csv", path, text_columns(["line"]), options, "delim = '\x01'")
    cell = r"""("([^"\t]|""|\\")*"|[^"\t]*)"""
    query = f"""
        SELECT count(DISTINCT length(line) - length(replace(line, '\t', ''))) = 1
           AND bool_or(NOT regexp_full_match(line, '{cell}(\t{cell})*'))
        FROM {lines} WHERE trim(line) <> ''"""
    return bool(database.sql(query).fetchall()[0][0])


def _layout(path: Path) -> tuple[str, list[str], int]:
    """The separator, the header, and the lines before the data.

    DuckDB's sniffer goes by equal rows alone, so a title or a ragged row makes it skip or join
    rows unseen. This goes first by which separator gives a header with the items' column.
    """
    csv.field_size_limit(max(csv.field_size_limit(), LONGEST_LINE))
    with path.open(encoding="utf-8") as file:
        lines = list(itertools.islice(file, HEAD_ROWS))
    choices = []
    for separator in _SEPARATORS:
        reader = csv.reader(lines, delimiter=separator)
        rows, ends = zip(*[(row, reader.line_num) for row in reader] or [([], 0)], strict=True)
        header = rows[at := header_row(rows)]
        is_split = len(header) > 1
        has_items = any(map(is_item_header, header))
        fitting = sum(len(row) == len(header) for row in rows[at:])
        merit = (is_split and separator != " ", has_items, is_split, fitting, len(header))
        choices.append((merit, (separator, header, ends[at])))
    return max(choices, key=lambda choice: choice[0])[1]
