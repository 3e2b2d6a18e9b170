"""A run: a trained model with its own copy of the data, and the folder that holds both."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import safetensors.torch
import torch

from sessrec.data.arrays import Flags, Ints
from sessrec.data.dataset import Dataset
from sessrec.data.sessions import Examples
from sessrec.data.times import Moment
from sessrec.errors import SessrecError
from sessrec.evaluation.ranks import rank_examples
from sessrec.evaluation.results import Evaluation
from sessrec.evaluation.slices import describe_examples, examples_fingerprint
from sessrec.inference.answers import Answer
from sessrec.inference.lists import ListOptions
from sessrec.ingest.extending import extended
from sessrec.ingest.times.spellings import moment_to_seconds
from sessrec.modeling.config import Config, NeighborConfig
from sessrec.modeling.recommender import Recommender
from sessrec.modeling.tensors import SkipInitialization
from sessrec.models.registry import model_class
from sessrec.once import cached_once
from sessrec.progress import Progress, silent
from sessrec.workspace import unfinished
from sessrec.workspace.datasets import read_dataset, write_dataset
from sessrec.workspace.folders import RUNS
from sessrec.workspace.manifests import WEIGHTS, reporting_damage, write_manifest
from sessrec.workspace.run_info import Changes, RunInfo, original_dataset, read_run_info


class Run:
    """Safe to share between threads: settings and the as-of time are arguments."""

    def __init__(
        self, name: str, info: RunInfo, dataset: Dataset, model: Recommender[Any, Any]
    ) -> None:
        self.name, self.info, self.dataset = name, info, dataset
        self.config: Config = model.config
        self._weights = model

    def __repr__(self) -> str:
        return f"<Run {self.describe()}>"

    def describe(self, changes: Changes | None = None) -> str:
        return f"{self.name} ({self.info.describe(changes or {})})"

    @cached_once
    def _with_training_sessions(self) -> Recommender[Any, Any]:
        return self._weights.indexed(self.dataset.train)

    @cached_once
    def _with_all_sessions(self) -> Recommender[Any, Any]:
        sessions = self.dataset.sessions
        known = sessions.keep_clicks(sessions.items < self.dataset.items.known)
        return self._weights.indexed(known, since=self.dataset.test.times.min(initial=float("inf")))

    def model(self, settings: Config | None = None) -> Recommender[Any, Any]:
        """The model, with the index that the settings ask for."""
        rolling = (settings or self.config).rolling
        return self._with_all_sessions if rolling else self._with_training_sessions

    @cached_once
    def test_examples(self) -> Examples:
        return self.dataset.test.examples(self.dataset.items.known)

    @cached_once
    def described_examples(self) -> pd.DataFrame:
        return describe_examples(self.dataset)

    @cached_once
    def _examples_fingerprint(self) -> str:
        return examples_fingerprint(self.dataset)

    def rank_test(
        self,
        changes: Changes,
        ks: Sequence[int] | None = None,
        progress: Progress = silent,
        listed: Flags | None = None,
    ) -> Ints:
        """[len(ks), test examples] the rank of each true next item."""
        settings = self.config.for_scoring({**changes, "k": max(ks)} if ks else changes)
        if not len(self.test_examples):
            raise SessrecError(
                f"Dataset {self.info.dataset!r} has no test session of two clicks or more. "
                "Give it some in a split column, or import it without one to split it by time."
            )
        return rank_examples(
            self.model(settings), self.test_examples, settings, ks, progress, listed
        )

    def evaluate(self, changes: Sequence[Changes], progress: Progress = silent) -> list[Evaluation]:
        """Scores under each change. Those that differ only in k share one search."""
        wanted = [self.config.for_scoring(change) for change in changes]
        found: dict[Config, Evaluation] = {}
        for settings in wanted:
            if settings in found:
                continue
            has_k = isinstance(settings, NeighborConfig) and "k" in settings.SCORING
            rest = settings.model_dump(include=set(settings.SCORING) - ({"k"} if has_k else set()))
            kin = [other for other in wanted if other.model_dump(include=set(rest)) == rest]
            ks = [other.neighbor_count for other in kin] if has_k else None
            listed = np.zeros((len(kin), self.dataset.items.known), bool)
            ranks = self.rank_test(rest, ks, progress, listed)
            for other, own, items in zip(kin, ranks, listed, strict=False):
                found[other] = Evaluation(
                    self.described_examples, own, float(items.mean()), self._examples_fingerprint
                )
        return [found[settings] for settings in wanted]

    def answer(
        self,
        items: Sequence[str],
        time: float | None,
        changes: Changes,
        top: int | ListOptions = 20,
    ) -> Answer:
        """`time` is on the dataset's own clock; None is just after the indexed log's end."""
        settings = self.config.for_scoring(changes)
        model = self.model(settings)
        time = self.now(settings) if time is None else time
        return Answer(
            model,
            self.dataset,
            items,
            time,
            settings,
            top if isinstance(top, ListOptions) else ListOptions(top),
        )

    def now(self, settings: Config | None = None) -> float:
        """Just after the indexed log's end."""
        ended = self.model(settings).sessions.ended
        return float(ended[np.searchsorted(ended, self.dataset.latest, side="right") - 1] + 1)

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
                "Train it again on both logs."
            )
        dataset = extended(self.dataset, added, catalog)
        known = dataset.items.ids(np.arange(dataset.items.known))
        model = self._weights.renumbered(self.dataset.items.numbers(known))
        recorded = self.info.model_dump(exclude={"created", "sessrec"})
        # Its data is no stored dataset, and must not pass for the one that it began as.
        original = original_dataset(self.name, self.info)
        about = {
            "dataset": f"{original}+{name}",
            "data_hash": dataset.fingerprint,
            "extends": self.name,
            "trained_on": original,
        }
        return Run(name, RunInfo(**{**recorded, **about}), dataset, model)

    def weights(self) -> bytes:
        return safetensors.torch.save(self._weights.export_weights())

    @classmethod
    def restored(
        cls, name: str, info: RunInfo, dataset: Dataset, weights: bytes, device: torch.device
    ) -> "Run":
        with reporting_damage(RUNS.root / name, safetensors.SafetensorError, RuntimeError):
            with SkipInitialization():
                model = model_class(info.model)(info.config, dataset.items.known, dataset.timed)
            model.import_weights(safetensors.torch.load(weights))
        return cls(name, info, dataset, model.to(device))

    def save(self) -> None:
        write_run(self.name, self.info, self.weights(), self.dataset)
        self.info = read_run_info(self.name)


def write_run(name: str, info: RunInfo, weights: bytes, dataset: Dataset) -> None:
    with RUNS.creating(name) as folder:
        (folder / WEIGHTS).write_bytes(weights)
        write_dataset(dataset, folder / "data")
        write_manifest(folder, "run", info.model_dump(mode="json"))
    unfinished.discard(info.identity)


def read_weights(name: str) -> bytes:
    """Of a run whose every file is as it was written."""
    RUNS.manifest(name)
    with reporting_damage(folder := RUNS.existing(name)):
        return (folder / WEIGHTS).read_bytes()


def load_run(name: str, device: torch.device) -> Run:
    info, weights = read_run_info(name), read_weights(name)
    dataset = read_dataset(RUNS.existing(name) / "data", verify=False)
    return Run.restored(name, info, dataset, weights, device)
