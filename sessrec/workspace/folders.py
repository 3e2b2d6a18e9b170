"""Named, versioned folders that appear whole or not at all."""

import json
import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sessrec.errors import SessrecError

FORMAT = 1
_NAME = re.compile(r"\w[\w.+=@-]{0,99}(?<!\.)")


def home() -> Path:
    return Path(os.environ.get("SESSREC_HOME") or "checkpoints").expanduser().resolve()


def as_name(words: str) -> str:
    """With a hyphen for whatever a name may not hold."""
    return re.sub(r"[^\w.+=@]+", "-", words).strip("-.")


def write_manifest(folder: Path, kind: str, content: dict[str, Any]) -> None:
    text = json.dumps({"format": FORMAT, **content}, indent=2)
    (folder / f"{kind}.json").write_text(text + "\n", encoding="utf-8")


def read_manifest(folder: Path, kind: str) -> dict[str, Any]:
    with reading(folder):
        manifest: dict[str, Any] = json.loads((folder / f"{kind}.json").read_bytes())
        if manifest["format"] > FORMAT:
            raise SessrecError(
                f"{folder} has format {manifest['format']}, and this sessrec reads up to "
                f"{FORMAT}. Upgrade sessrec to open it."
            )
    return manifest


@contextmanager
def reading(folder: Path, *also: type[Exception]) -> Iterator[None]:
    """Report a missing, cut or foreign file as damage to its folder."""
    signs: tuple[type[Exception], ...] = (OSError, ValueError, KeyError, TypeError, *also)
    try:
        yield
    except signs as error:
        raise SessrecError(
            f"{folder} is damaged or was not written by sessrec ({error}). "
            "Restore it from a copy, or delete it and make it again."
        ) from error


@dataclass(frozen=True)
class Shelf:
    """All the workspace's folders of one kind."""

    kind: str

    @property
    def root(self) -> Path:
        return home() / f"{self.kind}s"

    def names(self) -> list[str]:
        folders = (manifest.parent for manifest in self.root.glob(f"*/{self.kind}.json"))
        return sorted(folder.name for folder in folders if _NAME.fullmatch(folder.name))

    def _path(self, name: str) -> Path:
        if not _NAME.fullmatch(name):
            raise SessrecError(
                f"{name!r} cannot name a {self.kind}. Use up to 100 letters, digits and - _ . + =, "
                "starting with a letter or digit."
            )
        return self.root / name

    def existing(self, name: str) -> Path:
        if not self._path(name).is_dir():
            verb = "train" if self.kind == "run" else "import"
            others = f"choose one of: {', '.join(self.names())}" if self.names() else ""
            raise SessrecError(
                f"There is no {self.kind} {name!r} in {home()}. "
                f"Make it with `sessrec {verb}`, or {others or 'point SESSREC_HOME at it'}."
            )
        return self._path(name)

    def vacant(self, name: str) -> Path:
        if self._path(name).exists():
            raise SessrecError(
                f"There is already a {self.kind} {name!r}. "
                f"Choose another name, or delete {self._path(name)}."
            )
        return self._path(name)

    @contextmanager
    def creating(self, name: str) -> Iterator[Path]:
        """A hidden folder to write into, which takes the name only if the block succeeds."""
        self.vacant(name)
        try:
            self.root.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(prefix=".", dir=self.root) as scratch:
                draft = Path(scratch, name)
                draft.mkdir()
                yield draft
                for file in filter(Path.is_file, draft.rglob("*")):
                    with file.open("rb+") as written:
                        os.fsync(written.fileno())
                draft.rename(self.vacant(name))
        except OSError as error:
            raise SessrecError(
                f"Cannot write the {self.kind} to {self.root} ({error}). "
                "Free some space, or point SESSREC_HOME at a folder that you can write to."
            ) from error


DATASETS = Shelf("dataset")
RUNS = Shelf("run")
