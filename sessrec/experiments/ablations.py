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
    value: Any
    run: str | None  # None until it has been trained.
    changes: Changes
    is_evaluated: bool


def methods(info: RunInfo, setting: str) -> list[str]:
    """How this run can be varied in the setting."""
    if setting not in type(info.config).model_fields or not info.config.neighbor_count:
        return []
    return ["rescored"] * (setting in info.config.SCORING) + ["retrained"] * (not info.extends)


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
    """Sorts numbers, in text too, before words.

    >>> sorted(["all", "100+", 20], key=value_order)
    [20, '100+', 'all']
    """
    digits = str(value).removesuffix("+")
    return (int(digits), "") if digits.isdigit() else (2**63, str(value))


def points(name: str, setting: str, method: str) -> list[CurvePoint]:
    info = read_run_info(name)
    if method == "rescored":
        changes = [{setting: value} for value in _values(info, setting)]
        return [
            CurvePoint(change[setting], name, change, has_stored_evaluation(info, change))
            for change in changes
        ]
    finished, found = finished_runs(), []
    for value in _values(info, setting):
        # A run that other code trained is no point on the curve of this code's trainings.
        is_own = value == getattr(info.config, setting) and info.is_current
        run = (
            name
            if is_own
            else finished.get(Plan.from_run(info, {setting: value}).identity(info.data_hash))
        )
        found.append(
            CurvePoint(value, run, {}, bool(run and has_stored_evaluation(read_run_info(run), {})))
        )
    return found


def complete_curves(
    runs: Sequence[str],
    setting: str,
    method: str,
    device: str = "auto",
    progress: Progress = silent,
) -> None:
    """Compute the points that are missing."""
    for name in runs:
        info, missing = (
            read_run_info(name),
            [p for p in points(name, setting, method) if not p.is_evaluated],
        )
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
