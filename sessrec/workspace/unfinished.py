"""Where a training keeps its state until its run is stored."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from sessrec.files import liveness_lock, remove_if_abandoned
from sessrec.workspace.folders import home, reporting_write_errors


def root() -> Path:
    """The folder that holds all unfinished trainings."""
    return home() / "unfinished"


@contextmanager
def claimed(identity: str, code: str) -> Iterator[Path | None]:
    """Yield the checkpoint folder for a plan's `identity` and the digest of its model's `code`.

    It is None if the very same plan is being trained elsewhere.
    """
    folder = root() / f"{identity[:16]}-{code[:16]}"  # Other code starts afresh.
    with ExitStack() as stack:
        with reporting_write_errors("the training's state"):
            folder.mkdir(parents=True, exist_ok=True)
            is_ours = stack.enter_context(liveness_lock(folder / "lock"))
        yield folder / "passes" if is_ours else None


def discard(identity: str) -> None:
    """Delete the checkpoints of the plan of this `identity`, by any code, unless in use."""
    for folder in list(root().glob(f"{identity[:16]}-*")):
        remove_if_abandoned(folder / "lock")


def count() -> int:
    """How many trainings have checkpoints."""
    return len(list(root().glob("*/passes")))
