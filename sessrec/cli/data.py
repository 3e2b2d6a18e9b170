"""`sessrec import` and `sessrec list`."""

from pathlib import Path
from typing import Annotated

import typer

from sessrec.cli.options import Json
from sessrec.cli.output import print_json


def _column(role: str, standard: str) -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = typer.Option(
        metavar="COL", help=f"The column of {role}, if not '{standard}'."
    )
    return option


def import_log(
    files: Annotated[list[Path], typer.Argument(help="CSV, TSV or Parquet, one row a click.")],
    name: Annotated[str, typer.Option(help="What to call the dataset.")],
    catalog: Annotated[
        Path | None, typer.Option(help="A table of item_id with name, category or both.")
    ] = None,
    session: Annotated[str | None, _column("session ids", "session_id")] = None,
    item: Annotated[str | None, _column("item ids", "item_id")] = None,
    time: Annotated[str | None, _column("times", "time")] = None,
    order: Annotated[str | None, _column("each click's place in its session", "position")] = None,
    split: Annotated[str | None, _column("'train' or 'test'", "split")] = None,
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
    for part in ("train", "test"):
        counts = "{sessions:,} sessions, {examples:,} examples".format(**summary[part])
        period = summary["period"].get(part)
        print(f"  {part}: {counts}" + (", {} to {}".format(*period) if period else ""))
    for reason, rows in summary["dropped"].items():
        print(f"  dropped: {rows:,} rows ({reason})")
    for notice in summary["notices"]:
        print(f"  {notice}")
    print(f"Next: sessrec train {name} --model icm-sr --name {name}-icm-sr")
    return None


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
