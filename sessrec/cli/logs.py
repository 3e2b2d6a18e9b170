"""The options of every command that reads a click log."""

from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any

import typer

from sessrec.data.options import Cleaning, Reading


def _reading(help: str, metavar: str = "COL") -> Any:
    return typer.Option(metavar=metavar, help=help, rich_help_panel="Reading the log")


Files = Annotated[
    list[Path], typer.Argument(help="CSV, TSV, Parquet, JSON Lines or Excel, one row a click.")
]
Catalog = Annotated[
    Path | None, typer.Option(help="A table of item_id with name, category or both.")
]
Session = Annotated[str | None, _reading("The column of session ids, if it is not recognized.")]
User = Annotated[str | None, _reading("A column of users, whose clicks --gap cuts into sessions.")]
Gap = Annotated[str | None, _reading("The idle time that ends a session; for users, 30m.", "30m")]
Item = Annotated[str | None, _reading("The column of item ids.")]
Time = Annotated[str | None, _reading("The column of times; '' for none.")]
Order = Annotated[
    str | None, _reading("The column of each click's place in its session; '' for none.")
]
Split = Annotated[str | None, _reading("The column of 'train' or 'test'; '' for none.")]
Event = Annotated[str | None, _reading("The column of event types.")]
Events = Annotated[str | None, _reading("The event types to keep; by default, all.", "view,click")]
TimeFormat = Annotated[
    str | None,
    _reading("day-first, month-first, s, ms, excel, or a pattern such as '%d/%m/%Y'.", "FORMAT"),
]
Encoding = Annotated[str | None, _reading("Such as cp1251, if it is detected wrongly.", "NAME")]


def log_options(given: Mapping[str, Any]) -> dict[str, Any]:
    """Those of a command's parameters that say how to read and clean a log."""
    names = [field.name for kind in (Reading, Cleaning) for field in fields(kind)]
    return {name: given[name] for name in names if given.get(name) is not None}
