"""Where a training keeps its state until its run is stored."""

import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from sessrec import __version__
from sessrec.workspace.folders import home, writing


def root() -> Path:
    return home() / "unfinished"


def _folder(identity: str) -> Path:
    return root() / f"{identity[:16]}-{__version__}"  # Another version's recipe has other passes.


@contextmanager
def claimed(identity: str) -> Iterator[Path | None]:
    """A folder for the passes of a plan; None if the very same plan is being trained elsewhere."""
    passes = None
    with ExitStack() as stack:
        with writing("the training's state"), suppress(Timeout):
            _folder(identity).mkdir(parents=True, exist_ok=True)
            stack.enter_context(FileLock(_folder(identity) / "lock", timeout=0))
            passes = _folder(identity) / "passes"
        yield passes


def discard(identity: str) -> None:
    if _folder(identity).exists():
        with suppress(OSError), FileLock(_folder(identity) / "lock", timeout=0):
            shutil.rmtree(_folder(identity), ignore_errors=True)


def count() -> int:
    return len(list(root().glob("*/passes")))
