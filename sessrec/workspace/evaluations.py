"""Evaluations, kept in `scores/` so that none is computed twice. They are safe to delete."""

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
    """A digest of all that an evaluation depends on: a run's `info`, the `changes`, and the code.

    The run's name is no part of it, as another run may take that.
    """
    settings = info.config.for_scoring(changes).model_dump()
    run = [info.created.isoformat(), info.data_hash, info.model, info.weights_hash]
    code = [__version__, code_digest(info.model)]
    return hashlib.sha256(json.dumps([*run, *code, settings]).encode()).hexdigest()


def _path(info: RunInfo, changes: Changes) -> Path:
    return home() / "scores" / f"{evaluation_key(info, changes)}.parquet"


def _checksum(path: Path, evaluation: Evaluation) -> str:
    """Parquet has none of its own for a whole file. The name counts, as it says whose it is."""
    table = evaluation.examples.assign(rank=evaluation.ranks)
    about = [path.name, evaluation.coverage, evaluation.fingerprint, table.dtypes.to_dict()]
    rows = pd.util.hash_pandas_object(table, index=False).to_numpy()
    return hashlib.sha256(repr(about).encode() + rows.tobytes()).hexdigest()


def has_stored_evaluation(info: RunInfo, changes: Changes) -> bool:
    """Whether the run of this `info` has one under these `changes`. Its file is not read."""
    return _path(info, changes).exists()


def stored_evaluation(info: RunInfo, changes: Changes) -> Evaluation | None:
    """That of the run of this `info` under these `changes`; None if it is missing or damaged."""
    path = _path(info, changes)
    try:
        table = pd.read_parquet(path)
        about, table.attrs = table.attrs, {}
        ranks = table.pop("rank").to_numpy()
        evaluation = Evaluation(table, ranks, about["coverage"], about["fingerprint"])
        return evaluation if about["checksum"] == _checksum(path, evaluation) else None
    except Exception:  # A damaged file can raise nearly anything.
        return None


def store_evaluation(info: RunInfo, changes: Changes, evaluation: Evaluation) -> None:
    """Keep the `evaluation` of the run of this `info` under these `changes`, if there is room."""
    path, table = _path(info, changes), evaluation.examples.assign(rank=evaluation.ranks)
    table.attrs = {
        "coverage": evaluation.coverage,
        "fingerprint": evaluation.fingerprint,
        "checksum": _checksum(path, evaluation),
    }
    with suppress(OSError, SessrecError):  # A full or read-only workspace can still be scored.
        path.parent.mkdir(exist_ok=True)
        save_table(table, path)


def evaluate_and_store(
    run: Run, changes: Sequence[Changes], progress: Progress = silent
) -> list[Evaluation]:
    """The evaluation of the `run` under each of the `changes`.

    Only those that are not stored are computed, with reports to `progress`.
    """
    # A program may have changed the weights since it opened the run.
    info = run.info.model_copy(update={"weights_hash": hashlib.sha256(run.weights()).hexdigest()})
    found = [stored_evaluation(info, change) for change in changes]
    missing = [at for at, evaluation in enumerate(found) if evaluation is None]
    computed = run.evaluate([changes[at] for at in missing], progress)
    for at, evaluation in zip(missing, computed, strict=True):
        store_evaluation(info, changes[at], evaluation)
        found[at] = evaluation
    return [evaluation for evaluation in found if evaluation]
