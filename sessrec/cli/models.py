"""`sessrec train` and `demo`."""

from typing import Annotated

import typer

from sessrec.cli.options import (
    Assignments,
    Device,
    DeviceName,
    Json,
    ModelName,
    Recipe,
    RecipeName,
    parse_settings,
)
from sessrec.cli.output import print_json, progress_bars, result_header
from sessrec.models.default import DEFAULT_MODEL


def train(
    dataset: Annotated[str, typer.Argument(help="An imported dataset.")],
    name: Annotated[str, typer.Option(help="What to call the run.")],
    model: ModelName = DEFAULT_MODEL,
    recipe: Recipe = RecipeName.fast,
    assignments: Assignments = None,
    seed: Annotated[int, typer.Option(help="On a CPU, the same seed gives the same run.")] = 0,
    device: Device = DeviceName.auto,
    as_json: Json = False,
) -> None:
    """Train a model and store it as a run. Run it again to go on where it stopped."""
    from sessrec import api

    with progress_bars(resumable=True) as progress:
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
        print_json({**result_header(name, run.info, {}), **run.info.model_dump(mode="json")})
    else:
        print(f"Trained {run.describe()} in {run.info.seconds:.0f} s on the {run.info.device}.")
        print(f"Next: sessrec evaluate {name}")


def demo(device: Device = DeviceName.auto, as_json: Json = False) -> None:
    """Build the simulated shop and its runs, as the dashboard's first launch does."""
    from sessrec.experiments.demo import DATASET, DEMO_RUNS, build_demo

    with progress_bars(resumable=True) as progress:
        build_demo(device, progress)
    if as_json:
        print_json({"dataset": DATASET, "runs": list(DEMO_RUNS)})
    else:
        print(f"The simulated dataset {DATASET} is ready, with the runs {', '.join(DEMO_RUNS)}.")
