"""A run: a trained model with its own copy of the data, and the folder that holds both."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from functools import cached_property
from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd
import safetensors.torch
import torch
from pydantic import BaseModel, Field

from sessrec.data.arrays import Ints
from sessrec.data.dataset import Dataset
from sessrec.data.extending import extended
from sessrec.data.sessions import Examples
from sessrec.data.times import Moment, moment_to_seconds
from sessrec.errors import SessrecError
from sessrec.evaluation.answers import Answer
from sessrec.evaluation.ranks import rank_examples
from sessrec.models.base import Recommender
from sessrec.models.config import Config
from sessrec.models.registry import model_kind
from sessrec.progress import Progress, silent
from sessrec.workspace.datasets import read_dataset, write_dataset
from sessrec.workspace.folders import RUNS, read_manifest, reading, write_manifest


class RunInfo(BaseModel):
    """What `run.json` records."""

    model: str
    settings: dict[str, Any]
    seed: int
    dataset: str
    data_hash: str
    device: str
    seconds: float
    history: list[dict[str, Any]]
    extends: str | None = None
    """The run whose weights these are, if sessions were added to its index."""
    created: datetime = Field(default_factory=lambda: datetime.now(UTC))
    sessrec: str = Field(default_factory=lambda: version("sessrec"))

    @property
    def recipe(self) -> str:
        return str(self.settings["recipe"])


class Run:
    """Safe to share between threads: settings and the as-of time are arguments."""

    def __init__(self, name: str, info: RunInfo, dataset: Dataset, model: Recommender[Any]) -> None:
        self.name, self.info, self.dataset = name, info, dataset
        self.config: Config = model.config
        self._weights = model

    def __repr__(self) -> str:
        return f"<Run {self.describe()}>"

    def describe(self, changes: Mapping[str, Any] | None = None) -> str:
        """A label for results: it names the recipe, and an index that holds test sessions."""
        notes = [f"{self.info.model} on {self.info.dataset}", f"{self.info.recipe} recipe"]
        notes += [f"{key}={value}" for key, value in (changes or {}).items() if key != "index"]
        if self.info.extends:
            notes.append(f"extends {self.info.extends}")
        if self.config.for_scoring(changes or {}).rolling:
            notes.append("rolling index")
        return f"{self.name} ({', '.join(notes)})"

    @cached_property
    def _with_training_sessions(self) -> Recommender[Any]:
        return self._weights.indexed(self.dataset.train)

    @cached_property
    def _with_all_sessions(self) -> Recommender[Any]:
        sessions = self.dataset.sessions
        known = sessions.keep_clicks(sessions.items < self.dataset.items.known)
        return self._weights.indexed(known, since=self.dataset.test.times.min(initial=float("inf")))

    def model(self, settings: Config | None = None) -> Recommender[Any]:
        """The model, with the index that the settings ask for."""
        rolling = (settings or self.config).rolling
        return self._with_all_sessions if rolling else self._with_training_sessions

    @cached_property
    def test_examples(self) -> Examples:
        return self.dataset.test.examples(self.dataset.items.known)

    def rank_test(
        self,
        changes: Mapping[str, Any],
        ks: Sequence[int] | None = None,
        progress: Progress = silent,
    ) -> Ints:
        """[len(ks), test examples] the rank of each true next item."""
        settings = self.config.for_scoring({**changes, "k": max(ks)} if ks else changes)
        if not len(self.test_examples):
            raise SessrecError(
                f"Dataset {self.info.dataset!r} has no test session of two clicks or more. "
                "Give it some in a split column, or import it without one to split it by time."
            )
        return rank_examples(self.model(settings), self.test_examples, settings, ks, progress)

    def answer(
        self, items: Sequence[str], time: float | None, changes: Mapping[str, Any], top: int = 20
    ) -> Answer:
        """`time` is on the dataset's own clock; None is just after the indexed log's end."""
        if top < 1:
            raise SessrecError(f"--top is {top}. Ask for at least 1 item.")
        settings = self.config.for_scoring(changes)
        model = self.model(settings)
        time = model.sessions.ended[-1] + 1 if time is None else time
        return Answer(model, self.dataset, items, time, settings, top)

    def clock_time(self, at: Moment | None) -> float | None:
        """A user's as-of time on the dataset's clock."""
        if at is not None and not self.dataset.timed:
            raise SessrecError(f"Dataset {self.info.dataset!r} has no times. Leave out --at.")
        return None if at is None else moment_to_seconds(at)

    def extended(self, name: str, added: Dataset, catalog: pd.DataFrame | None) -> "Run":
        """A run with the same weights, whose index has the added sessions too."""
        if not self.config.neighbor_count:
            raise SessrecError(
                f"Run {self.name!r} uses no neighbors, so it has no index to add sessions to. "
                "Train it again, or use intent-vote or sknn with k above 0."
            )
        dataset = extended(self.dataset, added, catalog)
        known = dataset.items.ids(np.arange(dataset.items.known))
        model = self._weights.renumbered(self.dataset.items.numbers(known))
        recorded = self.info.model_dump(exclude={"created", "sessrec"})
        # Its data is no stored dataset, and must not pass for the one that it began as.
        about = {"dataset": f"{self.info.dataset}+{name}", "data_hash": dataset.fingerprint}
        return Run(name, RunInfo(**{**recorded, **about, "extends": self.name}), dataset, model)

    def save(self) -> None:
        with RUNS.creating(self.name) as folder:
            # On a GPU, a GRU's weights are views of one buffer.
            tensors = {key: value.cpu() for key, value in self._weights.state_dict().items()}
            weights = safetensors.torch.save(tensors)
            (folder / "weights.safetensors").write_bytes(weights)
            write_dataset(self.dataset, folder / "data")
            write_manifest(folder, "run", self.info.model_dump(mode="json"))


def read_run_info(name: str) -> RunInfo:
    folder = RUNS.existing(name)
    with reading(folder):
        return RunInfo.model_validate(read_manifest(folder, "run"))


def load_run(name: str, device: torch.device) -> Run:
    folder, info = RUNS.existing(name), read_run_info(name)
    dataset = read_dataset(folder / "data")
    kind = model_kind(info.model)
    with reading(folder, safetensors.SafetensorError, RuntimeError):
        with torch.device("meta"):  # Draws no random numbers, which a training may be using.
            model = kind.model(kind.config(**info.settings), dataset.items.known, dataset.timed)
        weights = safetensors.torch.load((folder / "weights.safetensors").read_bytes())
        model.load_state_dict(weights, assign=True)
    return Run(name, info, dataset, model.to(device))
