"""What all stored files rest on: atomic writes, locks that end with their process, and digests."""

import hashlib
import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from uuid import uuid4

from filelock import FileLock, Timeout


def file_digest(path: Path) -> str:
    """The SHA-256 of the file at `path`, in hexadecimal."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@contextmanager
def atomic_write(target: Path, draft: Path | None = None) -> Iterator[Path]:
    """Yield a path at which to make a file or a folder. It becomes `target` if the block succeeds.

    By default, that is a new hidden name beside the target. Writers that take turns can share one
    `draft`, so that each clears away what a killed one left.
    """
    draft = draft or target.with_name(f".{uuid4().hex}.draft")
    _remove(draft)
    try:
        yield draft
        publish(draft, target)
    finally:
        _remove(draft)


def publish(draft: Path, target: Path) -> None:
    """Flush the finished `draft` to disk, and rename it to `target` in one step.

    This is the last step of `atomic_write`, for a caller that names a file after its content.
    """
    for path in [draft, *draft.rglob("*")]:
        if path.is_file():
            with path.open("rb+") as file:
                os.fsync(file.fileno())  # Some disks only say now that they are full.
    draft.replace(target)


def _remove(path: Path) -> None:
    with suppress(OSError):
        if path.is_dir():
            shutil.rmtree(path, ignore_errors=True)
        else:
            path.unlink()


@contextmanager
def liveness_lock(path: Path, wait: bool = False) -> Iterator[bool]:
    """Hold the lock file at `path` for the block, and yield whether it could be had.

    The system frees the lock when its process ends, however that happens. So the owner of a folder
    holds one, and whoever else gets it knows that the owner is gone. With `wait`, it is always had.
    """
    # An upload's folder is taken in one thread and given up in another.
    lock = FileLock(path, timeout=-1 if wait else 0, thread_local=False)
    with ExitStack() as held:
        with suppress(Timeout):
            held.enter_context(lock)
        yield lock.is_locked


def remove_if_abandoned(lock: Path) -> None:
    """Delete the folder of this liveness `lock` if its owner is gone. It never raises."""
    with suppress(OSError), liveness_lock(lock) as is_abandoned:
        if is_abandoned:
            shutil.rmtree(lock.parent, ignore_errors=True)
