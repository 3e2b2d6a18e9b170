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
    """A trained model with its dataset. Threads can share it: settings and times are arguments.

    Args:
        name: That of its folder.
        info: What its `run.json` holds.
        dataset: Its own copy of the data.
        model: The trained model, without an index.
    """

    def __init__(
        self, name: str, info: RunInfo, dataset: Dataset, model: Recommender[Any, Any]
    ) -> None:
        self.name, self.info, self.dataset = name, info, dataset
        self.config: Config = model.config
        self._weights = model

    def __repr__(self) -> str:
        return f"<Run {self.describe()}>"

    def describe(self, changes: Changes | None = None) -> str:
        """Its name and what it is, as a label for results under these `changes`."""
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
        """The model, with the index that the `settings` ask for; by default, its own do."""
        rolling = (settings or self.config).rolling
        return self._with_all_sessions if rolling else self._with_training_sessions

    @cached_once
    def test_examples(self) -> Examples:
        """Each prefix of a test session, with its next click."""
        return self.dataset.test.examples(self.dataset.items.known)

    @cached_once
    def described_examples(self) -> pd.DataFrame:
        """A row for each test example, as `describe_examples` gives it."""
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
        """[len(ks), test examples] the rank of each true next item.

        Args:
            changes: To the model's settings.
            ks: Neighbor counts to rank with, after one search. By default, that of the settings.
            progress: Hears how many examples are done.
            listed: As for `rank_examples`.
        """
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
        """Evaluate on the test set under each of the `changes`, with reports to `progress`.

        Those that differ only in the number of neighbors share one search.
        """
        configs = [self.config.for_scoring(change) for change in changes]
        shares_search = isinstance(self.config, NeighborConfig) and "k" in self.config.SCORING
        keys = set(self.config.SCORING) - {"k"} if shares_search else set(self.config.SCORING)
        groups: dict[str, list[int]] = {}
        for place, config in enumerate(configs):
            groups.setdefault(config.model_dump_json(include=keys), []).append(place)
        found: dict[int, Evaluation] = {}
        for places in groups.values():
            ks = [configs[place].neighbor_count for place in places] if shares_search else None
            listed = np.zeros((len(ks) if ks else 1, self.dataset.items.known), bool)
            common = configs[places[0]].model_dump(include=keys)
            ranks = self.rank_test(common, ks, progress, listed)
            for at, place in enumerate(places):
                row = at if shares_search else 0
                coverage = float(listed[row].mean())
                found[place] = Evaluation(
                    self.described_examples, ranks[row], coverage, self._examples_fingerprint
                )
        return [found[place] for place in range(len(configs))]

    def answer(
        self,
        items: Sequence[str],
        time: float | None,
        changes: Changes,
        top: int | ListOptions = 20,
    ) -> Answer:
        """Recommend for one session, and explain it.

        Args:
            items: The session's ids, oldest first.
            time: On the dataset's own clock. None is just after the indexed log's end.
            changes: To the model's settings.
            top: How many items to list, or further options for the list.
        """
        settings = self.config.for_scoring(changes)
        model = self.model(settings)
        time = self.now(settings) if time is None else time
        list_options = top if isinstance(top, ListOptions) else ListOptions(top)
        return Answer(model, self.dataset, items, time, settings, list_options)

    def now(self, settings: Config | None = None) -> float:
        """The time just after the end of the log that the `settings` have indexed."""
        ended = self.model(settings).sessions.ended
        return float(ended[np.searchsorted(ended, self.dataset.latest, side="right") - 1] + 1)

    def clock_time(self, at: Moment | None) -> float | None:
        """A user's as-of time `at` on the dataset's clock, in seconds."""
        if at is not None and not self.dataset.timed:
            raise SessrecError(f"Dataset {self.info.dataset!r} has no times. Leave out --at.")
        return None if at is None else moment_to_seconds(at)

    def extended(self, name: str, added: Dataset, catalog: pd.DataFrame | None) -> "Run":
        """A run called `name`, with the same weights and the `added` sessions in its index too.

        The `catalog` has names and categories of new items.
        """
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
        """The content of its `weights.safetensors`."""
        return safetensors.torch.save(self._weights.export_weights())

    @classmethod
    def restored(
        cls, name: str, info: RunInfo, dataset: Dataset, weights: bytes, device: torch.device
    ) -> "Run":
        """The run of this `name`, `info` and `dataset`, with stored `weights` on the `device`."""
        with reporting_damage(RUNS.root / name, safetensors.SafetensorError):
            tensors = safetensors.torch.load(weights)
        with SkipInitialization():
            model = model_class(info.model)(info.config, dataset.items.known, dataset.timed)
        try:
            model.import_weights(tensors)
        except (RuntimeError, KeyError) as error:
            mismatch = str(error).splitlines()[:2][-1].strip()
            raise SessrecError(
                f"The weights of {name} do not fit the present code of {info.model} ({mismatch}). "
                "Use the code that trained it, or train it again."
            ) from error
        return cls(name, info, dataset, model.to(device))

    def save(self) -> None:
        """Store it in the workspace under its name."""
        write_run(self.name, self.info, self.weights(), self.dataset)
        self.info = read_run_info(self.name)


def write_run(name: str, info: RunInfo, weights: bytes, dataset: Dataset) -> None:
    """Store a run's `info`, `weights` and `dataset` under the `name`, and drop its checkpoints."""
    with RUNS.creating(name) as folder:
        (folder / WEIGHTS).write_bytes(weights)
        write_dataset(dataset, folder / "data")
        write_manifest(folder, "run", info.model_dump(mode="json"))
    unfinished.discard(info.identity)


def read_weights(name: str) -> bytes:
    """The weights of the run of this `name`, whose every file is checked first."""
    RUNS.manifest(name)
    folder = RUNS.existing(name)
    with reporting_damage(folder):
        return (folder / WEIGHTS).read_bytes()


def load_run(name: str, device: torch.device) -> Run:
    """Open the stored run of this `name`, with its model on the `device`."""
    info, weights = read_run_info(name), read_weights(name)
    dataset = read_dataset(RUNS.existing(name) / "data", verify=False)
    return Run.restored(name, info, dataset, weights, device)
