"""Temporary folders for copies of a log, which must not pile up when processes are killed."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sessrec.files import liveness_lock, remove_if_abandoned

_PREFIX, _LOCK, _CLAIMED = "sessrec-", "sessrec.lock", "sessrec.claimed"


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """A temporary folder for the block. Those that killed processes left are cleared first."""
    for claim in list(Path(tempfile.gettempdir()).glob(f"{_PREFIX}*/{_CLAIMED}")):
        remove_if_abandoned(claim.with_name(_LOCK))
    with (
        tempfile.TemporaryDirectory(prefix=_PREFIX, ignore_cleanup_errors=True) as folder,
        liveness_lock(Path(folder, _LOCK), wait=True),
    ):
        Path(folder, _CLAIMED).touch()  # Only now, or it could be cleared before it is locked.
        yield Path(folder)
