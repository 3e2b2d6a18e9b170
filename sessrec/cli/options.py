"""Options that several commands share."""

from enum import StrEnum
from typing import Annotated

import typer

from sessrec.errors import SessrecError


class DeviceName(StrEnum):
    auto = "auto"
    cpu = "cpu"
    cuda = "cuda"


Device = Annotated[
    DeviceName, typer.Option(help="Where models run; auto takes a GPU if there is one.")
]
RunName = Annotated[str, typer.Argument(metavar="RUN", help="A trained run.")]
Port = Annotated[int | None, typer.Option(min=1, max=65535, help="The dashboard's port.")]
Host = Annotated[str | None, typer.Option(help="The address to listen on, if not loopback.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]
Assignments = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Change a setting, such as k=50. Repeatable."),
]


def parse_settings(assignments: list[str] | None) -> dict[str, str]:
    settings = {}
    for assignment in assignments or []:
        key, equals, value = assignment.partition("=")
        if not equals:
            raise SessrecError(f"--set {assignment} has no value. Write it as KEY=VALUE.")
        settings[key.strip()] = value.strip()
    return settings
