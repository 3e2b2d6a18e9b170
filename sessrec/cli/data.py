"""`sessrec import`, `extend` and `list`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from sessrec.cli.options import Json, RunName
from sessrec.cli.output import print_json


def _column(role: str, standard: str) -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = typer.Option(
        metavar="COL", help=f"The column of {role}, if not '{standard}'."
    )
    return option


Files = Annotated[list[Path], typer.Argument(help="CSV, TSV or Parquet, one row a click.")]
Catalog = Annotated[
    Path | None, typer.Option(help="A table of item_id with name, category or both.")
]
SessionColumn = Annotated[str | None, _column("session ids", "session_id")]
ItemColumn = Annotated[str | None, _column("item ids", "item_id")]
TimeColumn = Annotated[str | None, _column("times", "time")]
OrderColumn = Annotated[str | None, _column("each click's place in its session", "position")]
SplitColumn = Annotated[str | None, _column("'train' or 'test'", "split")]


def import_log(
    files: Files,
    name: Annotated[str, typer.Option(help="What to call the dataset.")],
    catalog: Catalog = None,
    session: SessionColumn = None,
    item: ItemColumn = None,
    time: TimeColumn = None,
    order: OrderColumn = None,
    split: SplitColumn = None,
    test_days: Annotated[
        float | None,
        typer.Option(help="Test on the last N days; default: the latest tenth, to about a week."),
    ] = None,
    min_item_count: Annotated[
        int, typer.Option(min=1, help="Drop items with fewer clicks than this in training.")
    ] = 1,
    as_json: Json = False,
) -> None:
    """Import a click log into the workspace."""
    from sessrec.workspace import importing

    summary = importing.import_log(
        files,
        name=name,
        catalog=catalog,
        session=session,
        item=item,
        time=time,
        order=order,
        split=split,
        test_days=test_days,
        min_item_count=min_item_count,
    ).summary()
    if as_json:
        return print_json({"name": name, **summary})
    print(f"Imported {name}: {summary['clicks']:,} clicks on {summary['items']:,} items.")
    _print_account(summary)
    print(f"Next: sessrec train {name} --name {name}-run")
    return None


def extend(
    run: RunName,
    files: Files,
    name: Annotated[str, typer.Option(help="What to call the new run.")],
    catalog: Catalog = None,
    session: SessionColumn = None,
    item: ItemColumn = None,
    time: TimeColumn = None,
    order: OrderColumn = None,
    split: SplitColumn = None,
    as_json: Json = False,
) -> None:
    """Add new sessions to a run's index, without training. The result is a new run."""
    from sessrec import api

    before = api.load(run, "cpu")
    after = api.extend(
        before,
        files,
        name=name,
        catalog=catalog,
        session=session,
        item=item,
        time=time,
        order=order,
        split=split,
    )
    added = {
        "sessions": len(after.dataset.train) - len(before.dataset.train),
        "items": after.dataset.items.known - before.dataset.items.known,
    }
    if as_json:
        return print_json({"run": name, "extends": run, "added": added, **after.dataset.summary()})
    print(
        "{} is {} with {sessions:,} more sessions and {items:,} more items in its index.".format(
            name, run, **added
        )
    )
    return _print_account(after.dataset.summary())


def _print_account(summary: dict[str, Any]) -> None:
    for part in ("train", "test"):
        counts = "{sessions:,} sessions, {examples:,} examples".format(**summary[part])
        period = summary["period"].get(part)
        print(f"  {part}: {counts}" + (", {} to {}".format(*period) if period else ""))
    for reason, rows in summary["dropped"].items():
        print(f"  dropped: {rows:,} rows ({reason})")
    for notice in summary["notices"]:
        print(f"  {notice}")


def list_workspace(as_json: Json = False) -> None:
    """List the workspace's datasets and runs."""
    from sessrec.cli.output import print_table, records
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
    return None
