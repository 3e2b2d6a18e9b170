"""`sessrec sweep` and `reproduce`."""

from pathlib import Path
from typing import Annotated

import typer

from sessrec.cli.options import (
    Assignments,
    Device,
    DeviceName,
    Format,
    FormatName,
    Json,
    Metrics,
    ModelName,
    Recipe,
    RecipeName,
    Scheduler,
    parse_settings,
)
from sessrec.cli.output import print_json, print_results, progress_bars, records
from sessrec.errors import SessrecError
from sessrec.models.default import DEFAULT_MODEL


def sweep(
    dataset: Annotated[str, typer.Argument(help="An imported dataset.")],
    model: ModelName = DEFAULT_MODEL,
    grid: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY=V1,V2...", help="A setting's values, or seed's. Repeatable."),
    ] = None,
    rescore: Annotated[
        bool,
        typer.Option(
            "--rescore/--retrain",
            help="Change k and its like on one trained model, or train for each value.",
        ),
    ] = False,
    validation: Annotated[
        bool, typer.Option("--validation", help="Score on validation sessions, to choose settings.")
    ] = False,
    recipe: Recipe = RecipeName.fast,
    assignments: Assignments = None,
    scheduler: Scheduler = None,
    metrics: Metrics = None,
    format: Format = FormatName.table,
    device: Device = DeviceName.auto,
    as_json: Json = False,
) -> None:
    """Train and score a grid of settings and seeds. Run it again to go on where it stopped."""
    from sessrec.evaluation.metrics import HEADLINE, checked_metrics
    from sessrec.experiments import sweeps

    axes, shown = parse_settings(grid, "--grid"), checked_metrics(metrics or HEADLINE)
    if not axes or len(axes) < len(grid or []):
        raise SessrecError("Give --grid once for each setting, such as --grid k=10,30,100.")
    with progress_bars(resumable=True) as progress:
        cells = sweeps.sweep(
            dataset,
            grid={
                key: [v.strip() for v in text.split(",") if v.strip()] for key, text in axes.items()
            },
            model=model,
            recipe=recipe.value,
            settings=parse_settings(assignments),
            rescore=rescore,
            validation=validation,
            scheduler=scheduler,
            device=device.value,
            progress=progress,
        )
    if as_json:
        print_json({"dataset": dataset, "model": model, "recipe": recipe, "cells": records(cells)})
    else:
        table = cells if format == FormatName.csv else cells.drop(columns=["examples", "error"])
        print_results(f"{model} on {dataset}, {recipe} recipe", table, shown, format)
    _report_failures(cells["error"].dropna().tolist())


def reproduce(
    datasets: Annotated[list[str], typer.Argument(help="Imported datasets.")],
    out: Annotated[Path, typer.Option(help="The folder for the tables, figures and data.")] = Path(
        "reproduction"
    ),
    retrain_k: Annotated[
        list[str] | None,
        typer.Option(metavar="DATASET", help="Here, also train TSCIA for each k. Repeatable."),
    ] = None,
    paper_recipe: Annotated[
        list[str] | None,
        typer.Option(metavar="DATASET", help="Here, also train ICM-SR as printed. Repeatable."),
    ] = None,
    assignments: Assignments = None,
    scheduler: Scheduler = None,
    device: Device = DeviceName.auto,
    as_json: Json = False,
) -> None:
    """Redo both papers' tables and figures. Run it again to go on where it stopped."""
    from sessrec.experiments import reproduction
    from sessrec.ui.results.paper_figures import write_figures

    with progress_bars(resumable=True) as progress:
        results = reproduction.reproduce(
            datasets,
            out=out,
            retrain_k=retrain_k or (),
            paper_recipe=paper_recipe or (),
            settings=parse_settings(assignments),
            scheduler=scheduler,
            device=device.value,
            progress=progress,
        )
    write_figures(results, out)
    files = sorted(file.name for file in out.iterdir())
    if as_json:
        print_json({"out": str(out), "files": files, "failures": results.failures})
    else:
        print(f"{out} has: {', '.join(files)}")
    _report_failures(results.failures)


def _report_failures(errors: list[str]) -> None:
    if errors:
        causes = "".join(f"\n  {error}" for error in dict.fromkeys(errors))
        raise SessrecError(f"{len(errors)} of the cells failed. The others are stored.{causes}")
