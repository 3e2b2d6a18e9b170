"""Options that several commands share."""

from enum import StrEnum
from typing import Annotated

import typer

from sessrec.errors import SessrecError


class DeviceName(StrEnum):
    """The values of --device."""

    auto = "auto"
    cpu = "cpu"
    cuda = "cuda"


class RecipeName(StrEnum):
    """The values of --recipe."""

    fast = "fast"
    paper = "paper"


class FormatName(StrEnum):
    """The values of --format."""

    table = "table"
    csv = "csv"
    markdown = "markdown"
    latex = "latex"


ModelName = Annotated[str, typer.Option(help="Or such as icm-sr, sknn, or a plug-in's.")]
Recipe = Annotated[RecipeName, typer.Option(help="paper keeps the printed settings.")]
Format = Annotated[FormatName, typer.Option(help="How to print tables.")]
Metrics = Annotated[
    list[str] | None,
    typer.Option("--metric", help="Such as ndcg@10. Repeatable; default: recall@20 and mrr@20."),
]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster, and not here.")
]
Device = Annotated[
    DeviceName, typer.Option(help="Where models run; auto takes a GPU that PyTorch can use.")
]
RunName = Annotated[str, typer.Argument(metavar="RUN", help="A trained run.")]
Port = Annotated[int | None, typer.Option(min=1, max=65535, help="The dashboard's port.")]
Host = Annotated[str | None, typer.Option(help="The address to listen on, if not loopback.")]
AllowHost = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME", help="Another name that visitors use, as of a proxy. Repeatable."),
]
AllowWrites = Annotated[
    bool, typer.Option("--allow-writes", help="On a shared server, let visitors upload and train.")
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]
Assignments = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Change a setting, such as k=50. Repeatable."),
]


def parse_settings(assignments: list[str] | None, flag: str = "--set") -> dict[str, str]:
    """The values of KEY=VALUE `assignments` by key. An error names the `flag` that took them."""
    settings = {}
    for assignment in assignments or []:
        key, equals, value = assignment.partition("=")
        if not equals:
            raise SessrecError(f"{flag} {assignment} has no value. Write it as KEY=VALUE.")
        settings[key.strip()] = value.strip()
    return settings
