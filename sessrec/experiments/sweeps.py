"""A grid over settings and seeds."""

import itertools
import math
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from sessrec.errors import SessrecError
from sessrec.evaluation.metrics import METRICS
from sessrec.evaluation.results import COVERAGE
from sessrec.experiments.cells import Cell, complete_cells
from sessrec.ingest.preparing import validation_split
from sessrec.models.default import DEFAULT_MODEL
from sessrec.models.registry import model_class
from sessrec.progress import Progress, silent
from sessrec.workspace.datasets import load_dataset, save_dataset
from sessrec.workspace.folders import DATASETS, locked, shortened
from sessrec.workspace.plans import Plan

_MOST_CELLS = 10_000
_RESULTS = [metric + suffix for suffix in ("", "_low", "_high") for metric in METRICS]
_OUTCOMES = ["status", "run", "seconds", "examples", *_RESULTS, COVERAGE, "error"]


def sweep(
    dataset: str,
    *,
    grid: Mapping[str, Sequence[Any]],
    model: str = DEFAULT_MODEL,
    seeds: Sequence[int] = (0,),
    recipe: str = "fast",
    settings: Mapping[str, Any] | None = None,
    rescore: bool = False,
    validation: bool = False,
    scheduler: str | None = None,
    device: str = "auto",
    progress: Progress = silent,
) -> pd.DataFrame:
    """Train and evaluate a run for each seed and each combination of the grid's values.

    What is stored is reused, so the same call resumes. A cell that fails stops no other.

    Args:
        dataset: The name of an imported dataset.
        grid: The values of each setting to vary, such as `{"k": [10, 100]}`, or of `seed`.
        model: The name of a built-in model, or of a plug-in's.
        seeds: Used unless the grid has `seed`.
        recipe: `fast` or `paper`, as for `train`.
        settings: Changes to the defaults that all cells share.
        rescore: Whether to train only once for settings that a trained model can change.
        validation: Whether the latest tenth of the training sessions stands in for the test set.
        scheduler: The address of a Dask scheduler. Without one, the work is done here.
        device: `cpu`, `cuda`, or `auto` for a GPU if PyTorch can use one.
        progress: Called with the name of each step, the work done in it, and its total.

    Returns:
        A row for each cell: its values, `status` and `run`, and its metrics or its `error`.
    """
    grid, settings = dict(grid), dict(settings or {})
    seeds = _whole_numbers(grid.pop("seed", seeds))
    config = model_class(model).CONFIG
    config.check_names([*grid, *settings])
    _check_grid({**grid, "seed": seeds}, settings)
    rescored = [key for key in grid if rescore and key in config.SCORING]
    if rescore and not rescored:
        raise SessrecError(
            "--rescore needs a setting in the grid that a trained model can change. "
            f"For {model}, those are: {', '.join(config.SCORING) or 'none'}."
        )
    DATASETS.existing(dataset)
    dataset = _for_validation(dataset) if validation else dataset
    cells = []
    for values in itertools.product(*grid.values()):
        trained = dict(zip(grid, values, strict=True))
        changes = {key: trained.pop(key) for key in rescored}
        cells += [
            Cell(Plan(dataset, model, recipe, settings | trained, seed), changes) for seed in seeds
        ]
    complete_cells(cells, device, scheduler, progress)
    method = f"rescored {', '.join(rescored)}" if rescored else "retrained"
    about = {"method": method, "scored_on": "validation" if validation else "test"}
    if "index" not in grid:
        about["index"] = "train"
    rows = [{**_values(cell, list(grid)), **about, **_outcome(cell)} for cell in cells]
    columns = [*grid, "seed", *about, *_OUTCOMES]
    return pd.DataFrame(rows, columns=columns).astype({"examples": "Int64"})


def _whole_numbers(seeds: Sequence[Any]) -> list[int]:
    try:
        return [int(str(seed)) for seed in seeds]
    except ValueError:
        raise SessrecError(f"The seeds are {list(seeds)}. Use whole numbers.") from None


def _check_grid(grid: Mapping[str, Sequence[Any]], settings: Mapping[str, Any]) -> None:
    for key, values in grid.items():
        if isinstance(values, str) or not hasattr(values, "__len__") or not len(values):
            raise SessrecError(f"The grid has no list of values for {key}. Give one or more.")
        if key in ("method", "scored_on", *_OUTCOMES):
            raise SessrecError(
                f"A sweep's results have a column {key!r} of their own. "
                "Give the model's setting another name to vary it."
            )
        if key in settings:
            raise SessrecError(f"{key} is both in the grid and set to one value. Keep one of them.")
    if (count := math.prod(map(len, grid.values()))) > _MOST_CELLS:
        raise SessrecError(f"The grid has {count:,} cells. Keep it to {_MOST_CELLS:,}.")


def _for_validation(dataset: str) -> str:
    split = validation_split(load_dataset(dataset))
    name = f"{shortened(dataset, 20)}@validation-{split.fingerprint[:6]}"
    with locked(DATASETS.kind):
        if name not in DATASETS.names():
            save_dataset(split, name)
    return name


def _values(cell: Cell, keys: list[str]) -> dict[str, Any]:
    """As the model read them, so that a number typed in a shell is a number."""
    values = {**cell.plan.settings, **cell.rescored}
    if cell.info:
        values = cell.info.config.for_scoring(cell.rescored).model_dump()
    return {**{key: values[key] for key in keys}, "seed": cell.plan.seed}


def _outcome(cell: Cell) -> dict[str, Any]:
    if not (cell.evaluation and cell.info):
        return {"status": "failed", "run": cell.run, "error": cell.error}
    status = "reused" if cell.is_reused else "done"
    summary = {str(key): column[0] for key, column in cell.evaluation.summary().items()}
    if cell.info.config.for_scoring(cell.rescored).rolling:
        summary["index"] = "rolling"
    return {"status": status, "run": cell.run, "seconds": cell.info.seconds, **summary}
