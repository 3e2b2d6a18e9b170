"""Tables about items: a catalog of names and categories, or a plain list."""

import re
from collections.abc import Callable, Iterable
from pathlib import Path

import pandas as pd

from sessrec.data.arrays import is_among
from sessrec.data.id_spellings import NO_ITEM, ROUNDED, spelled_as, without_point_zero
from sessrec.errors import SessrecError
from sessrec.ingest.columns import column_names
from sessrec.ingest.formats.opening import lines_of, opened
from sessrec.ingest.formats.tables import EmptyFileError, Source, Table

Files = tuple[list[Source], Callable[["pd.Index[str]"], pd.DataFrame | None]]
"""The files of clicks, and what gives the catalog once their items are known."""


def _id_column(table: Table) -> int | None:
    found = column_names.find(table.name, table.headers, "item", None)
    return column_names.place_of(table.headers, "id") if found is None else found


def _as_ids(cells: "pd.Series[str] | list[str]", source: str) -> "pd.Index[str]":
    """As the import spells a log's ids."""
    ids = pd.Index(cells, dtype="string[pyarrow]")
    if len(rounded := ids[ids.str.contains(ROUNDED)]):
        raise SessrecError(
            f"{source} has ids such as {rounded[0]!r}, which a spreadsheet has rounded. "
            "Export them as text."
        )
    return without_point_zero(ids)


def given_files(sources: list[Source], catalog: Source | None, encoding: str | None) -> Files:
    """The `sources` as they are, and the `catalog` as read in this `encoding`."""
    items = None if catalog is None else read_catalog(catalog, encoding)  # Refused before the wait.
    return sources, lambda _: items


def read_catalog(source: Source, encoding: str | None = None) -> pd.DataFrame:
    """`item_id`, and whichever of `name` and `category` the `source` has, in this `encoding`."""
    with opened(source, encoding) as table:
        if (ids := _id_column(table)) is None:
            raise column_names.missing(
                table.name,
                table.headers,
                "item_id",
                "A catalog has the columns item_id, name and category.",
            )
        details = {
            key: at
            for key in ("name", "category")
            if (at := column_names.find(table.name, table.headers, key, None)) is not None
        }
        if not details:
            raise SessrecError(f"{table.name} has no column 'name' or 'category'. Add one of them.")
        catalog = table.texts([ids, *details.values()]).set_axis(["item_id", *details], axis=1)
        catalog = catalog[~catalog["item_id"].fillna("").isin(NO_ITEM)]
        catalog = catalog.assign(item_id=_as_ids(catalog["item_id"], table.name)).drop_duplicates()
        if len(repeated := catalog.index[catalog["item_id"].duplicated()]):
            raise table.rejection(
                repeated[0], ids, "Use one row for each item: an earlier row differs."
            )
    return catalog


def matched(catalog: pd.DataFrame, item_ids: "pd.Index[str]") -> pd.DataFrame:
    """The `catalog`, with its ids spelled as among the log's `item_ids`."""
    ids = spelled_as(item_ids, pd.Index(catalog["item_id"]), "The catalog")
    return catalog.assign(item_id=ids).drop_duplicates("item_id")


def check_overlap(catalog: pd.DataFrame, item_ids: "pd.Index[str]") -> None:
    """Refuse a `catalog` that has none of the log's `item_ids`."""
    if not is_among(catalog["item_id"], item_ids).any():
        raise SessrecError(
            f"The catalog has none of the log's items, such as {item_ids[0]!r}. "
            "Check that its item_id column uses the same ids."
        )


def read_item_list(source: Source | Iterable[str]) -> "pd.Index[str]":
    """The ids in a `source`: a list, a table's item column, or a file with one on each line."""
    if not isinstance(source, str | Path | pd.DataFrame):
        source = pd.DataFrame({"item_id": pd.Series(list(source), dtype=object)})
    try:
        with opened(source) as table:
            return _as_ids(_listed(table), table.name)
    except EmptyFileError:
        return _as_ids([], "")


def _listed(table: Table) -> list[str]:
    ids, separator = _id_column(table), table.facts.get("separator")
    if separator and (ids is None or separator == " "):  # Then it is text, and no table.
        lines = (line.strip() for line in lines_of(table.name))
        return [re.sub(r'^"(.*)"$', r"\1", line) for line in lines if line]
    if ids is None and len(table.headers) > 1:
        raise column_names.missing(table.name, table.headers, "item_id", "Add one.")
    is_headerless = ids is None and "sheet" in table.facts
    return table.headers * is_headerless + table.texts([ids or 0]).iloc[:, 0].dropna().tolist()
