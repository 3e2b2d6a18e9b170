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
from pyarrow import ArrowException

from sessrec.data import text_files
from sessrec.data.columns import is_item_header
from sessrec.errors import SessrecError

Source = str | Path | pd.DataFrame

_SHEETS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_JSON = (".jsonl", ".ndjson", ".json")
_WHOLE_UP_TO = {"FLOAT": 2**24, "DOUBLE": 2**53}
_FIRST_REJECTED = "SELECT line, rtrim(error_message, '.') FROM reject_errors ORDER BY line LIMIT 1"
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
    is_csv: bool = False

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

    def check(self) -> None:
        """Once the rows have been read, refuse a file with a ragged one."""
        if self.is_csv and (rejected := self.database.sql(_FIRST_REJECTED).fetchall()):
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
                table.facts["encoding"] = text_files.copy_as_utf8(path, staged, encoding)
                _from_json(table, staged) if kind in _JSON else _from_csv(table, staged, headers)
            yield table
            table.check()
    except (
        duckdb.Error,
        ArrowException,
        OSError,
        EOFError,
        csv.Error,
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


def _typed(table: Table, scan: str) -> None:
    relation = table.database.sql(f"FROM {scan}")
    table.headers, table.types = (
        [name.strip() for name in relation.columns],
        list(map(str, relation.types)),
    )
    table.rows = f"{scan} AS _({', '.join(f'c{at}' for at in range(len(table.headers)))})"


def _from_frame(table: Table, frame: pd.DataFrame) -> None:
    if frame.columns.empty:
        raise SessrecError(f"{table.name} is empty. Give it a header and a row for each click.")
    plain = frame.reset_index(drop=True).set_axis(
        [f"c{at}" for at in range(frame.shape[1])], axis=1
    )
    loose = [name for name, dtype in plain.dtypes.items() if dtype.kind in "Om"]
    table.database.register("frame", plain.astype(dict.fromkeys(loose, "string")))
    _typed(table, "frame")
    table.headers = [str(name).strip() for name in frame.columns]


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
    keys = table.database.sql(
        f"FROM read_json({_pattern(staged)}, hive_partitioning = false)"
    ).columns
    columns = ", ".join(f"{quoted(key)}: 'VARCHAR'" for key in keys)
    _typed(
        table, f"read_json({_pattern(staged)}, columns = {{{columns}}}, hive_partitioning = false)"
    )


def _from_csv(table: Table, staged: Path, headers: Sequence[str]) -> None:
    separator, header, skipped = text_files.dialect_of(staged)
    if headers and not any(map(is_item_header, header)):
        header, skipped = list(headers), 0
    if not header:
        raise SessrecError(f"{table.name} is empty. Give it a header and a row for each click.")
    table.headers, table.is_csv = [cell.strip() for cell in header], True
    table.facts["separator"] = separator
    columns = ", ".join(f"c{at}: 'VARCHAR'" for at in range(len(header)))
    # Rejected rows are stored so that a ragged one can be named.
    table.rows = f"""read_csv(
        {_pattern(staged)}, auto_detect = false, header = false, skip = {skipped},
        delim = {quoted(separator)}, quote = '"', escape = '"', columns = {{{columns}}},
        hive_partitioning = false, store_rejects = true, rejects_limit = 10)"""
