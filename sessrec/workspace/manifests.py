"""The JSON file that gives a stored folder its format, and vouches for its other files."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sessrec.errors import SessrecError

FORMAT = 1


def write_manifest(folder: Path, kind: str, content: dict[str, Any]) -> None:
    """Once all other files are written."""
    files = {
        path.relative_to(folder).as_posix(): {"bytes": path.stat().st_size, "sha256": _digest(path)}
        for path in sorted(folder.rglob("*.*"))
        if path.suffix != ".json"
    }
    text = json.dumps({"format": FORMAT, **content, "files": files}, indent=2)
    (folder / f"{kind}.json").write_text(text + "\n", encoding="utf-8")


def read_manifest(folder: Path, kind: str, verify: bool = False) -> dict[str, Any]:
    """It checks the files' sizes and, to `verify`, their contents."""
    with reading(folder):
        manifest: dict[str, Any] = json.loads((folder / f"{kind}.json").read_bytes())
        if manifest["format"] > FORMAT:
            raise SessrecError(
                f"{folder} has format {manifest['format']}, and this sessrec reads up to "
                f"{FORMAT}. Upgrade sessrec to open it."
            )
        for name, written in dict(manifest.get("files", {})).items():
            if (size := (folder / name).stat().st_size) != written["bytes"]:
                raise ValueError(f"{name} has {size:,} bytes, and had {written['bytes']:,}")
            if verify and _digest(folder / name) != written["sha256"]:
                raise ValueError(f"{name} has changed since it was written")
    return manifest


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@contextmanager
def reading(folder: Path, *also: type[Exception]) -> Iterator[None]:
    """Report a missing, cut or foreign file as damage to its folder."""
    signs: tuple[type[Exception], ...] = (OSError, ValueError, KeyError, TypeError, *also)
    try:
        yield
    except signs as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error).split("\n")[0]
        raise SessrecError(
            f"{folder} is damaged or was not written by sessrec ({cause}). "
            "Restore it from a copy, or delete it and make it again."
        ) from error
