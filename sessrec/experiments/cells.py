"""Train and evaluate many runs. What is finished is skipped, and a failure stops nothing else."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache, partial
from typing import Any

import torch

from sessrec.data.dataset import Dataset
from sessrec.errors import SessrecError
from sessrec.evaluation.results import Evaluation
from sessrec.experiments.workers import Failure, Loader, Task, TaskRunner, task_runner
from sessrec.models.discovery import VARIABLE
from sessrec.models.registry import find_model, plugin_problems
from sessrec.progress import Progress, silent
from sessrec.workspace import unfinished
from sessrec.workspace.datasets import load_dataset
from sessrec.workspace.evaluations import store_evaluation, stored_evaluation
from sessrec.workspace.folders import RUNS, locked
from sessrec.workspace.model_code import source_digest
from sessrec.workspace.plans import Plan, finished_runs
from sessrec.workspace.run_info import Changes, RunInfo, read_run_info
from sessrec.workspace.runs import Run, read_weights, write_run


@dataclass
class Cell:
    """One result: the run of a `plan`, evaluated with the changes `rescored`.

    `complete_cells` sets the other fields.
    """

    plan: Plan
    rescored: Changes = field(default_factory=dict)
    run: str | None = None
    info: RunInfo | None = None
    evaluation: Evaluation | None = None
    error: str | None = None
    is_reused: bool = False


def complete_cells(
    cells: Sequence[Cell],
    device: str = "auto",
    scheduler: str | None = None,
    progress: Progress = silent,
) -> None:
    """Give each cell its evaluation or its error. Every result is stored as soon as it comes.

    Args:
        cells: Those with equal plans share one training.
        device: `cpu`, `cuda`, or `auto` for a GPU if PyTorch can use one.
        scheduler: The address of a Dask scheduler. Without one, the work is done here.
        progress: Called with the name of each step, the work done in it, and its total.
    """
    by_identity: dict[str, list[Cell]] = {}
    for cell in cells:
        try:
            cell.plan.config().for_scoring(cell.rescored)
            by_identity.setdefault(cell.plan.identity(), []).append(cell)
        except SessrecError as error:
            cell.error = str(error)
    load = lru_cache(1)(load_dataset)
    with task_runner(scheduler, device, load, progress) as run_tasks:
        _train(by_identity, run_tasks, load, progress, is_local=scheduler is None)
        _evaluate(cells, run_tasks, progress)


def _train(
    by_identity: dict[str, list[Cell]],
    run_tasks: TaskRunner,
    load: Loader,
    progress: Progress,
    is_local: bool,
) -> None:
    finished = finished_runs()
    missing: dict[str, list[Cell]] = {}
    for identity, cells in by_identity.items():
        if identity in finished:
            _assign(cells, finished[identity])
        else:
            missing[cells[0].plan.free_name(missing)] = cells
    tasks = [
        _task(name, cells[0].plan, partial(_train_task, cells[0].plan, is_local))
        for name, cells in missing.items()
    ]
    for done, (name, result) in enumerate(run_tasks(tasks), 1):
        if isinstance(result, Failure):
            _fail(missing[name], result)
        else:
            _store(missing[name], load, *result)
        progress("Runs trained", done, len(tasks))


def _store(cells: list[Cell], load: Loader, info: RunInfo, weights: bytes) -> None:
    """Another sweep may have made the run, or taken its name, in the meantime."""
    plan = cells[0].plan
    try:
        with locked(RUNS.kind):
            if name := finished_runs().get(info.identity):
                unfinished.discard(info.identity)
            else:
                name = plan.free_name()
                write_run(name, info, weights, load(plan.dataset))
        _assign(cells, name)
    except SessrecError as error:
        _fail(cells, Failure(str(error)))


def _evaluate(cells: Sequence[Cell], run_tasks: TaskRunner, progress: Progress) -> None:
    missing: dict[str, list[Cell]] = {}
    for cell in cells:
        if cell.info:
            cell.evaluation = stored_evaluation(cell.info, cell.rescored)
            cell.is_reused = cell.evaluation is not None
            if not cell.is_reused:
                missing.setdefault(str(cell.run), []).append(cell)

    def tasks() -> Iterator[Task]:  # One at a time, since each holds a run's weights.
        for name, run_cells in missing.items():
            changes = [cell.rescored for cell in run_cells]
            try:
                # As plain values: a worker can unpack a plug-in's config only once it has its file.
                info = read_run_info(name).model_dump()
                work = partial(_evaluate_task, name, info, read_weights(name), changes)
            except SessrecError as error:
                _fail(run_cells, Failure(str(error)))
            else:
                yield _task(name, run_cells[0].plan, work)

    for done, (name, result) in enumerate(run_tasks(tasks()), 1):
        if isinstance(result, Failure):
            _fail(missing[name], result)
        else:
            for cell, evaluation in zip(missing[name], result, strict=True):
                assert cell.info
                store_evaluation(cell.info, cell.rescored, evaluation)
                cell.evaluation = evaluation
        progress("Scorings", done, len(missing))


def _assign(cells: list[Cell], run: str) -> None:
    info = read_run_info(run)
    for cell in cells:
        cell.run, cell.info = run, info


def _fail(cells: list[Cell], failure: Failure) -> None:
    for cell in cells:
        cell.error = failure.message


def _task(name: str, plan: Plan, work: Callable[..., Any]) -> Task:
    checked = partial(_with_same_code, plan.model, source_digest(plan.model), work)
    return Task(name, plan.dataset, checked)


def _with_same_code(model: str, digest: str, work: Callable[..., Any], *arguments: Any) -> Any:
    """A worker's result is stored as that of the code here."""
    if not find_model(model):
        raise SessrecError(
            f"A worker lacks the model {model!r}. List its file in ${VARIABLE} here and install "
            "what it imports on every worker, or install its package on every worker. "
            f"{' '.join(plugin_problems())}".strip()
        )
    if source_digest(model) != digest:
        raise SessrecError(
            f"A worker's code for {model} is not the same as this machine's. "
            "Install the same sessrec and plug-ins everywhere, and start the workers again."
        )
    return work(*arguments)


def _train_task(
    plan: Plan, resumable: bool, data: Dataset, device: torch.device, progress: Progress
) -> tuple[RunInfo, bytes]:
    run = plan.train("", data, device, progress, [], resumable)
    return run.info, run.weights()


def _evaluate_task(
    name: str,
    info: dict[str, Any],
    weights: bytes,
    changes: list[Changes],
    data: Dataset,
    device: torch.device,
    progress: Progress,
) -> list[Evaluation]:
    run = Run.restored(name, RunInfo(**info), data, weights, device)
    return run.evaluate(changes, progress)
