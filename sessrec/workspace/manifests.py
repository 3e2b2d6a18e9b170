"""The JSON file that gives a stored folder its format, and vouches for itself and the rest."""

import hashlib
import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

from sessrec.errors import SessrecError
from sessrec.files import file_digest

FORMAT = 1
WEIGHTS = "weights.safetensors"

_TABLES = ["clicks.parquet", "items.parquet", "sessions.parquet"]
_FILES = {"dataset": _TABLES, "run": [WEIGHTS, *(f"data/{table}" for table in _TABLES)]}
_CLOCK_STEP = 2  # Seconds. On some file systems, two writes this close get the same time.


def write_manifest(folder: Path, kind: str, content: dict[str, Any]) -> None:
    """Write `KIND.json` with the `content`, and the digests of the files now in the `folder`.

    `kind` is "dataset" or "run".
    """
    files = {
        path.relative_to(folder).as_posix(): {
            "bytes": path.stat().st_size,
            "sha256": file_digest(path),
        }
        for path in sorted(folder.rglob("*.*"))
        if path.suffix != ".json"
    }
    manifest = json.loads(json.dumps({"format": FORMAT, **content, "files": files}))
    text = json.dumps({**manifest, "checksum": _checksum(manifest)}, indent=2)
    (folder / f"{kind}.json").write_text(text + "\n", encoding="utf-8")


def read_manifest(folder: Path, kind: str, verify: bool = True) -> dict[str, Any]:
    """Read the manifest of a `folder` of this `kind`, and check it and the files' sizes.

    With `verify`, the files' contents are checked too.
    """
    with reporting_damage(folder):
        manifest: dict[str, Any] = json.loads((folder / f"{kind}.json").read_bytes())
        if manifest["format"] > FORMAT:
            raise SessrecError(
                f"{folder} has format {manifest['format']}, and this sessrec reads up to "
                f"{FORMAT}. Upgrade sessrec to open it."
            )
        if not _is_as_written(manifest, kind):
            raise ValueError(f"{kind}.json has changed since it was written")
        for name in dict.fromkeys([*_FILES[kind], *manifest["files"]]):
            written = manifest["files"][name]
            if (size := (folder / name).stat().st_size) != written["bytes"]:
                raise ValueError(f"{name} has {size:,} bytes, and had {written['bytes']:,}")
            if verify and _current_digest(folder / name) != written["sha256"]:
                raise ValueError(f"{name} has changed since it was written")
        if kind == "run":
            data = read_manifest(folder / "data", "dataset", verify=False)  # Verified just above.
            if data["hash"] != manifest["data_hash"]:
                raise ValueError("run.json and data/dataset.json describe different data")
    return manifest


def _checksum(manifest: dict[str, Any]) -> str:
    """Of what it says, so that other line endings or indentation are no damage."""
    content = {key: value for key, value in manifest.items() if key != "checksum"}
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


def _is_as_written(manifest: dict[str, Any], kind: str) -> bool:
    if "checksum" in manifest:
        return bool(manifest["checksum"] == _checksum(manifest))
    # 0.1.0 wrote no checksum, so its manifests can only be checked against themselves.
    if kind == "run":
        return "code" not in manifest
    parts = [manifest["train"], manifest["test"]]
    clicks = sum(part["sessions"] + part["examples"] for part in parts)
    is_timed = manifest["tied_times"] is not None
    return bool(clicks == manifest["clicks"] and is_timed == manifest["timed"])


def _current_digest(path: Path) -> str:
    """The dashboard lists the workspace at every click: only a touched file is read again."""
    status = path.stat()
    if abs(time.time() - status.st_ctime) < _CLOCK_STEP:
        return file_digest(path)
    return _cached_digest(path, (status.st_ino, status.st_mtime_ns, status.st_ctime_ns))


@lru_cache(2**16)
def _cached_digest(path: Path, version: tuple[int, ...]) -> str:
    return file_digest(path)


@contextmanager
def reporting_damage(folder: Path, *also: type[Exception]) -> Iterator[None]:
    """Report a missing, cut or foreign file as damage to its `folder`.

    `also` names further exceptions that are signs of it.
    """
    signs: tuple[type[Exception], ...] = (OSError, ValueError, KeyError, TypeError, *also)
    try:
        yield
    except signs as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error).split("\n")[0]
        raise SessrecError(
            f"{folder} is damaged or was not written by sessrec ({cause}). "
            "Restore it from a copy, or delete it and make it again."
        ) from error
