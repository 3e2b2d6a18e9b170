"""`sessrec import`, `download`, `extend` and `list`."""

from typing import Annotated, Any

import typer

from sessrec.cli import logs
from sessrec.cli.options import Json, RunName
from sessrec.cli.output import print_json, progress_bars
from sessrec.plurals import counted

_PRESETS = (
    "A public dataset's raw files: diginetica, diginetica-file-order, yoochoose, "
    "retailrocket, otto, recbole, session-rec or wikispeedia."
)


@logs.imports_logs
def import_log(
    files: logs.Files,
    name: Annotated[str, typer.Option(help="What to call the dataset.")],
    preset: Annotated[str | None, typer.Option(help=_PRESETS)] = None,
    catalog: logs.Catalog = None,
    as_json: Json = False,
    **options: Any,
) -> None:
    """Import a click log into the workspace."""
    from sessrec.workspace import importing

    dataset = importing.import_log(files, name=name, catalog=catalog, preset=preset, **options)
    _report_import(name, dataset.summary(), as_json)


def download(
    dataset: Annotated[str, typer.Argument(help="wikispeedia: people's clicks through Wikipedia.")],
    name: Annotated[str | None, typer.Option(help="What to call it, if not that.")] = None,
    url: Annotated[str | None, typer.Option(help="A mirror of the publisher's archive.")] = None,
    as_json: Json = False,
) -> None:
    """Fetch a public dataset from its publisher, and import it."""
    from sessrec.workspace import downloading

    with progress_bars() as progress:
        summary = downloading.download(dataset, name=name, url=url, progress=progress).summary()
    typer.echo(downloading.CREDIT, err=True)
    _report_import(name or dataset, summary, as_json)


def _report_import(name: str, summary: dict[str, Any], as_json: bool) -> None:
    if as_json:
        print_json({"name": name, **summary})
    else:
        print(f"Imported {name}: {summary['clicks']:,} clicks on {summary['items']:,} items.")
        _print_account(summary)
        print(f"Next: sessrec train {name} --name {name}-run")


@logs.reads_logs
def extend(
    run: RunName,
    files: logs.Files,
    name: Annotated[str, typer.Option(help="What to call the new run.")],
    catalog: logs.Catalog = None,
    as_json: Json = False,
    **reading: Any,
) -> None:
    """Add new sessions to a run's index, without training. The result is a new run."""
    from sessrec import api

    before = api.load(run, "cpu")
    after = api.extend(before, files, name=name, catalog=catalog, **reading)
    added = {
        "sessions": len(after.dataset.train) - len(before.dataset.train),
        "items": after.dataset.items.known - before.dataset.items.known,
    }
    if as_json:
        return print_json({"run": name, "extends": run, "added": added, **after.dataset.summary()})
    sessions, items = (
        counted(added["sessions"], "more session"),
        counted(added["items"], "more item"),
    )
    print(f"{name} is {run} with {sessions} and {items} in its index.")
    return _print_account(after.dataset.summary())


def _print_account(summary: dict[str, Any]) -> None:
    from sessrec.data.account import describe

    for line in describe(summary):
        print(f"  {line}")
    for notice in summary["notices"]:
        print(f"  Note: {notice}")


def list_workspace(as_json: Json = False) -> None:
    """List the workspace's datasets and runs."""
    from sessrec.cli.output import print_table, records
    from sessrec.workspace import unfinished
    from sessrec.workspace.folders import home
    from sessrec.workspace.listing import contents

    found = contents()
    if as_json:
        tables = {"datasets": records(found.datasets), "runs": records(found.runs)}
        return print_json({"workspace": str(home()), **tables, "problems": found.problems})
    print_table(f"Datasets in {home()}", found.datasets)
    print_table("Runs", found.runs, decimals=0)
    for problem in found.problems:
        print(problem)
    if count := unfinished.count():
        print(
            f"Unfinished trainings: {count}. Start a stopped one again to go on, "
            f"or delete {unfinished.root()} to free their space."
        )
    return None
