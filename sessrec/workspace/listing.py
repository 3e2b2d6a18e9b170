"""What the workspace holds, and which of its folders are not as sessrec wrote them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import pandas as pd

from sessrec.errors import SessrecError
from sessrec.workspace.folders import DATASETS, RUNS, FolderStore
from sessrec.workspace.manifests import read_manifest, reporting_damage


@dataclass(frozen=True)
class Contents:
    """The workspace's datasets and runs, a row for each."""

    datasets: pd.DataFrame
    runs: pd.DataFrame
    problems: list[str]  # One for each folder that cannot be opened.


def _check_settings(run: str) -> None:
    """Only where no checksum vouches for them, because importing the models takes seconds."""
    from sessrec.workspace.run_info import read_run_info

    read_run_info(run)


def contents() -> Contents:
    """List the workspace, and check each folder against its manifest."""
    problems = []

    def table(store: FolderStore, columns: dict[str, Callable[[Any], Any]]) -> pd.DataFrame:
        rows = []
        for folder in store.folders():
            try:
                store.check_name(folder.name)
                with reporting_damage(folder):
                    manifest = read_manifest(folder, store.kind)
                    if store is RUNS and "checksum" not in manifest:
                        _check_settings(folder.name)
                    rows.append([folder.name, *(read(manifest) for read in columns.values())])
            except SessrecError as error:
                problems.append(str(error))
        return pd.DataFrame(rows, columns=["name", *columns])

    datasets = table(
        DATASETS,
        {
            "clicks": lambda manifest: manifest["clicks"],
            "items": lambda manifest: manifest["items"],
            "train_sessions": lambda manifest: manifest["train"]["sessions"],
            "test_sessions": lambda manifest: manifest["test"]["sessions"],
            "simulated": lambda manifest: manifest["simulated"],
        },
    )
    runs = table(
        RUNS,
        {
            "model": lambda manifest: manifest["model"],
            "recipe": lambda manifest: manifest["settings"]["recipe"],
            "dataset": lambda manifest: manifest["dataset"],
            "seconds": lambda manifest: manifest["seconds"],
            "data_hash": lambda manifest: manifest["data_hash"][:12],
        },
    )
    return Contents(datasets, runs, problems)
