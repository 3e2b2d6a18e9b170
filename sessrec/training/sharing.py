"""Keep PyTorch's threads from spinning while other processes need the cores.

Between two operations, GNU OpenMP's threads spin for milliseconds. Alone, that is the quickest way
to wait. On shared cores each spins while the thread that it waits for has none, and a training
step takes twenty times as long. No fixed setting suits both, and none counts after `import torch`.

But GNU OpenMP hardly spins while it has more threads than there are cores (see GOMP_SPINCOUNT in
its manual). So idle threads are kept for as long as the machine is crowded. The work is divided
as before, so the results stay the same.
"""

import os
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path
from threading import Event, Thread

import torch

from sessrec.neighbors.interrupts import deferred_interrupts

_TIMES = Path("/proc/stat")
_SECONDS_BETWEEN_LOOKS = 0.2
_TOLERATED_CORES = 0.5  # A lighter load costs less than sleeping between operations does.


@contextmanager
def sharing_cores() -> Iterator[None]:
    """Watch the machine meanwhile, unless the user has said how threads wait."""
    threads, finished = torch.get_num_threads(), Event()
    is_set_by_user = os.environ.get("OMP_WAIT_POLICY") or os.environ.get("GOMP_SPINCOUNT")
    watcher = Thread(target=_watch, args=[threads, finished])
    try:
        # Only on Linux does PyTorch come with GNU OpenMP.
        if sys.platform == "linux" and _TIMES.exists() and threads > 1 and not is_set_by_user:
            with deferred_interrupts():
                watcher.start()
        yield
    finally:
        finished.set()
        if watcher.is_alive():
            watcher.join()


def _watch(threads: int, finished: Event) -> None:
    cores = os.sched_getaffinity(0)
    room = max(len(cores) - threads, 0) + _TOLERATED_CORES
    loads = _loads_of_others(cores, finished)
    for is_crowded, spell in groupby(load > room for load in loads):
        with _idle_teams(len(cores) // (threads - 1) if is_crowded else 0, threads):
            for _ in spell:
                pass


def _loads_of_others(cores: set[int], finished: Event) -> Iterator[float]:
    """How many of the cores other processes have kept busy since the last look."""
    then, before = time.monotonic(), _seconds_left_to_us(cores)
    while not finished.wait(_SECONDS_BETWEEN_LOOKS):
        now, after = time.monotonic(), _seconds_left_to_us(cores)
        yield len(cores) - (after - before) / (now - then)
        then, before = now, after


def _seconds_left_to_us(cores: set[int]) -> float:
    """What this process has used, and what no process has."""
    names = {f"cpu{core}" for core in cores}
    rows = (line.split() for line in _TIMES.read_text().splitlines())
    idle, iowait, steal = 4, 5, 8
    ticks = sum(int(row[at]) for row in rows if row[0] in names for at in (idle, iowait, steal))
    return time.process_time() + ticks / os.sysconf("SC_CLK_TCK")


@contextmanager
def _idle_teams(count: int, threads: int) -> Iterator[None]:
    """A thread's first parallel operation gives it a team, which lasts until the thread ends."""
    released = Event()

    def keep_team() -> None:
        torch.get_num_threads()  # A thread's first call would undo the next line.
        torch.set_num_threads(threads)
        torch.ones(2**16, device="cpu")  # Large enough to be spread.
        released.wait()

    with ThreadPoolExecutor(max(count, 1)) as leaders:
        try:
            for _ in range(count):
                leaders.submit(keep_team)
            yield
        finally:
            released.set()
