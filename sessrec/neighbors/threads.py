"""Spread slices of rows over the cores that PyTorch may use."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import torch

from sessrec.data.arrays import slices
from sessrec.neighbors.interrupts import deferred_interrupts


def parallel_for(
    work: Callable[[slice], None],
    rows: int,
    rows_per_task: int,
    report: Callable[[int], None] | None = None,
) -> None:
    """Call `work` on slices of so many `rows`, `rows_per_task` at a time, without gradients.

    `report` hears how many are done.

    A core for each slice beats all cores for each operation: small operations do not spread,
    and compiled loops would leave the other cores idle.
    """
    tasks, cores = list(slices(rows, rows_per_task)), torch.get_num_threads()
    in_inference = torch.is_inference_mode_enabled()  # Each thread has its own modes.

    def run(task: slice) -> int:
        with torch.inference_mode(in_inference), torch.no_grad():
            work(task)
        return int(task.stop)

    with deferred_interrupts() as deliver_interrupt:
        pool = _single_core_workers(cores) if min(cores, len(tasks)) > 1 else None
        try:
            for done in pool.map(run, tasks) if pool else map(run, tasks):
                deliver_interrupt()
                if report:
                    report(done)
        finally:
            if pool:
                pool.shutdown(cancel_futures=True)


def _single_core_workers(count: int) -> ThreadPoolExecutor:
    pool, all_set = ThreadPoolExecutor(count), Barrier(count)

    def settle(_: int) -> None:
        torch.get_num_threads()  # A thread's first call would undo the next line.
        torch.set_num_threads(1)
        all_set.wait()

    list(pool.map(settle, range(count)))
    torch.set_num_threads(count)  # Each call also sets what new threads start with.
    return pool
