"""A run's test metrics over one setting: rescored with each value, or retrained with it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from sessrec import api
from sessrec.errors import SessrecError
from sessrec.experiments.cells import Cell, complete_cells
from sessrec.progress import Progress, prefixed, silent
from sessrec.workspace.evaluations import evaluate_and_store, has_stored_evaluation
from sessrec.workspace.folders import DATASETS
from sessrec.workspace.plans import Plan, finished_runs
from sessrec.workspace.run_info import Changes, RunInfo, read_run_info

VALUES: dict[str, tuple[Any, ...]] = {
    "k": (0, 3, 10, 30, 100, 200),
    "intent_items": (0, 10, 50, 200),
    "memory": (1000, 10_000, 100_000, "all"),
    "time_encoding": (False, True),
}


class CurvePoint(NamedTuple):
    """One value of the setting, with the run and the changes that stand for it."""

    value: Any
    run: str | None  # None until it has been trained.
    changes: Changes
    is_evaluated: bool


def methods(info: RunInfo, setting: str) -> list[str]:
    """How the run of this `info` can be varied in the `setting`: "rescored" or "retrained"."""
    config = info.config
    # `VALUES` are for models with neighbors. Another model's `k` may mean anything.
    if not config.neighbor_count or setting not in type(config).model_fields:
        return []
    found = ["rescored"] if setting in config.SCORING else []
    if not info.extends:  # Its data is no stored dataset.
        found.append("retrained")
    return found


def _values(info: RunInfo, setting: str) -> list[Any]:
    def is_allowed(value: Any) -> bool:
        try:
            Plan.from_run(info, {setting: value}).config()
        except SessrecError:
            return False
        return True

    values = {*filter(is_allowed, VALUES[setting]), getattr(info.config, setting)}
    return sorted(values, key=value_order)


def value_order(value: Any) -> tuple[int, str]:
    """A key for sorting that puts a `value` that is a number, in text too, before words.

    >>> sorted(["all", "100+", 20], key=value_order)
    [20, '100+', 'all']
    """
    digits = str(value).removesuffix("+")
    return (int(digits), "") if digits.isdigit() else (2**63, str(value))


def points(name: str, setting: str, method: str) -> list[CurvePoint]:
    """The curve of the run of this `name` over the `setting`, by one `method` of `methods`."""
    info = read_run_info(name)
    found = []
    if method == "rescored":
        for value in _values(info, setting):
            changes = {setting: value}
            found.append(CurvePoint(value, name, changes, has_stored_evaluation(info, changes)))
        return found
    finished = finished_runs()
    for value in _values(info, setting):
        run = finished.get(Plan.from_run(info, {setting: value}).identity(info.data_hash))
        # A run that other code trained is no point on the curve of this code's trainings.
        if value == getattr(info.config, setting) and info.is_current:
            run = name
        is_evaluated = run is not None and has_stored_evaluation(read_run_info(run), {})
        found.append(CurvePoint(value, run, {}, is_evaluated))
    return found


def complete_curves(
    runs: Sequence[str],
    setting: str,
    method: str,
    device: str = "auto",
    progress: Progress = silent,
) -> None:
    """Train and evaluate the points that the runs' curves lack.

    Args:
        runs: Their names.
        setting: What the curves vary: a key of `VALUES`.
        method: "rescored" or "retrained".
        device: `cpu`, `cuda`, or `auto` for a GPU if PyTorch can use one.
        progress: Called with the name of each step, the work done in it, and its total.
    """
    for name in runs:
        info = read_run_info(name)
        missing = [point for point in points(name, setting, method) if not point.is_evaluated]
        for run in dict.fromkeys(point.run for point in missing if point.run):
            changes = [point.changes for point in missing if point.run == run]
            evaluate_and_store(api.load(run, device), changes, prefixed(progress, f"{run}: "))
        cells = [
            Cell(Plan.from_run(info, {setting: point.value})) for point in missing if not point.run
        ]
        if cells and DATASETS.manifest(info.dataset)["hash"] != info.data_hash:
            raise SessrecError(
                f"Dataset {info.dataset!r} is no longer what {name!r} was trained on. "
                "Train a new run on it, and vary that."
            )
        complete_cells(cells, device, progress=progress)
        if errors := [cell.error for cell in cells if cell.error]:
            raise SessrecError(errors[0])
