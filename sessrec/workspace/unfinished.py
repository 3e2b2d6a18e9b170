"""Where a training keeps its state until its run is stored."""

import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from sessrec.workspace.folders import home, reporting_write_errors


def root() -> Path:
    return home() / "unfinished"


@contextmanager
def claimed(identity: str, code: str) -> Iterator[Path | None]:
    """A folder for the passes of a plan; None if the very same plan is being trained elsewhere."""
    folder, passes = root() / f"{identity[:16]}-{code[:16]}", None  # Other code starts afresh.
    with ExitStack() as stack:
        with reporting_write_errors("the training's state"), suppress(Timeout):
            folder.mkdir(parents=True, exist_ok=True)
            stack.enter_context(FileLock(folder / "lock", timeout=0))
            passes = folder / "passes"
        yield passes


def discard(identity: str) -> None:
    """The plan's state, whichever code left it."""
    for folder in list(root().glob(f"{identity[:16]}-*")):
        with suppress(OSError), FileLock(folder / "lock", timeout=0):
            shutil.rmtree(folder, ignore_errors=True)


def count() -> int:
    return len(list(root().glob("*/passes")))
