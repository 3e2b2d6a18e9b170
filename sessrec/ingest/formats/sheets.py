"""A workbook's sheet as a table."""

import itertools
import zipfile
from pathlib import Path
from typing import Any

import pandas as pd
from duckdb import DuckDBPyConnection
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook

from sessrec.errors import SessrecError
from sessrec.ingest.columns.column_names import HEAD_ROWS, header_row, is_item_header
from sessrec.ingest.formats.tables import EmptyFileError, Table
from sessrec.ingest.formats.typed_tables import frame_table
from sessrec.ingest.limits import check_unpacked_size

_MOST_DIGITS = 1e15


def sheet_table(name: str, database: DuckDBPyConnection, path: Path) -> Table:
    """The workbook at `path` as a table of this `name` in the `database`.

    Of several sheets, it is the one that has a column of items.
    """
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            unpacked = sum(part.file_size for part in archive.infolist())
        check_unpacked_size(name, path.stat().st_size, unpacked)
    try:
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
            sheets = {
                title: _filled(book.get_sheet_by_name(title, load_merged_cells=False))
                for title in book.sheet_names
            }
    except CalamineError as error:
        raise SessrecError(
            f"Cannot read {name} as a workbook ({error}). "
            "Delete any stray cell far from the table, and save it again."
        ) from error
    frames = {title: _under_header(rows) for title, rows in sheets.items() if rows}
    logs = {
        title: frame for title, frame in frames.items() if any(map(is_item_header, frame.columns))
    } or frames
    if not logs:
        raise EmptyFileError(name)
    if len(logs) > 1:
        raise SessrecError(
            f"{name} has {len(logs)} sheets that could be the table ({', '.join(logs)}). "
            "Save each as a file of its own."
        )
    ((title, frame),) = logs.items()
    table = frame_table(name, database, frame)
    table.facts["sheet"] = title
    return table


def _filled(sheet: CalamineSheet) -> list[list[Any]]:
    """Without the empty rows and columns, of which one stray cell can make millions."""
    if not sheet.height:
        return []
    rows = (row for row in sheet.iter_rows() if row.count("") < len(row))
    head = list(itertools.islice(rows, HEAD_ROWS))
    used = sorted({at for row in head for at, cell in enumerate(row) if cell != ""})
    return [[_as_shown(row[at]) for at in used] for row in itertools.chain(head, rows)]


def _under_header(rows: list[list[Any]]) -> pd.DataFrame:
    at = header_row(rows[:HEAD_ROWS])
    return pd.DataFrame(rows[at + 1 :], columns=rows[at], dtype=object)


def _as_shown(cell: Any) -> Any:
    """A sheet holds all numbers as floats. It keeps 15 digits, and shows more as rounded."""
    if type(cell) not in (int, float):
        return cell
    if abs(cell) >= _MOST_DIGITS:
        return f"{cell:.5E}"
    return int(cell) if cell == int(cell) else cell
