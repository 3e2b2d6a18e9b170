"""Long work in a process of its own, which reports through a folder in the workspace.

This module stays light: a job must say that it lives before PyTorch has loaded.
"""

import _thread
import json
import shutil
import signal
import subprocess
import sys
import threading
import time
import traceback
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any, Literal

from filelock import FileLock
from pydantic import BaseModel

from sessrec.errors import describe_error
from sessrec.files import atomic_write, liveness_lock
from sessrec.workspace.folders import home, reporting_write_errors

_VERBS = {
    "train": ("sessrec.api", "train"),
    "demo": ("sessrec.experiments.demo", "build_demo"),
    "curves": ("sessrec.experiments.ablations", "complete_curves"),
}
_STARTING_SECONDS = 30
_REPORT_SECONDS = 0.3
_CLEARING_SECONDS = 5


class Job(BaseModel):
    """A call of one of `_VERBS` in the background, and how far it is, as its `job.json` says."""

    id: str
    title: str
    verb: str
    arguments: dict[str, Any]
    state: Literal["starting", "running", "done", "failed", "canceled"] = "starting"
    step: str = "Starting"
    share: float = 0.0  # How much of the step is done, from 0 to 1.
    history: list[dict[str, Any]] = []
    error: str | None = None
    created: float

    @property
    def is_active(self) -> bool:
        return self.state in ("starting", "running")

    @property
    def folder(self) -> Path:
        return home() / "jobs" / self.id

    @property
    def is_told_to_stop(self) -> bool:
        return (self.folder / "cancel").exists() or not self.folder.exists()

    def end_early(self, error: str) -> None:
        """Mark it as failed with the `error`, or as canceled if it was told to stop.

        An interrupt can come out of a library as any error, or even abort the process.
        """
        self.state, self.error = ("canceled", None) if self.is_told_to_stop else ("failed", error)

    def cancel(self) -> None:
        """Tell its process to stop."""
        with suppress(FileNotFoundError):
            (self.folder / "cancel").touch()

    def dismiss(self) -> None:
        """Delete its folder, which also stops it."""
        shutil.rmtree(self.folder, ignore_errors=True)

    def write(self) -> None:
        """Store its state for others to read."""
        with atomic_write(self.folder / "job.json") as draft:
            draft.write_text(self.model_dump_json(), encoding="utf-8")


def start(title: str, verb: str, **arguments: Any) -> Job:
    """Start a job, unless the very same one is already under way, and return it.

    Args:
        title: What users see it as.
        verb: "train", "demo" or "curves".
        **arguments: For that verb's function. They must fit into JSON.
    """
    job = Job(
        id=str(time.time_ns()), title=title, verb=verb, arguments=arguments, created=time.time()
    )
    with reporting_write_errors("the job"):
        job.folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(job.folder.parent / "starting.lock"):
            for other in jobs(verb):
                if other.is_active and other.arguments == arguments:
                    return other
            job.folder.mkdir()
            job.write()
        with (job.folder / "log.txt").open("wb") as log:
            subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, job.id],  # -P: not the user's random.py.
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                # The server's Ctrl-C must not reach it, on POSIX and on Windows.
                start_new_session=True,
                creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
            )
    return job


def jobs(verb: str) -> list[Job]:
    """The workspace's jobs with this `verb`, the latest first."""
    found = []
    for path in sorted(home().glob("jobs/*/job.json"), reverse=True):
        with suppress(OSError, ValueError):  # Dismissed meanwhile.
            job = _read(path.parent)
            if job.verb == verb:
                found.append(_noticing_a_kill(job) if job.is_active else job)
    return found


def _read(folder: Path) -> Job:
    return Job.model_validate({**json.loads((folder / "job.json").read_bytes()), "id": folder.name})


def _noticing_a_kill(job: Job) -> Job:
    """A job holds its lock for as long as it lives, so a free lock tells of a killed one."""
    if job.state == "starting" and time.time() < job.created + _STARTING_SECONDS:
        return job
    with liveness_lock(job.folder / "alive.lock") as has_ended:
        if has_ended:
            job = _read(job.folder)  # It may have ended well since it was read.
            if job.is_active:
                job.end_early(
                    "Its process was killed, or ran out of memory or disk. Start it again."
                )
    return job


def _run(job: Job) -> None:
    finished = threading.Event()

    def progress(step: str, done: int, total: int) -> None:
        job.step, job.share = step, done / total

    def report() -> None:
        while not finished.is_set():
            with suppress(OSError):
                job.write()
            if job.is_told_to_stop:
                _thread.interrupt_main()  # As Ctrl-C would, so that drafts are cleared away.
                finished.wait(_CLEARING_SECONDS)
            finished.wait(_REPORT_SECONDS)

    job.state, job.step = "running", "Waiting for an earlier job"
    reporter = threading.Thread(target=report, daemon=True)
    try:
        try:
            reporter.start()
            with FileLock(job.folder.parent / "turn.lock"):  # Two would share cores and memory.
                job.step = "Loading"
                module, function = _VERBS[job.verb]
                work = getattr(import_module(module), function)
                history = {"history": job.history} if job.verb == "train" else {}
                work(**job.arguments, **history, progress=progress)
        finally:
            finished.set()
            reporter.join()
        job.state = "done"
    except KeyboardInterrupt:
        job.state = "canceled"
    except Exception as error:
        traceback.print_exc()
        job.end_early(describe_error(error))
    job.write()


if __name__ == "__main__":
    # A process that a script started in the background inherits Ctrl-C as ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    _folder = home() / "jobs" / sys.argv[1]
    with liveness_lock(_folder / "alive.lock", wait=True):
        _run(_read(_folder))
