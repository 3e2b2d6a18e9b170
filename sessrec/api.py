"""The verbs that run a model, for Python. Tables come back as pandas frames."""

import itertools
import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import pandas as pd

from sessrec.data.preparing import prepare
from sessrec.data.reading import Source, read_catalog
from sessrec.data.times import Moment
from sessrec.errors import SessrecError
from sessrec.evaluation.answers import Answer
from sessrec.evaluation.comparing import paired_differences
from sessrec.evaluation.metrics import HEADLINE
from sessrec.evaluation.scores import Scores
from sessrec.models.devices import choose_device
from sessrec.progress import Progress, prefixed, silent
from sessrec.training.trainer import History
from sessrec.workspace.datasets import load_dataset
from sessrec.workspace.folders import RUNS
from sessrec.workspace.importing import read_log
from sessrec.workspace.plans import Plan
from sessrec.workspace.runs import Run, load_run, read_run_info
from sessrec.workspace.scores import scores_of, stored_scores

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
    history: History | None = None,
) -> Run:
    """Train a model on an imported dataset, and store it as the run `name`.

    Each pass's loss and validation metrics are appended to `history` as they come.
    """
    plan = Plan(dataset, model, recipe, settings or {}, seed)
    plan.config()
    RUNS.vacant(name)
    chosen = choose_device(device)
    run = plan.train(
        name, load_dataset(dataset), chosen, progress, [] if history is None else history
    )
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
    """`examples` and every metric on the test set, with `_low` and `_high` for its 95% interval.

    One row, or one for each group `by` the prefix's `length`, or the target's `repeat` or
    `popularity`.
    """
    return scores(run, settings, device, progress).summary(by)


def ranks(
    run: str | Run, *, settings: Settings = None, device: str = "auto", progress: Progress = silent
) -> pd.DataFrame:
    """Each test example's `session`, `length`, `target`, `repeat`, `popularity` and `rank`."""
    return scores(run, settings, device, progress).table()


def compare(
    *runs: str | Run,
    metrics: Sequence[str] = HEADLINE,
    by: str | None = None,
    device: str = "auto",
    progress: Progress = silent,
) -> pd.DataFrame:
    """Each run minus each later one, paired by example, with intervals and corrected t-tests."""
    named = {run.name if isinstance(run, Run) else run: run for run in runs}
    if len(named) < 2 or len(named) < len(runs):
        raise SessrecError("Give two or more runs to compare, each of them once.")
    scored = {
        name: scores(run, None, device, prefixed(progress, f"{name}: "))
        for name, run in named.items()
    }
    return paired_differences(scored, list(itertools.combinations(scored, 2)), metrics, by)


def scores(run: str | Run, settings: Settings, device: str, progress: Progress) -> Scores:
    choose_device(device)
    stored = None if isinstance(run, Run) else stored_scores(read_run_info(run), settings or {})
    return stored or scores_of(load(run, device), [settings or {}], progress)[0]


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
