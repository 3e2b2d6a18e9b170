"""The `sessrec` command. Commands import what they need, so that `--help` is quick."""

import atexit
import gc
import sys
import warnings
from typing import Annotated

import typer

from sessrec import __version__
from sessrec.cli import dashboard, data, experiments, models, recommending, results
from sessrec.cli.options import AllowHost, AllowWrites, Device, DeviceName, Host, Port
from sessrec.cli.streams import whole_output
from sessrec.errors import SessrecError

_OBJECTS_BETWEEN_COLLECTIONS = 200_000

cli = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
cli.command("app")(dashboard.app)
cli.command("import")(data.import_log)
cli.command("download")(data.download)
cli.command("list")(data.list_workspace)
cli.command("train")(models.train)
cli.command("extend")(data.extend)
cli.command("demo")(models.demo)
cli.command("evaluate")(results.evaluate)
cli.command("compare")(results.compare)
cli.command("recommend")(recommending.recommend)
cli.command("sweep")(experiments.sweep)
cli.command("reproduce")(experiments.reproduce)


@cli.callback(invoke_without_command=True)
def _default(
    context: typer.Context,
    port: Port = None,
    host: Host = None,
    allow_host: AllowHost = None,
    allow_writes: AllowWrites = False,
    device: Device = DeviceName.auto,
    show_version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """A workbench for session-based recommendation. With no command, opens the dashboard."""
    if show_version:
        print(__version__)
        raise typer.Exit
    if context.invoked_subcommand is None:
        dashboard.app(port, host, allow_host, allow_writes, device)
    elif port or host or allow_host or allow_writes or device != DeviceName.auto:
        raise SessrecError(
            f"Put the options after the command: sessrec {context.invoked_subcommand} ..."
        )
    elif context.invoked_subcommand != "app":
        # PyTorch's modules hold no garbage, and looking for it takes a third of a short command.
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        atexit.register(gc.freeze)


def main() -> None:
    """Run a command, and turn a user's mistake into a message and the exit status 1."""
    # Python's own form shows a path and a line of code.
    warnings.formatwarning = lambda message, *_, **__: f"Warning: {message}\n"
    try:
        with whole_output():
            cli(prog_name="sessrec")
    except (SessrecError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(1)
