"""`sessrec train`, `demo` and `recommend`."""

import sys
from typing import TYPE_CHECKING, Annotated, Any

import typer

from sessrec.cli.options import (
    Assignments,
    Device,
    DeviceName,
    Json,
    ModelName,
    Recipe,
    RecipeName,
    RunName,
    parse_settings,
)
from sessrec.cli.output import heading, print_json, print_table, progress_bars, records

if TYPE_CHECKING:
    from sessrec.evaluation.answers import Answer

_ROWS_SHOWN = 10


def train(
    dataset: Annotated[str, typer.Argument(help="An imported dataset.")],
    name: Annotated[str, typer.Option(help="What to call the run.")],
    model: ModelName = "intent-vote",
    recipe: Recipe = RecipeName.fast,
    assignments: Assignments = None,
    seed: Annotated[int, typer.Option(help="On a CPU, the same seed gives the same run.")] = 0,
    device: Device = DeviceName.auto,
    as_json: Json = False,
) -> None:
    """Train a model and store it as a run."""
    from sessrec import api

    with progress_bars() as progress:
        run = api.train(
            dataset,
            name=name,
            model=model,
            recipe=recipe.value,
            seed=seed,
            settings=parse_settings(assignments),
            device=device,
            progress=progress,
        )
    if as_json:
        print_json({**heading(name, run.info, {}), **run.info.model_dump(mode="json")})
    else:
        print(f"Trained {run.describe()} in {run.info.seconds:.0f} s on the {run.info.device}.")
        print(f"Next: sessrec evaluate {name}")


def demo(device: Device = DeviceName.auto, as_json: Json = False) -> None:
    """Build the simulated shop and its runs, as the dashboard's first launch does."""
    from sessrec.experiments.demo import DATASET, DEMO_RUNS, build_demo

    with progress_bars() as progress:
        build_demo(device, progress)
    if as_json:
        print_json({"dataset": DATASET, "runs": list(DEMO_RUNS)})
    else:
        print(f"The simulated dataset {DATASET} is ready, with the runs {', '.join(DEMO_RUNS)}.")


def recommend(
    name: RunName,
    items: Annotated[list[str], typer.Argument(help="The session's item ids, oldest first.")],
    top: Annotated[int, typer.Option(help="How many items to recommend.")] = 20,
    at: Annotated[
        str | None, typer.Option(help="The session's time; by default just after the log's end.")
    ] = None,
    explain: Annotated[
        bool, typer.Option("--explain", help="Show the intent, neighbors and score parts.")
    ] = False,
    assignments: Assignments = None,
    device: Device = DeviceName.auto,
    as_json: Json = False,
) -> None:
    """Recommend the next items for a session."""
    from sessrec import api

    run, changes = api.load(name, device), parse_settings(assignments)
    answer = api.explain(run, items, top=top, at=at, settings=changes)
    if answer.notice:
        print(answer.notice, file=sys.stderr)
    if as_json:
        print_json({**heading(name, run.info, changes), **_as_document(answer, explain)})
        return
    print_table(run.describe(changes), answer.recommendations)
    if explain:
        _print_explanation(answer)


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
    from sessrec.evaluation.answers import largest_parts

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
