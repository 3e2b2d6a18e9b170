"""The verbs that run a model, for Python. Tables come back as pandas frames."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from time import perf_counter
from typing import Any

import pandas as pd

from sessrec.data.preparing import prepare
from sessrec.data.reading import Source, read_catalog
from sessrec.data.times import Moment
from sessrec.errors import SessrecError
from sessrec.evaluation import metrics
from sessrec.evaluation.answers import Answer
from sessrec.models.devices import choose_device, describe_device
from sessrec.models.registry import model_kind
from sessrec.progress import Progress, silent
from sessrec.training.fit import fit
from sessrec.workspace.datasets import load_dataset
from sessrec.workspace.folders import RUNS
from sessrec.workspace.importing import read_log
from sessrec.workspace.runs import Run, RunInfo, load_run

Settings = Mapping[str, Any] | None


def train(
    dataset: str,
    *,
    name: str,
    model: str = "intent-vote",
    recipe: str = "fast",
    seed: int = 0,
    settings: Settings = None,
    device: str = "auto",
    progress: Progress = silent,
) -> Run:
    """Train a model on an imported dataset, and store it as the run `name`."""
    kind = model_kind(model)
    config = kind.config.create(recipe, settings or {})
    if not 0 <= seed < 2**63:
        raise SessrecError(f"The seed is {seed}. Use a whole number from 0 to 2^63 - 1.")
    RUNS.vacant(name)
    chosen, data = choose_device(device), load_dataset(dataset)
    start = perf_counter()
    trained, history = fit(kind.model, config, data, seed, chosen, progress)
    info = RunInfo(
        model=model,
        settings=config.model_dump(),
        seed=seed,
        dataset=dataset,
        data_hash=data.fingerprint,
        device=describe_device(chosen),
        seconds=perf_counter() - start,
        history=history,
    )
    run = Run(name, info, data, trained)
    run.save()
    return run


def extend(
    run: str | Run,
    log: Source | Iterable[Source],
    *,
    name: str,
    catalog: Source | None = None,
    session: str | None = None,
    item: str | None = None,
    time: str | None = None,
    order: str | None = None,
    split: str | None = None,
    device: str = "auto",
) -> Run:
    """Add a log's sessions to a run's index without training, and store that as the run `name`.

    The log is read as by `import_log`. Nothing is filtered, and only a split column holds any out.
    """
    RUNS.vacant(name)
    run = load(run, device)
    clicks = read_log(log, session=session, item=item, time=time, order=order, split=split)
    clicks["is_test"] = clicks.get("is_test", False)
    result = run.extended(name, prepare(clicks), None if catalog is None else read_catalog(catalog))
    result.save()
    return result


def load(run: str | Run, device: str = "auto") -> Run:
    """Open a stored run. Pass the result to the other verbs to open it only once."""
    return run if isinstance(run, Run) else load_run(run, choose_device(device))


def evaluate(
    run: str | Run,
    *,
    by: str | None = None,
    settings: Settings = None,
    device: str = "auto",
    progress: Progress = silent,
) -> pd.DataFrame:
    """`examples` and every metric on the test set: one row, or one for each prefix `length`."""
    if by not in (None, "length"):
        raise SessrecError(f"Metrics cannot be split by {by!r}. Use by='length'.")
    run = load(run, device)
    ranks = run.rank_test(settings or {}, progress=progress)[0]
    if by:
        return metrics.by_group(ranks, run.test_examples.lengths, by)
    return pd.DataFrame([{"examples": len(ranks), **metrics.overall(ranks)}])


def explain(
    run: str | Run,
    items: Sequence[str],
    *,
    top: int = 20,
    at: Moment | None = None,
    settings: Settings = None,
    device: str = "auto",
) -> Answer:
    """Recommendations for a session, with its intent, its neighbors and each score's parts."""
    if isinstance(items, str):
        raise SessrecError(f"Give the session as a list of item ids, such as [{items!r}].")
    run = load(run, device)
    return run.answer([str(item) for item in items], run.clock_time(at), settings or {}, top)


def recommend(
    run: str | Run,
    items: Sequence[str],
    *,
    top: int = 20,
    at: Moment | None = None,
    settings: Settings = None,
    device: str = "auto",
) -> pd.DataFrame:
    """The best next items for a session: `rank`, `item`, `name`, `category` and `score`."""
    answer = explain(run, items, top=top, at=at, settings=settings, device=device)
    if answer.notice:
        warnings.warn(answer.notice, stacklevel=2)
    return answer.recommendations
