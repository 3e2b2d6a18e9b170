"""Named folders that appear whole or not at all."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock

from sessrec.errors import SessrecError
from sessrec.files import atomic_write
from sessrec.workspace.manifests import read_manifest

_NAME = re.compile(r"\w[\w.+=@-]*(?<!\.)")
_DRAFT = ".draft"
_MOST_LETTERS, _MOST_BYTES = 100, 250  # File systems take 255 bytes, and a letter has up to four.


def home() -> Path:
    return Path(os.environ.get("SESSREC_HOME") or "checkpoints").expanduser().resolve()


def as_name(words: str) -> str:
    """With a hyphen for whatever a name may not hold."""
    return re.sub(r"[^\w.+=@]+", "-", words).strip("-.")


def shortened(name: str, room: int = 0) -> str:
    """As much of it as a name can hold, with room left for so many ASCII characters."""
    return name[: _MOST_LETTERS - room].encode()[: _MOST_BYTES - room].decode(errors="ignore")


def is_name(name: str) -> bool:
    return bool(_NAME.fullmatch(name)) and name == shortened(name)


@contextmanager
def reporting_write_errors(what: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise SessrecError(
            f"Cannot write {what} to {home()} ({error}). "
            "Free some space, or point SESSREC_HOME at a folder that you can write to."
        ) from error


@contextmanager
def locked(what: str) -> Iterator[None]:
    """Wait for other processes and threads to finish writing it. A killed one holds no lock."""
    with reporting_write_errors(f"the {what}"):
        home().mkdir(parents=True, exist_ok=True)
        with FileLock(home() / f".{what}.lock", is_singleton=True):  # So that it can be nested.
            yield


@dataclass(frozen=True)
class FolderStore:
    """All the workspace's folders of one kind."""

    kind: str

    @property
    def root(self) -> Path:
        return home() / f"{self.kind}s"

    def names(self) -> list[str]:
        return sorted(folder.name for folder in self.root.glob("*/") if is_name(folder.name))

    def folders(self) -> list[Path]:
        """All that may be meant as one, whatever its name, and links that lead nowhere."""

        def is_meant(path: Path) -> bool:
            if path.name.startswith("."):  # Other tools keep hidden folders of their own.
                return path.name != _DRAFT and any(path.glob(f"{self.kind}.json"))
            return path.is_dir() or path.is_symlink()

        return sorted(filter(is_meant, self.root.glob("*")), key=lambda path: path.name)

    def check_name(self, name: str) -> None:
        if not is_name(name):
            is_there = name in (folder.name for folder in self.folders())
            raise SessrecError(
                f"{name!r} cannot name a {self.kind}. "
                + f"Rename the folder {self.root / name} to open it. " * is_there
                + "Use letters, digits and - _ . + = @, starting with a letter or digit: "
                f"up to {_MOST_LETTERS}, in {_MOST_BYTES} bytes."
            )

    def _path(self, name: str) -> Path:
        self.check_name(name)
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

    def manifest(self, name: str) -> dict[str, Any]:
        """Of a folder whose every file is as it was written."""
        return read_manifest(self.existing(name), self.kind)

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
        with locked(self.kind), atomic_write(self.vacant(name), self.root / _DRAFT) as draft:
            draft.mkdir(parents=True)
            yield draft


DATASETS = FolderStore("dataset")
RUNS = FolderStore("run")
