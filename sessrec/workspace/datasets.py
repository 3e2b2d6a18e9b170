"""A dataset's folder: `dataset.json` and its Parquet tables."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd

from sessrec.data.arrays import offsets_of
from sessrec.data.dataset import Dataset
from sessrec.data.sessions import Sessions
from sessrec.data.vocabulary import Vocabulary
from sessrec.workspace.folders import DATASETS
from sessrec.workspace.manifests import read_manifest, reporting_damage, write_manifest

_CATALOG = "catalog.parquet"


def write_dataset(dataset: Dataset, folder: Path) -> None:
    """Write the tables and the manifest of the `dataset` into the `folder`."""
    sessions = dataset.sessions
    tables = {
        "items": dataset.items.table,
        "clicks": pd.DataFrame({"item": sessions.items, "time": sessions.times}, copy=False),
        "sessions": pd.DataFrame(
            {
                "session_id": dataset.session_ids,
                "clicks": sessions.lengths,
                "ended": sessions.ended,
                "is_test": dataset.is_test,
            }
        ),
    }
    if dataset.spare_catalog is not None and len(dataset.spare_catalog):
        tables["catalog"] = dataset.spare_catalog
    folder.mkdir(exist_ok=True)
    with ThreadPoolExecutor(1) as pool:
        summary = pool.submit(dataset.summary)
        for name, table in tables.items():
            # Dictionaries would take most of the time, and save nothing on times and ids.
            table.to_parquet(
                folder / f"{name}.parquet", index=False, compression="zstd", use_dictionary=False
            )
    write_manifest(folder, "dataset", summary.result())


def read_dataset(folder: Path, verify: bool = True) -> Dataset:
    """Read the dataset in the `folder`. Without `verify`, its files' digests are not checked."""
    manifest = read_manifest(folder, "dataset", verify)
    with reporting_damage(folder):
        items, clicks, sessions = (
            pd.read_parquet(folder / f"{name}.parquet") for name in ("items", "clicks", "sessions")
        )
        return Dataset(
            Sessions(
                clicks["item"].to_numpy(np.int64, copy=True),
                clicks["time"].to_numpy(np.float64, copy=True),
                offsets_of(sessions["clicks"].to_numpy(np.int64)),
                sessions["ended"].to_numpy(np.float64, copy=True),
                np.arange(len(sessions)),
            ),
            pd.Index(sessions["session_id"]),
            sessions["is_test"].to_numpy(bool),
            Vocabulary(items),
            manifest["timed"],
            manifest["simulated"],
            manifest["dropped"],
            manifest.get("reading", {}),
            pd.read_parquet(folder / _CATALOG) if _CATALOG in manifest["files"] else None,
        )


def save_dataset(dataset: Dataset, name: str) -> None:
    """Store the `dataset` in the workspace, under a `name` that no other has."""
    with DATASETS.creating(name) as folder:
        write_dataset(dataset, folder)


def load_dataset(name: str) -> Dataset:
    """Open the workspace's dataset of this `name`."""
    return read_dataset(DATASETS.existing(name))
