"""Any file or frame as a table of text in DuckDB, so that ids stay as they were written."""

import csv
import glob
import lzma
import tempfile
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import duckdb
import pandas as pd
from pandas.api.types import infer_dtype, is_list_like
from pyarrow import ArrowException

from sessrec.data import text_files
from sessrec.data.columns import is_item_header
from sessrec.errors import SessrecError

Source = str | Path | pd.DataFrame

_SHEETS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_JSON = (".jsonl", ".ndjson", ".json")
_WHOLE_UP_TO = {"FLOAT": 2**24, "DOUBLE": 2**53}
_MOST_REJECTED = 10_000
# A line of spaces is no fault, unless there are so many that they could hide one.
_FIRST_REJECTED = f"""
    SELECT line, rtrim(error_message, '.') FROM reject_errors
    WHERE NOT regexp_full_match(csv_line, '\\s*')
       OR (SELECT count(*) FROM reject_errors) >= {_MOST_REJECTED}
    ORDER BY line LIMIT 1"""
_MOST_DIGITS_IN_SHEETS = 1e15
_SAME_CELLS = (
    "Give every row as many cells as the header, and put quotes around any that hold the separator."
)


def quoted(text: object) -> str:
    """As a string in SQL."""
    return "'" + str(text).replace("'", "''") + "'"


@dataclass
class Table:
    name: str  # What errors call it.
    database: duckdb.DuckDBPyConnection
    headers: list[str] = field(default_factory=list)
    rows: str = ""  # SQL, whose columns are c0, c1...
    types: list[str] = field(default_factory=list)  # Empty if all are text.
    facts: dict[str, str] = field(default_factory=dict)  # How the file was understood.
    aliases: dict[str, str] = field(default_factory=dict)  # Columns for roles, by its format.
    staged: Path | None = None  # A CSV file, as UTF-8.
    lines: int = 0  # Of a CSV file, below its header.
    nested: set[int] = field(default_factory=set)  # Columns of lists or records.

    def text(self, column: int) -> str:
        """SQL for a column as text."""
        cell, limit = f"c{column}", _WHOLE_UP_TO.get(self.types[column] if self.types else "")
        if limit is None:
            return f"{cell}::VARCHAR"
        if self.first(
            f"SELECT count(*) FROM {self.rows} WHERE isfinite({cell}) AND abs({cell}) >= {limit}"
        ):
            raise SessrecError(
                f"{self.name}: column {self.headers[column]!r} holds floats so large that they "
                "have lost their last digits. Load it as text or as integers."
            )
        # One missing value turns integers into floats, and would turn the id 7 into '7.0'.
        return f"""CASE
            WHEN isfinite({cell}) AND {cell} = round({cell}) THEN {cell}::BIGINT::VARCHAR
            WHEN NOT isnan({cell}) THEN {cell}::VARCHAR END"""

    def first(self, query: str) -> Any:
        return self.database.sql(query).fetchall()[0][0]

    def texts(self, columns: Sequence[int], most: int | None = None) -> pd.DataFrame:
        """Cells without their padding, and missing where they are blank."""
        cells = ", ".join(f"nullif(trim({self.text(at)}), '') AS c{at}" for at in columns)
        found = self.database.sql(f"SELECT {cells} FROM {self.rows} LIMIT {most or 'ALL'}")
        frame: pd.DataFrame = found.to_arrow_table().to_pandas()
        return frame.astype("string").set_axis(list(columns), axis=1)

    def rejection(self, row: int, column: int, expected: str) -> SessrecError:
        cell = self.first(f"SELECT trim({self.text(column)}) FROM {self.rows} LIMIT 1 OFFSET {row}")
        self.check()  # Or the row would be miscounted.
        found = f"holds {cell[:60]!r}" if cell else "is empty"
        return SessrecError(
            f"{self.name}, data row {row + 1}: column {self.headers[column]!r} {found}. {expected}"
        )

    def check_quotes(self, rows_read: int) -> None:
        """A stray quote swallows the rows up to the next, and leaves a cell shaped like them."""
        if not self.staged or rows_read >= self.lines:
            return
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

    def check(self) -> None:
        """Once the rows have been read, refuse a file with a ragged one."""
        if self.staged and (rejected := self.database.sql(_FIRST_REJECTED).fetchall()):
            raise SessrecError("{}, line {}: {}. {}".format(self.name, *rejected[0], _SAME_CELLS))


@contextmanager
def opened(
    source: Source, encoding: str | None = None, headers: Sequence[str] = ()
) -> Iterator[Table]:
    """`headers` are for a text file that has none."""
    name = "The frame" if isinstance(source, pd.DataFrame) else str(source)
    if not isinstance(source, pd.DataFrame) and not Path(source).is_file():
        raise SessrecError(f"There is no file {source}. Check the path.")
    try:
        with tempfile.TemporaryDirectory() as scratch, database(scratch) as connection:
            table, staged = Table(name, connection), Path(scratch, "text")
            if isinstance(source, pd.DataFrame):
                _from_frame(table, source)
            elif (kind := _kind(path := Path(source))) in (".parquet", ".pq"):
                _typed(table, f"read_parquet({_pattern(path)}, hive_partitioning = false)")
            elif kind in _SHEETS:
                _from_sheet(table, path)
            else:
                table.facts["encoding"], table.lines = text_files.copy_as_utf8(
                    path, staged, encoding
                )
                _from_json(table, staged) if kind in _JSON else _from_csv(table, staged, headers)
            yield table
            table.check()
    except (
        duckdb.Error,
        ArrowException,
        OSError,
        EOFError,
        csv.Error,
        UnicodeError,
        lzma.LZMAError,
        zipfile.BadZipFile,
    ) as error:
        cause = str(error).splitlines()[0].replace(f"{tempfile.gettempdir()}/", "")
        raise SessrecError(
            f"Cannot read {name} as a table ({cause}). Check that it is whole, that its name ends "
            "as its format does, and that the temporary folder has room for a copy."
        ) from error


