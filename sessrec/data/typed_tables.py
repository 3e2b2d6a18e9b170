"""Tables whose cells have types: Parquet, JSON, frames and workbooks."""

import shutil
from pathlib import Path
from typing import Any

import pandas as pd
from duckdb import DuckDBPyConnection, DuckDBPyRelation
from pandas.api.types import infer_dtype, is_list_like

from sessrec.data.columns import HEAD_ROWS, header_row, is_item_header
from sessrec.data.sql import scan, text_columns
from sessrec.data.tables import Table, empty
from sessrec.errors import SessrecError

_MOST_DIGITS_IN_SHEETS = 1e15


def _scanned(name: str, database: DuckDBPyConnection, source: str) -> Table:
    found = database.sql(f"FROM {source}")
    names = ", ".join(f"c{at}" for at in range(len(found.columns)))
    headers = [header.strip() for header in found.columns]
    types = {at: str(kind) for at, kind in enumerate(found.types) if str(kind) != "VARCHAR"}
    return Table(name, database, headers, f"{source} AS _({names})", types, _nested(found))


def _nested(found: DuckDBPyRelation) -> set[int]:
    kinds = enumerate(map(str, found.types))
    return {at for at, kind in kinds if kind.endswith("]") or kind.startswith(("STRUCT", "MAP"))}


def parquet_table(name: str, database: DuckDBPyConnection, path: Path, spare: Path) -> Table:
    """It is read in place, or from a copy at `spare` if DuckDB has no way to spell its path."""
    spelled = path.resolve().as_posix()
    if "\\" in spelled or not spelled.isprintable():
        path = shutil.copyfile(path, spare)
    return _scanned(name, database, scan("read_parquet", path))


def json_table(name: str, database: DuckDBPyConnection, path: Path) -> Table:
    if not path.stat().st_size:
        raise empty(name)
    guessed = database.sql(f"FROM {scan('read_json', path)}")
    table = _scanned(name, database, scan("read_json", path, text_columns(guessed.columns)))
    table.nested = _nested(guessed)
    return table


def frame_table(name: str, database: DuckDBPyConnection, frame: pd.DataFrame) -> Table:
    if frame.columns.empty:
        raise empty(name)
    if levels := [level for level in frame.index.names if level and level not in frame]:
        frame = frame.reset_index(levels)
    columns = range(frame.shape[1])
    cells = {f"c{at}": _plain(frame.iloc[:, at]) for at in columns}
    database.register("frame", pd.DataFrame(cells, copy=False))
    table = _scanned(name, database, "frame")
    table.headers = [str(header).strip() for header in frame.columns]
    table.nested |= {at for at in columns if any(map(is_list_like, frame.iloc[:9, at]))}
    return table


def _plain(cells: "pd.Series[Any]") -> "pd.Series[Any]":
    """Numbers, times, or else text. A 7 among floats is to stay a 7."""
    cells = cells.reset_index(drop=True)
    if isinstance(cells.dtype, pd.CategoricalDtype | pd.SparseDtype):
        cells = cells.astype(object)
    if cells.dtype == object and infer_dtype(cells) in ("floating", "mixed-integer-float"):
        return cells.astype(float)
    return cells.astype("string") if cells.dtype.kind in "Om" else cells


def sheet_table(name: str, database: DuckDBPyConnection, path: Path) -> Table:
    from python_calamine import CalamineError

    try:
        with path.open("rb") as file:
            sheets = pd.read_excel(
                file, None, header=None, dtype=object, na_filter=False, engine="calamine"
            )
    except CalamineError as error:
        raise SessrecError(f"Cannot read {name} as a workbook ({error}). Save it again.") from error
    frames = {title: _under_header(cells) for title, cells in sheets.items() if len(cells)}
    logs = {
        title: frame for title, frame in frames.items() if any(map(is_item_header, frame.columns))
    } or frames
    if not logs:
        raise empty(name)
    if len(logs) > 1:
        raise SessrecError(
            f"{name} has {len(logs)} sheets that could be the table ({', '.join(logs)}). "
            "Save each as a file of its own."
        )
    ((title, frame),) = logs.items()
    table = frame_table(name, database, frame)
    table.facts["sheet"] = title
    return table


def _under_header(cells: pd.DataFrame) -> pd.DataFrame:
    cells = cells.map(_as_shown)
    at = header_row(cells[:HEAD_ROWS].to_numpy().tolist())
    return cells[at + 1 :].set_axis(cells.iloc[at].tolist(), axis=1)


def _as_shown(cell: Any) -> Any:
    """A sheet keeps 15 digits, and shows a longer number as rounded."""
    is_rounded = type(cell) in (int, float) and abs(cell) >= _MOST_DIGITS_IN_SHEETS
    return f"{cell:.5E}" if is_rounded else cell
