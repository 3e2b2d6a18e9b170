"""Temporary folders for copies of a log, which must not pile up when processes are killed."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

_PREFIX, _LOCK, _CLAIMED = "sessrec-", "sessrec.lock", "sessrec.claimed"


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """Its owner holds a lock, so one that is claimed and free is abandoned, and is cleared here."""
    for claim in list(Path(tempfile.gettempdir()).glob(f"{_PREFIX}*/{_CLAIMED}")):
        with suppress(OSError), FileLock(claim.with_name(_LOCK), timeout=0):
            shutil.rmtree(claim.parent, ignore_errors=True)
    with (
        tempfile.TemporaryDirectory(prefix=_PREFIX, ignore_cleanup_errors=True) as folder,
        FileLock(Path(folder, _LOCK), thread_local=False),
    ):
        Path(folder, _CLAIMED).touch()
        yield Path(folder)
