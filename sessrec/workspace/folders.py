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
    """The workspace's folder: `$SESSREC_HOME`, or `./checkpoints`."""
    return Path(os.environ.get("SESSREC_HOME") or "checkpoints").expanduser().resolve()


def as_name(words: str) -> str:
    """The `words`, with a hyphen for whatever a name may not hold."""
    return re.sub(r"[^\w.+=@]+", "-", words).strip("-.")


def shortened(name: str, room: int = 0) -> str:
    """As much of the `name` as is allowed, with `room` left for so many ASCII characters."""
    return name[: _MOST_LETTERS - room].encode()[: _MOST_BYTES - room].decode(errors="ignore")


def is_name(name: str) -> bool:
    """Whether a dataset or a run may have this `name`."""
    return bool(_NAME.fullmatch(name)) and name == shortened(name)


@contextmanager
def reporting_write_errors(what: str) -> Iterator[None]:
    """Turn an `OSError` into a message that `what`, such as "the job", cannot be written."""
    try:
        yield
    except OSError as error:
        raise SessrecError(
            f"Cannot write {what} to {home()} ({error}). "
            "Free some space, or point SESSREC_HOME at a folder that you can write to."
        ) from error


@contextmanager
def locked(what: str) -> Iterator[None]:
    """Take turns with other processes and threads that write `what`, such as "run"."""
    with reporting_write_errors(f"the {what}"):
        home().mkdir(parents=True, exist_ok=True)
        with FileLock(home() / f".{what}.lock", is_singleton=True):  # So that it can be nested.
            yield


@dataclass(frozen=True)
class FolderStore:
    """All the workspace's folders of one `kind`: "dataset" or "run"."""

    kind: str

    @property
    def root(self) -> Path:
        return home() / f"{self.kind}s"

    def names(self) -> list[str]:
        """The valid names of its folders, in order."""
        return sorted(folder.name for folder in self.root.glob("*/") if is_name(folder.name))

    def folders(self) -> list[Path]:
        """Every folder that may be meant as one of these, misnamed ones and dead links too."""

        def is_meant(path: Path) -> bool:
            if path.name.startswith("."):  # Other tools keep hidden folders of their own.
                return path.name != _DRAFT and any(path.glob(f"{self.kind}.json"))
            return path.is_dir() or path.is_symlink()

        return sorted(filter(is_meant, self.root.glob("*")), key=lambda path: path.name)

    def check_name(self, name: str) -> None:
        """Refuse a `name` that no folder may have."""
        if is_name(name):
            return
        sentences = [f"{name!r} cannot name a {self.kind}."]
        if name in (folder.name for folder in self.folders()):
            sentences.append(f"Rename the folder {self.root / name} to open it.")
        sentences.append(
            "Use letters, digits and - _ . + = @, starting with a letter or digit: "
            f"up to {_MOST_LETTERS}, in {_MOST_BYTES} bytes."
        )
        raise SessrecError(" ".join(sentences))

    def _path(self, name: str) -> Path:
        self.check_name(name)
        return self.root / name

    def existing(self, name: str) -> Path:
        """The folder of this `name`, or an error that lists the names there are."""
        if not self._path(name).is_dir():
            verb = "train" if self.kind == "run" else "import"
            others = f"choose one of: {', '.join(self.names())}" if self.names() else ""
            raise SessrecError(
                f"There is no {self.kind} {name!r} in {home()}. "
                f"Make it with `sessrec {verb}`, or {others or 'point SESSREC_HOME at it'}."
            )
        return self._path(name)

    def manifest(self, name: str) -> dict[str, Any]:
        """The manifest of the folder of this `name`, whose every file is checked against it."""
        return read_manifest(self.existing(name), self.kind)

    def vacant(self, name: str) -> Path:
        """The path for a new folder of this `name`, or an error if the name is taken."""
        if self._path(name).exists():
            raise SessrecError(
                f"There is already a {self.kind} {name!r}. "
                f"Choose another name, or delete {self._path(name)}."
            )
        return self._path(name)

    @contextmanager
    def creating(self, name: str) -> Iterator[Path]:
        """Yield a hidden folder to write into, which takes the `name` if the block succeeds."""
        with locked(self.kind), atomic_write(self.vacant(name), self.root / _DRAFT) as draft:
            draft.mkdir(parents=True)
            yield draft


DATASETS = FolderStore("dataset")
RUNS = FolderStore("run")
