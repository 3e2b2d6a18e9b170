"""Turn files and frames into tables of typed clicks. Ids stay text throughout."""

import glob
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd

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


@dataclass(frozen=True)
class _Table:
    """One source with every cell as text, and the name to call it by in errors."""

    name: str
    cells: pd.DataFrame

    def column(self, wanted: str) -> "pd.Series[str] | None":
        names = list(self.cells.columns)
        loosely = [name for name in names if name.strip().lower() == wanted.lower()]
        found = [wanted] if wanted in names else loosely
        return self.cells[found[0]] if found else None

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
        cells = source.reset_index(drop=True).rename(columns=str)
        return _Table("The frame", cells.astype("string").replace("", pd.NA))
    path = Path(source)
    if not path.is_file():
        raise SessrecError(f"There is no file {path}. Check the path.")
    pattern = glob.escape(str(path.resolve()))  # DuckDB would expand * and [] in a file's name.
    try:
        with duckdb.connect() as database:
            database.execute("SET enable_progress_bar = false")
            if path.suffix == ".parquet":
                rows = database.read_parquet(pattern).select("COLUMNS(*)::VARCHAR")
            else:
                rows = database.read_csv(
                    pattern, header=True, all_varchar=True, skiprows=0, comment="", quotechar='"'
                )
            return _Table(str(path), rows.to_arrow_table().to_pandas())
    except duckdb.Error as error:
        cause = " ".join(str(error).split("Possible")[0].split("The search space")[0].split())
        raise SessrecError(
            f"Cannot read {path} as a table. Save it as UTF-8 CSV with the header in the first "
            f"row and the same number of cells in every row. ({cause[:300]})"
        ) from error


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
        split = texts["split"].str.strip().str.lower()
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
