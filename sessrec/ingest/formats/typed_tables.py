"""Tables whose cells have types: Parquet, JSON and frames. A record's fields become columns."""

import json
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd
from duckdb import DuckDBPyConnection
from pandas.api.types import infer_dtype, is_list_like

from sessrec.ingest.formats.sql import quoted, scan
from sessrec.ingest.formats.tables import EmptyFileError, Table
from sessrec.ingest.limits import check_unpacked_size

_MOST_JSON_FIELDS = 2000  # An object whose keys are ids can have any number.
_BYTES_PER_CLICK = 12  # In memory: an item and a time.


def _scanned(name: str, database: DuckDBPyConnection, source: str) -> Table:
    found = database.sql(f"FROM {source}")
    fields = [
        field
        for at, (header, kind) in enumerate(zip(found.columns, found.types, strict=True))
        for field in _struct_fields(header.strip(), f"s{at}", kind)
    ]
    names = ", ".join(f"s{at}" for at in range(len(found.columns)))
    cells = ", ".join(f"{sql} AS c{at}" for at, (_, sql, _) in enumerate(fields))
    kinds = {at: kind for at, (_, _, kind) in enumerate(fields) if kind != "VARCHAR"}
    lists = {at for at, kind in kinds.items() if kind.endswith("]") or kind.startswith("MAP")}
    rows = f"(SELECT {cells} FROM {source} AS _({names}))"
    return Table(name, database, [header for header, _, _ in fields], rows, kinds, lists)


def _struct_fields(header: str, sql: str, kind: Any) -> Iterator[tuple[str, str, str]]:
    """The dotted name, the SQL and the type of each field in a column."""
    if kind.id != "struct":
        yield header, sql, str(kind)
        return
    for key, inner in kind.children:
        yield from _struct_fields(f"{header}.{key}", f"{sql}[{quoted(key)}]", inner)


def parquet_table(name: str, database: DuckDBPyConnection, path: Path, spare: Path) -> Table:
    """The Parquet file at `path` as a table of this `name` in the `database`.

    It is read in place, or from a copy at `spare` if DuckDB has no way to spell its path.
    """
    if not (size := path.stat().st_size):
        raise EmptyFileError(name)
    spelled = path.resolve().as_posix()
    if "\\" in spelled or not spelled.isprintable():
        path = shutil.copyfile(path, spare)
    table = _scanned(name, database, scan("read_parquet", path))
    rows = table.first(f"SELECT count(*) FROM {table.rows}")
    check_unpacked_size(name, size, rows * _BYTES_PER_CLICK)
    return table


def json_table(name: str, database: DuckDBPyConnection, path: Path) -> Table:
    """The JSON file at `path` as a table of this `name` in the `database`.

    It has a column for every key, however few records have it and however late.
    """
    records = scan("read_json_objects", path, "format = 'auto'")
    shapes = f"SELECT json_structure(json) AS s FROM {records} GROUP BY s ORDER BY count(*) DESC, s"
    is_list: dict[tuple[str, ...], bool] = {}
    for (shape,) in database.sql(shapes).fetchall():
        for keys, kind in _json_fields((), json.loads(shape)):
            is_list[keys] = is_list.get(keys, False) or isinstance(kind, list)
    if not is_list:
        raise EmptyFileError(name)
    parents = {keys[:depth] for keys in is_list for depth in range(len(keys))}
    fields = sorted((keys for keys in is_list if keys not in parents), key=len)[:_MOST_JSON_FIELDS]
    cells = ", ".join(f"json ->> {_pointer(keys)} AS c{at}" for at, keys in enumerate(fields))
    headers = [".".join(keys).strip() or "value" for keys in fields]
    lists = {at for at, keys in enumerate(fields) if is_list[keys]}
    return Table(name, database, headers, f"(SELECT {cells} FROM {records})", nested=lists)


def _json_fields(keys: tuple[str, ...], shape: Any) -> Iterator[tuple[tuple[str, ...], Any]]:
    if not isinstance(shape, dict):
        yield keys, shape
        return
    for key, inner in shape.items():
        yield from _json_fields((*keys, key), inner)


def _pointer(keys: tuple[str, ...]) -> str:
    """A JSON Pointer (RFC 6901), in SQL."""
    return quoted("".join("/" + key.replace("~", "~0").replace("/", "~1") for key in keys) or "$")


def frame_table(name: str, database: DuckDBPyConnection, frame: pd.DataFrame) -> Table:
    """The `frame` as a table of this `name` in the `database`."""
    if frame.columns.empty:
        raise EmptyFileError(name)
    if levels := [level for level in frame.index.names if level and level not in frame]:
        frame = frame.reset_index(levels)
    fields = [
        field
        for header, cells in frame.reset_index(drop=True).items()
        for field in _frame_fields(str(header).strip(), cells)
    ]
    columns = {f"c{at}": _plain(cells) for at, (_, cells) in enumerate(fields)}
    database.register("frame", pd.DataFrame(columns, copy=False))
    table = _scanned(name, database, "frame")
    table.headers = [header for header, _ in fields]
    table.nested = {at for at, (_, cells) in enumerate(fields) if any(map(is_list_like, cells[:9]))}
    return table


def _frame_fields(header: str, cells: "pd.Series[Any]") -> list[tuple[str, "pd.Series[Any]"]]:
    if cells.dtype != object or not any(isinstance(cell, dict) for cell in cells.dropna()[:9]):
        return [(header, cells)]
    records = pd.json_normalize([cell if isinstance(cell, dict) else {} for cell in cells])
    return [(f"{header}.{key}", inner) for key, inner in records.items()]


def _plain(cells: "pd.Series[Any]") -> "pd.Series[Any]":
    """Numbers, times, or else text. A 7 among floats is to stay a 7."""
    if isinstance(cells.dtype, pd.CategoricalDtype | pd.SparseDtype):
        cells = cells.astype(object)
    if cells.dtype == object and infer_dtype(cells) in ("floating", "mixed-integer-float"):
        return cells.astype(float)
    return cells.astype("string") if cells.dtype.kind in "Om" else cells
