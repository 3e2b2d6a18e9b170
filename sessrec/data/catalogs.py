"""Tables about items: a catalog of names and categories, or a plain list."""

from collections.abc import Callable, Iterable
from pathlib import Path

import pandas as pd

from sessrec.data import columns
from sessrec.data.opening import lines_of, opened
from sessrec.data.tables import Source, Table
from sessrec.errors import SessrecError

Files = tuple[list[Source], Callable[["pd.Index[str]"], pd.DataFrame | None]]
"""The files of clicks, and what gives the catalog once their items are known."""


def _id_column(table: Table) -> int | None:
    found = columns.find(table.name, table.headers, "item", None)
    plain = [columns.plain(header) for header in table.headers]
    return plain.index("id") if found is None and "id" in plain else found


def given_files(sources: list[Source], catalog: Source | None, encoding: str | None) -> Files:
    items = None if catalog is None else read_catalog(catalog, encoding)  # Refused before the wait.
    return sources, lambda _: items


def read_catalog(source: Source, encoding: str | None = None) -> pd.DataFrame:
    """`item_id`, and whichever of `name` and `category` the catalog has."""
    with opened(source, encoding) as table:
        if (ids := _id_column(table)) is None:
            raise columns.missing(
                table.name,
                table.headers,
                "item_id",
                "A catalog has the columns item_id, name and category.",
            )
        details = {
            key: at
            for key in ("name", "category")
            if (at := columns.find(table.name, table.headers, key, None)) is not None
        }
        if not details:
            raise SessrecError(f"{table.name} has no column 'name' or 'category'. Add one of them.")
        catalog = table.texts([ids, *details.values()]).set_axis(["item_id", *details], axis=1)
        catalog = catalog[catalog["item_id"].notna()].drop_duplicates()
        if len(repeated := catalog.index[catalog["item_id"].duplicated()]):
            raise table.rejection(
                repeated[0], ids, "Use one row for each item: an earlier row differs."
            )
    return catalog


def read_item_list(source: Source | Iterable[str]) -> list[str]:
    """Ids as given, or from a table's item column, or from a file with one on each line."""
    if not isinstance(source, str | Path | pd.DataFrame):
        source = pd.DataFrame({"item_id": pd.Series(list(source), dtype=object)})
    with opened(source) as table:
        ids = _id_column(table)
        separator = table.facts.get("separator")
        if separator and (ids is None or separator == " "):  # Then it is text, and no table.
            return [line.strip() for line in lines_of(table.name) if line.strip()]
        if ids is None and len(table.headers) > 1:
            raise columns.missing(table.name, table.headers, "item_id", "Add one.")
        found = table.texts([ids or 0]).iloc[:, 0]
        return found.dropna().tolist()
