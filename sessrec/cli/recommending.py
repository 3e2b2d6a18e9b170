"""`sessrec recommend`, for one session or for a file of them."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from sessrec.cli import logs
from sessrec.cli.options import Assignments, Device, DeviceName, Json, RunName, parse_settings
from sessrec.cli.output import print_json, print_table, progress_bars, records, result_header
from sessrec.errors import SessrecError
from sessrec.plurals import counted

if TYPE_CHECKING:
    import pandas as pd

    from sessrec.inference.answers import Answer

_ROWS_SHOWN = 10


@logs.reads_logs
def recommend(
    name: RunName,
    items: Annotated[
        list[str] | None, typer.Argument(help="The session's item ids, oldest first.")
    ] = None,
    top: Annotated[int, typer.Option(help="How many items to recommend.")] = 20,
    at: Annotated[
        str | None, typer.Option(help="The session's time; by default just after the log's end.")
    ] = None,
    explain: Annotated[
        bool, typer.Option("--explain", help="Show the intent, neighbors and score parts.")
    ] = False,
    exclude: Annotated[
        Path | None, typer.Option(help="A file of items never to recommend.")
    ] = None,
    allow: Annotated[
        Path | None, typer.Option(help="A file of the only items to recommend.")
    ] = None,
    exclude_seen: Annotated[
        bool, typer.Option("--exclude-seen", help="Leave out the session's own items.")
    ] = False,
    sessions: Annotated[
        list[Path] | None,
        typer.Option(help="A click log, for each of whose sessions to recommend."),
    ] = None,
    out: Annotated[Path | None, typer.Option(help="A new .csv or .parquet file for those.")] = None,
    assignments: Assignments = None,
    device: Device = DeviceName.auto,
    as_json: Json = False,
    **reading: Any,
) -> None:
    """Recommend the next items for a session, or for a file of sessions."""
    from sessrec import api

    reading = {key: value for key, value in reading.items() if value is not None}
    for_items = items and not (sessions or out or reading)
    for_file = sessions and not (items or explain)
    if not (for_items or for_file):
        raise SessrecError(
            "Give either a session's items, with or without --explain, "
            "or a file with --sessions and any of --out and the options for reading it."
        )
    _check_vacant(out)
    run, changes = api.load(name, device), parse_settings(assignments)
    options: dict[str, Any] = {
        "top": top,
        "at": at,
        "settings": changes,
        "exclude": exclude,
        "allow": allow,
        "exclude_seen": exclude_seen,
    }
    about = result_header(name, run.info, changes)
    if sessions:
        with progress_bars() as progress:
            table = api.recommend_all(run, sessions, progress=progress, **options, **reading)
        return _deliver(table, out, about if as_json else None)
    answer = api.explain(run, items or [], **options)
    if answer.notice:
        print(answer.notice, file=sys.stderr)
    if as_json:
        return print_json({**about, **_as_document(answer, explain)})
    print_table(run.describe(changes), answer.recommendations)
    return _print_explanation(answer) if explain and len(answer.recommendations) else None


def _check_vacant(out: Path | None) -> None:
    if out and (out.exists() or out.suffix not in (".csv", ".parquet") or not out.parent.is_dir()):
        raise SessrecError(
            f"--out is {out}. Name a new .csv or .parquet file, in a folder that exists."
        )


def _deliver(table: "pd.DataFrame", out: Path | None, about: dict[str, Any] | None) -> None:
    from sessrec.evaluation.exporting import export, save_table

    counts = {"sessions": table["session_id"].nunique(), "rows": len(table)}
    if out:
        _check_vacant(out)
        save_table(table, out)
    if about and out:
        print_json({**about, **counts, "out": str(out)})
    elif about:
        print_json({**about, **counts, "recommendations": records(table)})
    elif out:
        rows, sessions = (
            counted(len(table), "recommendation"),
            counted(counts["sessions"], "session"),
        )
        print(f"Wrote {rows} for {sessions} to {out}.")
    else:
        print(export(table, "csv"), end="")


def _as_document(answer: "Answer", explain: bool) -> dict[str, Any]:
    best = records(answer.recommendations)
    document = {
        "recommendations": best,
        "unknown_items": answer.unknown_items,
        "fallback": "popular items" if answer.is_fallback else None,
    }
    if not explain:
        return document
    parts = answer.parts([row["item"] for row in best])
    for row in best:
        row["parts"] = records(parts.loc[parts["item"] == row["item"], ["label", "value"]])
    return {**document, "intent": records(answer.intent), "neighbors": records(answer.neighbors)}


def _print_explanation(answer: "Answer") -> None:
    from sessrec.data.times import format_age
    from sessrec.inference.answers import largest_parts

    if len(answer.intent):
        title = f"Intent: the first of {len(answer.intent)} items"
        print_table(title, answer.intent.head(_ROWS_SHOWN))
    if len(answer.neighbors):
        heaviest = answer.neighbors.nlargest(_ROWS_SHOWN, "weight").dropna(axis="columns")
        heaviest["items"] = heaviest["items"].str.join(", ")
        if "age_seconds" in heaviest:
            heaviest["age_seconds"] = heaviest["age_seconds"].map(format_age)
        title = f"Neighbors: the heaviest of {len(answer.neighbors)}"
        print_table(title, heaviest.rename(columns={"age_seconds": "age"}))
    first = answer.recommendations.iloc[0]
    parts = largest_parts(answer.parts([first["item"]]), _ROWS_SHOWN)
    title = f"Parts of the score {first['score']:.3f} of {first['name']}"
    print_table(title, parts[["label", "value"]])
