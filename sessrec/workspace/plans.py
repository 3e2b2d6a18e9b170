"""What to train. Two equal plans give the same run, so one that exists need not be made again."""

import itertools
from collections.abc import Container, Mapping
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field
from typing import Any

import torch

from sessrec.data.dataset import Dataset
from sessrec.errors import SessrecError
from sessrec.modeling.checkpoints import Checkpoints, History
from sessrec.modeling.config import Config
from sessrec.modeling.devices import describe_device
from sessrec.models.registry import model_class
from sessrec.progress import Progress
from sessrec.training.fit import fit
from sessrec.workspace import unfinished
from sessrec.workspace.folders import DATASETS, RUNS, as_name, is_name, shortened
from sessrec.workspace.model_code import code_digest
from sessrec.workspace.run_info import RunInfo, identity_of, read_run_info
from sessrec.workspace.runs import Run


@dataclass(frozen=True)
class Plan:
    """A training that can be asked for: the names of a dataset and a model, and how to train it."""

    dataset: str
    model: str
    recipe: str = "fast"
    settings: Mapping[str, Any] = field(default_factory=dict)
    seed: int = 0

    @classmethod
    def from_run(cls, info: RunInfo, changes: Mapping[str, Any]) -> "Plan":
        """The plan that gave the run of this `info`, with `changes` to its settings."""
        defaults = type(info.config).create(info.recipe, {}).model_dump()
        own = {
            key: value for key, value in info.config.model_dump().items() if value != defaults[key]
        }
        return cls(info.dataset, info.model, info.recipe, {**own, **changes}, info.seed)

    def config(self) -> Config:
        """The model's checked settings. Raises if anything but the dataset is wrong."""
        if not 0 <= self.seed < 2**63:
            raise SessrecError(f"The seed is {self.seed}. Use a whole number from 0 to 2^63 - 1.")
        return model_class(self.model).CONFIG.create(self.recipe, self.settings)

    def identity(self, data_hash: str | None = None) -> str:
        """A digest that equal plans share. `data_hash` is by default the stored dataset's."""
        data_hash = data_hash or DATASETS.manifest(self.dataset)["hash"]
        return identity_of(data_hash, self.model, self.config(), self.seed)

    def free_name(self, taken: Container[str] = ()) -> str:
        """A name that says what the run is, that no run has, and that is not `taken`."""
        words = [self.dataset, self.model]
        if self.recipe == "paper":
            words.append("paper")
        words += [describe_settings(self.settings), f"seed={self.seed}" if self.seed else ""]
        name = plain = as_name("-".join(words))
        numbers = itertools.count(2)
        while not is_name(name) or name in taken or (RUNS.root / name).exists():
            name = f"{shortened(plain, 10)}-{next(numbers)}"
        return name

    def train(
        self,
        name: str,
        data: Dataset,
        device: torch.device,
        progress: Progress,
        history: History,
        resumable: bool = True,
    ) -> Run:
        """Train the model, and return its run without storing it.

        Args:
            name: What to call the run.
            data: The plan's dataset.
            device: Where it trains.
            progress: Hears how far each pass is.
            history: Takes a row for each pass.
            resumable: Whether to keep checkpoints in the workspace, which a cluster's worker lacks.
        """
        config, model_type = self.config(), model_class(self.model)
        identity, code = self.identity(data.fingerprint), code_digest(self.model)
        with unfinished.claimed(identity, code) if resumable else nullcontext() as folder:
            checkpoints = Checkpoints(folder)
            model = fit(model_type, config, data, self.seed, device, progress, history, checkpoints)
        info = RunInfo(
            model=self.model,
            settings=config.model_dump(),
            seed=self.seed,
            dataset=self.dataset,
            data_hash=data.fingerprint,
            device=describe_device(device),
            seconds=checkpoints.seconds,
            history=history,
            code=code,
        )
        return Run(name, info, data, model)


def describe_settings(settings: Mapping[str, Any]) -> str:
    """The `settings` as they are typed after --set.

    >>> describe_settings({"k": 0, "time_encoding": False})
    'k=0 time_encoding=false'
    """
    return " ".join(f"{key}={str(value).lower()}" for key, value in settings.items())


def finished_runs() -> dict[str, str]:
    """The name of the run that fulfills each plan's identity, with the code as it is now."""
    found: dict[str, str] = {}
    for name in RUNS.names():
        with suppress(SessrecError):
            info = read_run_info(name)
            if info.is_current:
                found.setdefault(info.identity, name)
    return found
