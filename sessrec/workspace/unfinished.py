"""Where a training keeps its state until its run is stored."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from sessrec.files import liveness_lock, remove_if_abandoned
from sessrec.workspace.folders import home, reporting_write_errors


def root() -> Path:
    return home() / "unfinished"


@contextmanager
def claimed(identity: str, code: str) -> Iterator[Path | None]:
    """A folder for the passes of a plan; None if the very same plan is being trained elsewhere."""
    folder = root() / f"{identity[:16]}-{code[:16]}"  # Other code starts afresh.
    with ExitStack() as stack:
        with reporting_write_errors("the training's state"):
            folder.mkdir(parents=True, exist_ok=True)
            is_ours = stack.enter_context(liveness_lock(folder / "lock"))
        yield folder / "passes" if is_ours else None


def discard(identity: str) -> None:
    """The plan's state, whichever code left it."""
    for folder in list(root().glob(f"{identity[:16]}-*")):
        remove_if_abandoned(folder / "lock")


def count() -> int:
    return len(list(root().glob("*/passes")))
