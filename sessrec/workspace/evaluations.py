"""Test ranks, kept so that no run is scored twice. They are derived, and safe to delete."""

import hashlib
import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import pandas as pd

from sessrec import __version__
from sessrec.errors import SessrecError
from sessrec.evaluation.exporting import save_table
from sessrec.evaluation.results import Evaluation
from sessrec.progress import Progress, silent
from sessrec.workspace.folders import home
from sessrec.workspace.model_code import code_digest
from sessrec.workspace.run_info import Changes, RunInfo
from sessrec.workspace.runs import Run


def evaluation_key(info: RunInfo, changes: Changes) -> str:
    """A digest of all that the scores depend on. The run's name, which another may take, is not."""
    settings = info.config.for_scoring(changes).model_dump()
    run = [info.created.isoformat(), info.data_hash, info.model, info.weights_hash]
    code = [__version__, code_digest(info.model)]
    return hashlib.sha256(json.dumps([*run, *code, settings]).encode()).hexdigest()


def _path(info: RunInfo, changes: Changes) -> Path:
    return home() / "scores" / f"{evaluation_key(info, changes)}.parquet"


def _checksum(path: Path, scores: Evaluation) -> str:
    """Parquet has none of its own for a whole file. The name counts, as it says whose they are."""
    table = scores.examples.assign(rank=scores.ranks)
    about = [path.name, scores.coverage, scores.fingerprint, table.dtypes.to_dict()]
    rows = pd.util.hash_pandas_object(table, index=False).to_numpy()
    return hashlib.sha256(repr(about).encode() + rows.tobytes()).hexdigest()


def has_stored_evaluation(info: RunInfo, changes: Changes) -> bool:
    return _path(info, changes).exists()


def stored_evaluation(info: RunInfo, changes: Changes) -> Evaluation | None:
    """None if there are none, or if their file is not as it was written."""
    path = _path(info, changes)
    try:
        table = pd.read_parquet(path)
        about, table.attrs = table.attrs, {}
        ranks = table.pop("rank").to_numpy()
        scores = Evaluation(table, ranks, about["coverage"], about["fingerprint"])
        return scores if about["checksum"] == _checksum(path, scores) else None
    except Exception:  # A damaged file can raise nearly anything.
        return None


def store_evaluation(info: RunInfo, changes: Changes, scores: Evaluation) -> None:
    path, table = _path(info, changes), scores.examples.assign(rank=scores.ranks)
    table.attrs = {
        "coverage": scores.coverage,
        "fingerprint": scores.fingerprint,
        "checksum": _checksum(path, scores),
    }
    with suppress(OSError, SessrecError):  # A full or read-only workspace can still be scored.
        path.parent.mkdir(exist_ok=True)
        save_table(table, path)


def evaluate_and_store(
    run: Run, changes: Sequence[Changes], progress: Progress = silent
) -> list[Evaluation]:
    """The run's scores under each change of settings, computed only where they are not stored."""
    # A program may have changed the weights since it opened the run.
    info = run.info.model_copy(update={"weights_hash": hashlib.sha256(run.weights()).hexdigest()})
    found = {at: stored_evaluation(info, change) for at, change in enumerate(changes)}
    missing = [at for at, scores in found.items() if scores is None]
    for at, scores in zip(
        missing, run.evaluate([changes[at] for at in missing], progress), strict=True
    ):
        store_evaluation(info, changes[at], scores)
        found[at] = scores
    return [scores for scores in found.values() if scores]
