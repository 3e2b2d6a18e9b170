"""The options of every command that reads a click log."""

from collections.abc import Callable
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated

import typer

Files = Annotated[
    list[Path], typer.Argument(help="CSV, TSV, Parquet, JSON Lines or Excel, or a folder of them.")
]
Catalog = Annotated[
    Path | None, typer.Option(help="A table of item_id with name, category or both.")
]

_READING = {
    "session": ("COL", "The column of session ids, if it is not recognized."),
    "user": ("COL", "A column of users, whose clicks --gap cuts into sessions."),
    "gap": ("30m", "The idle time that ends a session; for users, 30m."),
    "item": ("COL", "The column of item ids."),
    "time": ("COL", "The column of times; '' for none."),
    "order": ("COL", "The column of each click's place in its session; '' for none."),
    "split": ("COL", "The column of 'train' or 'test'; '' for none."),
    "event": ("COL", "The column of event types; '' for none."),
    "events": ("view,click", "The event types that are clicks."),
    "time_format": (
        "FORMAT",
        "day-first, month-first, s, ms, excel, or a pattern such as '%d/%m/%Y'.",
    ),
    "encoding": ("NAME", "Such as cp1252, for text that is not Unicode."),
}


def reads_logs(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer a flag for each of the command's `**reading`. One that is not given is None."""
    *parameters, _ = signature(command).parameters.values()
    for name, (metavar, help) in _READING.items():
        flag = typer.Option(metavar=metavar, help=help, rich_help_panel="Reading the log")
        kind = Annotated[str | None, flag]
        parameters.append(Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=kind))
    repeats = typer.Option(
        help="Keep one of consecutive clicks on an item.", rich_help_panel="Reading the log"
    )
    parameters.append(
        Parameter(
            "collapse_repeats",
            Parameter.KEYWORD_ONLY,
            default=None,
            annotation=Annotated[bool | None, repeats],
        )
    )
    vars(command)["__signature__"] = Signature(parameters)
    return command
