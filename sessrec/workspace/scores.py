"""Test ranks, kept so that no run is scored twice. They are derived, and safe to delete."""

import hashlib
import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import pandas as pd

from sessrec import __version__
from sessrec.errors import SessrecError
from sessrec.evaluation.exporting import save
from sessrec.evaluation.scores import Scores
from sessrec.progress import Progress, silent
from sessrec.workspace.folders import home
from sessrec.workspace.run_info import Changes, RunInfo
from sessrec.workspace.runs import Run


def _path(info: RunInfo, changes: Changes) -> Path:
    """By what the run is and not by its name, which another run may take later."""
    settings = info.config.for_scoring(changes).model_dump()
    run = [info.created.isoformat(), info.data_hash, info.model, info.seed]
    digest = hashlib.sha256(json.dumps([__version__, *run, settings]).encode())
    return home() / "scores" / f"{digest.hexdigest()}.parquet"


def are_stored(info: RunInfo, changes: Changes) -> bool:
    return _path(info, changes).exists()


def stored_scores(info: RunInfo, changes: Changes) -> Scores | None:
    try:
        table = pd.read_parquet(_path(info, changes))
        about, table.attrs = table.attrs, {}
        ranks = table.pop("rank").to_numpy()
        return Scores(table, ranks, about["coverage"], about["fingerprint"])
    except (OSError, ValueError, KeyError):
        return None


def store_scores(info: RunInfo, changes: Changes, scores: Scores) -> None:
    path, table = _path(info, changes), scores.examples.assign(rank=scores.ranks)
    table.attrs = {"coverage": scores.coverage, "fingerprint": scores.fingerprint}
    with suppress(OSError, SessrecError):  # A full or read-only workspace can still be scored.
        path.parent.mkdir(exist_ok=True)
        save(table, path)


def scores_of(run: Run, changes: Sequence[Changes], progress: Progress = silent) -> list[Scores]:
    """The run's scores under each change of settings, computed only where they are not stored."""
    found = {at: stored_scores(run.info, change) for at, change in enumerate(changes)}
    missing = [at for at, scores in found.items() if scores is None]
    for at, scores in zip(
        missing, run.score([changes[at] for at in missing], progress), strict=True
    ):
        store_scores(run.info, changes[at], scores)
        found[at] = scores
    return [scores for scores in found.values() if scores]
