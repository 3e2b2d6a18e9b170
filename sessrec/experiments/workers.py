"""Where tasks run: here, one after another, or on a Dask cluster."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import urlsplit

import torch

from sessrec.data.dataset import Dataset
from sessrec.errors import SessrecError, describe_error
from sessrec.modeling.devices import choose_device
from sessrec.models import discovery
from sessrec.progress import Progress, prefixed, silent

if TYPE_CHECKING:
    from distributed import Client

_PATIENCE = 30  # Seconds to wait for a scheduler, and for its first worker.


class Task(NamedTuple):
    """A training or an evaluation, with the name of the dataset that its `work` is given."""

    title: str
    dataset: str
    work: Callable[[Dataset, torch.device, Progress], Any]  # A cluster has no workspace.


class Failure(NamedTuple):
    """What a task gives in place of its result if it raises."""

    message: str


Loader = Callable[[str], Dataset]
TaskRunner = Callable[[Iterable[Task]], Iterator[tuple[str, Any]]]
"""Yields each task's title with its result or its `Failure`, as they finish."""


@contextmanager
def task_runner(
    scheduler: str | None, device: str, load: Loader, progress: Progress
) -> Iterator[TaskRunner]:
    """Yield a function that runs tasks.

    Args:
        scheduler: The address of a Dask scheduler. Without one, they run here.
        device: Its name, which each worker resolves for itself.
        load: Opens a dataset by its name, in this process.
        progress: Hears of each task's steps, or on a cluster only that it was sent.
    """
    if scheduler is None:
        torch_device = choose_device(device)

        def here(task: Task) -> Any:
            return task.work(
                load(task.dataset), torch_device, prefixed(progress, f"{task.title}: ")
            )

        yield lambda tasks: ((task.title, _attempt(here, task)) for task in tasks)
    else:
        with _connect(scheduler) as client:
            yield lambda tasks: _on_cluster(client, tasks, device, load, progress)


def _attempt(work: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return work(*arguments)
    except Exception as error:
        return Failure(describe_error(error))


@contextmanager
def _connect(scheduler: str) -> Iterator["Client"]:
    try:
        from distributed import Client
    except ImportError:
        raise SessrecError(
            "--scheduler needs Dask. Install sessrec with its extra [dask]."
        ) from None
    try:
        client = Client(scheduler, timeout=_PATIENCE, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise SessrecError(
            f"Cannot reach a Dask scheduler at {scheduler} ({error}). "
            "Start one with `dask scheduler`, and give the address that it prints."
        ) from error
    with client:
        try:
            client.wait_for_workers(1, _PATIENCE)
        except TimeoutError:
            raise SessrecError(
                f"The scheduler has no workers. Start some with `dask worker {scheduler}`."
            ) from None
        try:
            yield client
        except OSError as error:
            raise SessrecError(
                f"Lost the scheduler at {scheduler} ({error}). "
                "What is finished is stored: run the command again to go on."
            ) from error


def _on_cluster(
    client: "Client", tasks: Iterable[Task], device: str, load: Loader, progress: Progress
) -> Iterator[tuple[str, Any]]:
    """One task for each worker at a time. Dask runs a lost worker's task again on another."""
    from distributed import as_completed

    running, datasets = as_completed(loop=client.loop), {}
    given: dict[Any, tuple[str, str | None]] = {}  # Each task's title and worker.

    def collect() -> tuple[str, Any]:
        future = next(running)
        return given.pop(future.key)[0], _attempt(future.result)

    for title, dataset, work in tasks:
        addresses = sorted(client.nthreads())
        # Left to itself, Dask would queue them all where the data is.
        idle = min(set(addresses) - {worker for _, worker in given.values()}, default=None)
        with warnings.catch_warnings():
            # Data goes by way of the scheduler: scattered, it would be lost with its worker.
            warnings.filterwarnings("ignore", "Sending large graph")
            if dataset not in datasets:
                datasets[dataset] = client.submit(_DatasetHolder(load(dataset)), pure=False)
            place = {"workers": idle, "allow_other_workers": True} if idle else {}
            future = client.submit(
                _RemoteTask(work, device, addresses), datasets[dataset], pure=False, **place
            )
        given[future.key] = title, idle
        running.add(future)
        progress(f"{title}: Sent to the cluster", 1, 1)
        while len(given) >= max(len(client.nthreads()), 1):
            yield collect()
    while given:
        yield collect()


def gpu_of(address: str, addresses: list[str], gpus: int) -> int:
    """Which of its host's `gpus` the worker at `address` takes, of all workers' `addresses`.

    >>> [gpu_of(at, ["tcp://a:1", "tcp://b:1", "tcp://b:2"], 2) for at in ("tcp://b:1", "tcp://b:2")]
    [0, 1]
    """
    host = urlsplit(address).hostname
    return sum(other < address and urlsplit(other).hostname == host for other in addresses) % gpus


# Dask looks inside arguments, and rebuilds dataclasses. It leaves a callable's fields alone.
class _DatasetHolder:
    """A task that puts a dataset on the cluster."""

    def __init__(self, dataset: Dataset) -> None:
        self._dataset = dataset

    def __call__(self) -> Dataset:
        return self._dataset


class _RemoteTask:
    """A task's work, which first loads the plug-in files and picks the worker's device."""

    def __init__(self, work: Callable[..., Any], device: str, addresses: list[str]) -> None:
        self._work, self._device, self._addresses = work, device, addresses
        self._plugins = discovery.plugin_sources()

    def __call__(self, dataset: Dataset) -> Any:
        from distributed import get_worker

        discovery.load_sources(self._plugins, Path(get_worker().local_directory, "sessrec-plugins"))
        device = choose_device(self._device)
        if device.type == "cuda":
            gpu = gpu_of(get_worker().address, self._addresses, torch.cuda.device_count())
            device = torch.device("cuda", gpu)
        with torch.cuda.device(device) if device.type == "cuda" else nullcontext():
            return _attempt(self._work, dataset, device, silent)
