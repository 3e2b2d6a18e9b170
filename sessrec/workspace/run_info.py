"""What a run is, as its `run.json` says: enough to list and to label it without its weights."""

import hashlib
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

from pydantic import BaseModel, Field

from sessrec import __version__
from sessrec.errors import SessrecError
from sessrec.modeling.config import Config, NeighborConfig
from sessrec.models.discovery import VARIABLE
from sessrec.models.registry import find_model, model_class, plugin_problems
from sessrec.workspace.folders import DATASETS, RUNS
from sessrec.workspace.manifests import WEIGHTS, reporting_damage
from sessrec.workspace.model_code import code_digest

Changes = Mapping[str, Any]
"""Settings to score a trained model with, in place of its own."""


def identity_of(data_hash: str, model: str, config: Config, seed: int) -> str:
    """A digest of the `data_hash`, `model`, `config` and `seed` of a training.

    Trainings with one identity, by the same code, give the same run.
    """
    text = f"{data_hash} {model} {config.model_dump_json()} {seed}"
    return hashlib.sha256(text.encode()).hexdigest()


class RunInfo(BaseModel):
    """What a run was trained on, how, and at what cost. docs/workspace.md lists the fields."""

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
    trained_on: str | None = None
    """If so, the dataset that they were trained on."""
    code: str | None = None
    """The digest of the code that trained it. 0.1.0 recorded none."""
    weights_hash: str = Field("", exclude=True)
    """Of its stored weights, from the manifest's `files`."""
    created: datetime = Field(default_factory=lambda: datetime.now(UTC))
    sessrec: str = __version__

    @property
    def recipe(self) -> str:
        return self.config.recipe

    @cached_property
    def config(self) -> Config:
        return model_class(self.model).CONFIG(**self.settings)

    @property
    def identity(self) -> str:
        return identity_of(self.data_hash, self.model, self.config, self.seed)

    @property
    def is_current(self) -> bool:
        """Whether a training with its identity would give this run now."""
        return not self.extends and self.code == code_digest(self.model)

    def describe(self, changes: Changes) -> str:
        """A label for results under these `changes`, with the recipe and any rolling index."""
        notes = [f"{self.model} on {self.dataset}", f"{self.recipe} recipe"]
        for key, value in changes.items():
            if not (key == "index" and isinstance(self.config, NeighborConfig)):  # Noted below.
                notes.append(f"rescored with {key}={value}")
        if self.extends:
            notes.append(f"extends {self.extends}")
        if self.config.for_scoring(changes).rolling:
            notes.append("rolling index")
        return ", ".join(notes)


def read_run_info(name: str) -> RunInfo:
    """Read and check the run of this `name`, whose model must be installed."""
    folder = RUNS.existing(name)
    with reporting_damage(folder):
        manifest = RUNS.manifest(name)
        weights_hash = manifest["files"][WEIGHTS]["sha256"]
        info = RunInfo.model_validate({**manifest, "weights_hash": weights_hash})
        upgrade = ""
        if info.sessrec != __version__:
            upgrade = f" It is from sessrec {info.sessrec}: if that is newer, upgrade sessrec."
        if not (model := find_model(info.model)):
            absent = (
                f"{folder} is a run of the model {info.model!r}, which is not installed. If it is "
                f"a plug-in, install it or list its file in ${VARIABLE}.{upgrade}"
            )
            raise SessrecError(" ".join([*plugin_problems(), absent]))
        if lacking := sorted(info.settings.keys() - model.CONFIG.model_fields.keys()):
            raise SessrecError(
                f"{folder} has the setting {lacking[0]!r}, which {info.model} now lacks. "
                f"Use the code that trained it, or train it again.{upgrade}"
            )
        info.config  # noqa: B018 (values that the model does not take are damage too)
    return info


def original_dataset(name: str, info: RunInfo) -> str:
    """The dataset on which the run of this `name` and `info` was trained, before any `extend`."""
    if info.trained_on or not info.extends:
        return info.trained_on or info.dataset
    # 0.1.0 kept only the label DATASET+RUN+RUN..., in which any name may hold a + of its own.
    with suppress(SessrecError):
        parent = read_run_info(info.extends)
        if parent.seconds == info.seconds and info.dataset.startswith(f"{parent.dataset}+"):
            return original_dataset(info.extends, parent)
    label = info.dataset.removesuffix(f"+{name}")
    if label == info.dataset:  # The run has been renamed.
        label = label.rpartition("+")[0]
    stored = [other for other in DATASETS.names() if f"{label}+".startswith(f"{other}+")]
    return max(stored, key=len, default=label.removesuffix(f"+{info.extends}"))