def database(scratch: str = "") -> duckdb.DuckDBPyConnection:
    connection = duckdb.connect(
        config={"autoinstall_known_extensions": False, "temp_directory": scratch}
    )
    connection.execute(
        "SET enable_progress_bar = false; SET TimeZone = 'UTC'; SET arrow_large_buffer_size = true"
    )
    return connection


def _kind(path: Path) -> str:
    is_packed = path.suffix.lower() in text_files.COMPRESSIONS
    return (path.with_suffix("") if is_packed else path).suffix.lower()


def _pattern(path: Path) -> str:
    return quoted(glob.escape(str(path.resolve())))  # DuckDB would expand * and [].


def _nested(types: Sequence[object]) -> set[int]:
    return {
        at
        for at, kind in enumerate(map(str, types))
        if kind.endswith("]") or kind.startswith(("STRUCT", "MAP"))
    }


def _typed(table: Table, scan: str) -> None:
    relation = table.database.sql(f"FROM {scan}")
    table.headers, table.types = (
        [name.strip() for name in relation.columns],
        list(map(str, relation.types)),
    )
    table.nested = _nested(table.types)
    table.rows = f"{scan} AS _({', '.join(f'c{at}' for at in range(len(table.headers)))})"


def _from_frame(table: Table, frame: pd.DataFrame) -> None:
    if frame.columns.empty:
        raise SessrecError(f"{table.name} is empty. Give it a header and a row for each click.")
    if levels := [name for name in frame.index.names if name and name not in frame]:
        frame = frame.reset_index(levels)
    cells = {f"c{at}": _plain(frame.iloc[:, at]) for at in range(frame.shape[1])}
    table.database.register("frame", pd.DataFrame(cells, copy=False))
    _typed(table, "frame")
    table.headers = [str(name).strip() for name in frame.columns]
    table.nested |= {
        at for at in range(frame.shape[1]) if any(map(is_list_like, frame.iloc[:9, at]))
    }


def _plain(cells: "pd.Series[Any]") -> "pd.Series[Any]":
    """Numbers, times, or else text. A 7 among floats is to stay a 7."""
    cells = cells.reset_index(drop=True)
    if isinstance(cells.dtype, pd.CategoricalDtype | pd.SparseDtype):
        cells = cells.astype(object)
    if cells.dtype == object and infer_dtype(cells) in ("floating", "mixed-integer-float"):
        return cells.astype(float)
    return cells.astype("string") if cells.dtype.kind in "Om" else cells


def _from_sheet(table: Table, path: Path) -> None:
    from python_calamine import CalamineError

    try:
        sheets = pd.read_excel(
            path, None, header=None, dtype=object, na_filter=False, engine="calamine"
        )
    except CalamineError as error:
        raise SessrecError(f"Cannot read {path} as a workbook ({error}). Save it again.") from error
    tables = {}
    for name, cells in sheets.items():
        if len(cells):
            # A sheet keeps 15 digits, and shows a longer number so.
            cells = cells.map(
                lambda c: (
                    f"{c:.5E}"
                    if type(c) in (int, float) and abs(c) >= _MOST_DIGITS_IN_SHEETS
                    else c
                )
            )
            at = text_files.header_row(cells[:100].to_numpy().tolist())
            tables[name] = cells[at + 1 :].set_axis(cells.iloc[at].tolist(), axis=1)
    logs = {
        name: cells for name, cells in tables.items() if any(map(is_item_header, cells.columns))
    } or tables
    if len(logs) != 1:
        raise SessrecError(
            f"{path} has {len(logs)} sheets that could be the table ({', '.join(logs)}). "
            "Save each as a file of its own."
        )
    ((table.facts["sheet"], cells),) = logs.items()
    _from_frame(table, cells)


def _from_json(table: Table, staged: Path) -> None:
    found = table.database.sql(f"FROM read_json({_pattern(staged)}, hive_partitioning = false)")
    columns = ", ".join(f"{quoted(key)}: 'VARCHAR'" for key in found.columns)
    _typed(
        table, f"read_json({_pattern(staged)}, columns = {{{columns}}}, hive_partitioning = false)"
    )
    table.nested = _nested(found.types)


def _from_csv(table: Table, staged: Path, headers: Sequence[str]) -> None:
    separator, header, skipped = text_files.dialect_of(staged)
    if headers and not any(map(is_item_header, header)):
        header, skipped = list(headers), 0
    if not header:
        raise SessrecError(f"{table.name} is empty. Give it a header and a row for each click.")
    table.headers, table.staged = [cell.strip() for cell in header], staged
    table.facts["separator"], table.lines = separator, table.lines - skipped
    columns = ", ".join(f"c{at}: 'VARCHAR'" for at in range(len(header)))
    # Rejected rows are stored so that a ragged one can be named.
    table.rows = f"""read_csv(
        {_pattern(staged)}, auto_detect = false, header = false, skip = {skipped},
        delim = {quoted(separator)}, quote = '"', escape = '"', columns = {{{columns}}},
        hive_partitioning = false, store_rejects = true, rejects_limit = {_MOST_REJECTED})"""
