"""What a run is, as its `run.json` says: enough to list and to label it without its weights."""

import hashlib
from collections.abc import Mapping
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

from pydantic import BaseModel, Field

from sessrec import __version__
from sessrec.errors import SessrecError
from sessrec.models.config import Config
from sessrec.models.registry import MODELS, model_kind
from sessrec.workspace.folders import RUNS
from sessrec.workspace.manifests import reading

Changes = Mapping[str, Any]
"""Settings to score a trained model with, in place of its own."""


def identity_of(data_hash: str, model: str, config: Config, seed: int) -> str:
    """Trainings with one identity give the same run."""
    text = f"{data_hash} {model} {config.model_dump_json()} {seed}"
    return hashlib.sha256(text.encode()).hexdigest()


class RunInfo(BaseModel):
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
    sessrec: str = __version__

    @property
    def recipe(self) -> str:
        return self.config.recipe

    @cached_property
    def config(self) -> Config:
        return model_kind(self.model).config(**self.settings)

    @property
    def identity(self) -> str:
        return identity_of(self.data_hash, self.model, self.config, self.seed)

    def describe(self, changes: Changes) -> str:
        """A label for results: it names the recipe, and an index that holds test sessions."""
        notes = [f"{self.model} on {self.dataset}", f"{self.recipe} recipe"]
        notes += [
            f"rescored with {key}={value}" for key, value in changes.items() if key != "index"
        ]
        if self.extends:
            notes.append(f"extends {self.extends}")
        if self.config.for_scoring(changes).rolling:
            notes.append("rolling index")
        return ", ".join(notes)


def read_run_info(name: str) -> RunInfo:
    with reading(folder := RUNS.existing(name)):
        info = RunInfo.model_validate(RUNS.manifest(name))
        kind = MODELS.get(info.model)
        if not kind or info.settings.keys() - kind.config.model_fields.keys():
            raise SessrecError(
                f"{folder} is a run of {info.model} from sessrec {info.sessrec}, and this sessrec "
                "lacks that model or one of its settings. Upgrade sessrec to open it."
            )
        info.config  # noqa: B018 (values that the model does not take are damage too)
    return info
