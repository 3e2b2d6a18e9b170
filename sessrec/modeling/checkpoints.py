"""A training's state after each pass, so that a stopped one can go on.

A recipe is run again from its top. Each pass that is done is skipped, and the state after it is
restored if it was kept: the latest always is.
"""

import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from time import perf_counter
from typing import Any, NamedTuple

import safetensors.torch
from safetensors import SafetensorError, safe_open
from torch import Tensor

from sessrec.errors import SessrecError
from sessrec.files import file_digest, publish

History = list[dict[str, Any]]
"""A row for each pass."""


class State(NamedTuple):
    """All that a training needs to go on."""

    tensors: dict[str, Tensor]
    notes: dict[str, Any]  # Whatever JSON can hold.


def _file_name(number: int, content: Path) -> str:
    return f"{number}-{file_digest(content)[:16]}.safetensors"


class Checkpoints:
    """The files `PASS-DIGEST.safetensors` of one folder. With no folder, none."""

    def __init__(self, folder: Path | None = None) -> None:
        self._folder, self._started = folder, perf_counter()
        self._passes = 0
        self._kept: set[int] = set()
        self._files: dict[int, Path] = {}
        self._done: History = []
        self._restorable: dict[int, dict[str, Any]] = {}  # Each one's notes.
        with suppress(OSError, ValueError, KeyError, SafetensorError):  # Damaged: start afresh.
            self._open()

    def _open(self) -> None:
        for path in self._folder.glob("*.safetensors") if self._folder else ():
            number = int(path.name.partition("-")[0])
            if path.name == _file_name(number, path):
                self._files[number] = path
        latest = max(self._files)
        record = self._record(latest)
        self._restorable = {at: self._record(at)["notes"] for at in [*record["kept"], latest]}
        self._done = record["history"]
        self._started -= record["seconds"]

    def _record(self, number: int) -> Any:
        with safe_open(self._files[number], "pt") as file:
            return json.loads(file.metadata()["record"])

    @property
    def seconds(self) -> float:
        """Of this training so far, in earlier processes too."""
        return perf_counter() - self._started

    @property
    def last_step(self) -> str | None:
        """The last pass that an earlier process finished."""
        return self._done[-1]["step"] if self._done else None

    def skip(self, restore: Callable[[State], None]) -> dict[str, Any] | None:
        """The next pass's row of the history, if that pass is done. `restore` gets its state."""
        if self._passes >= len(self._done):
            return None
        self._passes += 1
        if notes := self._restorable.get(self._passes):
            tensors = safetensors.torch.load(self._files[self._passes].read_bytes())
            try:
                restore(State(tensors, notes))
            except (RuntimeError, KeyError) as error:
                raise SessrecError(
                    "This training was stopped earlier, and its state does not fit the model's "
                    f"code as it is now. Delete {self._folder} to start afresh."
                ) from error
        return self._done[self._passes - 1]

    def save(self, row: dict[str, Any], state: Callable[[], State]) -> None:
        """Record the next pass's `row` and `state`. The earlier state goes once this is whole."""
        self._passes += 1
        self._done.append(row)
        if not self._folder:
            return
        tensors, notes = state()
        record = {"history": self._done, "kept": [*self._kept], "seconds": self.seconds}
        draft = self._folder / "draft"
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            safetensors.torch.save_file(
                {key: value.cpu().contiguous() for key, value in tensors.items()},
                draft,
                {"record": json.dumps({**record, "notes": notes})},
            )
            target = self._folder / _file_name(self._passes, draft)
            publish(draft, target)
            self._files[self._passes] = target
            needed = {self._files.get(number) for number in [*self._kept, self._passes]}
            for path in {*self._folder.iterdir()} - needed:
                path.unlink()
        except (OSError, SafetensorError) as error:
            raise SessrecError(
                f"Cannot keep the training's state in {self._folder} ({error}). "
                "Free some space, and start the same training again: it goes on where it was."
            ) from error

    def keep(self) -> None:
        """Hold on to the latest pass's state, because the recipe reads it between passes."""
        self._kept.add(self._passes)
