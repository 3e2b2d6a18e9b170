"""The options of every command that reads a click log."""

from collections.abc import Callable
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any

import typer

from sessrec.ingest.options import Filters, Option, Reading, options_of

Files = Annotated[
    list[Path], typer.Argument(help="CSV, TSV, Parquet, JSON Lines or Excel, or a folder of them.")
]
Catalog = Annotated[
    Path | None, typer.Option(help="A table of item_id with name, category or both.")
]
Command = Callable[..., None]

_PANELS = {Reading: "Reading the log ('' leaves a column out)", Filters: "Filters and the split"}


def reads_logs(command: Command) -> Command:
    """Give the `command` a flag for each way to read a log, which its `**options` take."""
    return _with_flags(command, Reading)


def imports_logs(command: Command) -> Command:
    """Give the `command` those flags, and one for each filter."""
    return _with_flags(command, Reading, Filters)


def _with_flags(command: Command, *groups: type[Reading | Filters]) -> Command:
    *parameters, _ = signature(command).parameters.values()
    for group in groups:
        for name, option in options_of(group).items():
            flag = _annotation(option, _PANELS[group])
            parameters.append(
                Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=flag)
            )
    vars(command)["__signature__"] = Signature(parameters)
    return command


def _annotation(option: Option, panel: str) -> Any:
    flag = typer.Option(
        metavar=option.example or None,
        help=option.help,
        show_default=option.default.lower() or False,
        rich_help_panel=panel,
    )
    return Annotated[option.kind | None, flag]
