"""Turn files and frames into tables of typed clicks. Ids stay text throughout."""

import glob
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import pandas as pd
import pyarrow.parquet as pq
from pyarrow import ArrowException

from sessrec.data import times
from sessrec.data.arrays import Flags
from sessrec.errors import SessrecError

Source = str | Path | pd.DataFrame

STANDARD_COLUMNS = {
    "session": "session_id",
    "item": "item_id",
    "time": "time",
    "order": "position",
    "split": "split",
}

# Rejected rows are stored so that a ragged one is named, and not taken for another dialect.
_READ_CSV = """
    FROM read_csv(?, header = true, all_varchar = true, skip = 0, comment = '', quote = '"',
                  hive_partitioning = false, store_rejects = true, rejects_limit = 10)
"""
_FIRST_REJECTED = "SELECT line, rtrim(error_message, '.') FROM reject_errors ORDER BY line LIMIT 1"


@dataclass(frozen=True)
class _Table:
    """One source, and the name to call it by in errors."""

    name: str
    cells: pd.DataFrame

    def column(self, wanted: str) -> "pd.Series[str] | None":
        """The column's cells as text without padding, missing where they are blank."""
        names = list(self.cells.columns)
        loosely = [name for name in names if name.strip().lower() == wanted.lower()]
        found = [name for name in names if name == wanted] or loosely
        if len(found) > 1:
            raise SessrecError(f"{self.name} has several columns {wanted!r}. Keep one of them.")
        if not found:
            return None
        texts = self._without_floats(self.cells[found[0]]).astype("string").str.strip()
        return texts.mask(texts.eq("").fillna(False))

    def _without_floats(self, cells: "pd.Series[Any]") -> "pd.Series[Any]":
        """One missing value turns integers into floats, and would turn the id 7 into '7.0'."""
        if cells.dtype.kind != "f":
            return cells
        values = cells.dropna().to_numpy()
        if not (np.isfinite(values).all() and (values == values.round()).all()):
            return cells
        if (np.spacing(np.abs(values)) > 1).any():
            raise SessrecError(
                f"{self.name}: column {cells.name!r} holds floats so large that they have lost "
                "their last digits. Load it as text or as integers."
            )
        return cells.astype("Float64").astype("Int64")

    def require(self, wanted: str, remedy: str) -> "pd.Series[str]":
        found = self.column(wanted)
        if found is None:
            present = ", ".join(map(repr, self.cells.columns[:30]))
            raise SessrecError(f"{self.name} has no column {wanted!r}, only {present}. {remedy}")
        return found

    def reject(self, texts: "pd.Series[str]", bad: Flags, expected: str) -> None:
        if bad.any():
            row = texts.index[int(bad.argmax())]
            found = "is empty" if pd.isna(texts[row]) else f"holds {texts[row]!r}"
            raise SessrecError(
                f"{self.name}, data row {row + 1}: column {texts.name!r} {found}. Use {expected}."
            )


def _read(source: Source) -> _Table:
    if isinstance(source, pd.DataFrame):
        return _Table("The frame", source.reset_index(drop=True).rename(columns=str))
    path = Path(source)
    if not path.is_file():
        raise SessrecError(f"There is no file {path}. Check the path.")
    pattern = glob.escape(str(path.resolve()))  # DuckDB would expand * and [] in a file's name.
    remedy = "Save it as UTF-8 CSV with the header first and the same number of cells in every row."
    try:
        if path.suffix == ".parquet":
            stored = pq.ParquetFile(path).read()
            cells = stored.to_pandas(types_mapper=pd.ArrowDtype, ignore_metadata=True)
            return _Table(str(path), cells)
        with duckdb.connect() as database:
            database.execute("SET enable_progress_bar = false")
            rows = database.sql(_READ_CSV, params=[pattern]).to_arrow_table()
            rejected = database.execute(_FIRST_REJECTED).fetchone()
    except (duckdb.Error, ArrowException) as error:
        cause = str(error).splitlines()[0]
        raise SessrecError(f"Cannot read {path} as a table ({cause}). {remedy}") from error
    if rejected:
        raise SessrecError("{}, line {}: {}. {}".format(path, *rejected, remedy))
    return _Table(str(path), rows.to_pandas())


def _typed_clicks(table: _Table, named: dict[str, str]) -> pd.DataFrame:
    texts = {}
    for role, standard in STANDARD_COLUMNS.items():
        if role in named or role in ("session", "item"):
            remedy = f"Name the right one with --{role}."
            texts[role] = table.require(named.get(role, standard), remedy)
        elif (found := table.column(standard)) is not None:
            texts[role] = found
    clicks = pd.DataFrame({role: texts[role] for role in ("session", "item")})
    usable = clicks.notna().all(axis=1).to_numpy()
    if not usable.any():
        raise SessrecError(f"{table.name} has no clicks: no row has both a session and an item.")
    for role, parse, expected in (
        ("time", times.to_seconds, times.ACCEPTED),
        ("order", times.to_numbers, "a number"),
    ):
        if role in texts:
            values = parse(texts[role][usable])
            table.reject(texts[role][usable], np.isnan(values), expected)
            clicks.loc[usable, role] = values
    if "split" in texts:
        split = texts["split"].str.lower()
        unknown = ~split.isin(["train", "test"]).to_numpy()
        table.reject(texts["split"], usable & unknown, "'train' or 'test'")
        clicks["is_test"] = split.isin(["test"])
    return clicks


def read_clicks(sources: Sequence[Source], named: dict[str, str]) -> pd.DataFrame:
    """Rows in file order: `session`, `item`, and any of `time`, `order` and `is_test`.

    `named` maps a key of `STANDARD_COLUMNS` to the column that the user chose for it.
    """
    if not sources:
        raise SessrecError("There is nothing to import. Give at least one file.")
    parts = [_typed_clicks(_read(source), named) for source in sources]
    if len({tuple(part.columns) for part in parts}) > 1:
        raise SessrecError(
            "Some of the files have a time, position or split column that others lack. "
            "Give them all the same columns."
        )
    return pd.concat(parts, ignore_index=True)


def read_catalog(source: Source) -> pd.DataFrame:
    """`item_id`, and whichever of `name` and `category` the catalog has."""
    table = _read(source)
    ids = table.require("item_id", "A catalog has the columns item_id, name and category.")
    details = {
        key: cells for key in ("name", "category") if (cells := table.column(key)) is not None
    }
    if not details:
        raise SessrecError(f"{table.name} has no column 'name' or 'category'. Add one of them.")
    catalog = pd.DataFrame({"item_id": ids, **details})[ids.notna()].drop_duplicates()
    repeated = catalog["item_id"].duplicated().to_numpy()
    table.reject(catalog["item_id"], repeated, "one row for each item: an earlier row differs")
    return catalog
