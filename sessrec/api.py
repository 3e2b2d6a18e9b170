"""The verbs that run a model, for Python. Tables come back as pandas frames."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from sessrec.data.times import Moment
from sessrec.errors import SessrecError
from sessrec.evaluation.comparing import paired_differences
from sessrec.evaluation.metrics import HEADLINE
from sessrec.evaluation.results import Evaluation
from sessrec.inference import bulk
from sessrec.inference.answers import Answer
from sessrec.inference.lists import ListOptions
from sessrec.ingest.catalogs import read_catalog, read_item_list
from sessrec.ingest.formats.tables import Source
from sessrec.ingest.limits import check_typed_session
from sessrec.ingest.loading import Log, load_sessions
from sessrec.modeling.checkpoints import History
from sessrec.modeling.devices import choose_device
from sessrec.models.default import DEFAULT_MODEL
from sessrec.progress import Progress, prefixed, silent
from sessrec.workspace.datasets import load_dataset
from sessrec.workspace.evaluations import evaluate_and_store, stored_evaluation
from sessrec.workspace.folders import RUNS
from sessrec.workspace.plans import Plan
from sessrec.workspace.run_info import read_run_info
from sessrec.workspace.runs import Run, load_run

Settings = Mapping[str, Any] | None
Items = Source | Iterable[str] | None


def train(
    dataset: str,
    *,
    name: str,
    model: str = DEFAULT_MODEL,
    recipe: str = "fast",
    seed: int = 0,
    settings: Settings = None,
    device: str = "auto",
    progress: Progress = silent,
    history: History | None = None,
) -> Run:
    """Train a model on an imported dataset, and store it as the run `name`.

    A training that was stopped goes on from its last finished epoch.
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
    log: Log,
    *,
    name: str,
    catalog: Source | None = None,
    device: str = "auto",
    **options: Any,
) -> Run:
    """Add a log's sessions to a run's index without training, and store that as the run `name`.

    The log is read as the run's dataset was, unless `options` of `import_log` say otherwise.
    Nothing is filtered, and only a given split holds any sessions out.
    """
    RUNS.vacant(name)
    items = None if catalog is None else read_catalog(catalog, options.get("encoding"))
    run = load(run, device)
    result = run.extended(name, load_sessions(log, run.dataset, **options), items)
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
    return evaluation_of(run, settings, device, progress).summary(by)


def ranks(
    run: str | Run, *, settings: Settings = None, device: str = "auto", progress: Progress = silent
) -> pd.DataFrame:
    """Each test example's `session`, `length`, `target`, `repeat`, `popularity` and `rank`."""
    return evaluation_of(run, settings, device, progress).table()


def compare(
    *runs: str | Run,
    metrics: Sequence[str] = HEADLINE,
    by: str | None = None,
    device: str = "auto",
    progress: Progress = silent,
) -> pd.DataFrame:
    """Each run minus each later one, paired by example, with intervals and corrected t-tests."""
    return paired_differences(evaluations_by_run(runs, device, progress), metrics=metrics, by=by)


def evaluations_by_run(
    runs: Sequence[str | Run], device: str, progress: Progress
) -> dict[str, Evaluation]:
    named = {run.name if isinstance(run, Run) else run: run for run in runs}
    if len(named) < 2 or len(named) < len(runs):
        raise SessrecError("Give two or more runs to compare, each of them once.")
    return {
        name: evaluation_of(run, None, device, prefixed(progress, f"{name}: "))
        for name, run in named.items()
    }


def evaluation_of(
    run: str | Run, settings: Settings, device: str, progress: Progress
) -> Evaluation:
    choose_device(device)
    stored = None if isinstance(run, Run) else stored_evaluation(read_run_info(run), settings or {})
    return stored or evaluate_and_store(load(run, device), [settings or {}], progress)[0]


def _choice(run: Run, top: int, exclude: Items, allow: Items, exclude_seen: bool) -> ListOptions:
    if exclude is None and allow is None:
        return ListOptions(top, None, exclude_seen)
    items = run.dataset.items
    is_excluded = np.full(len(items) + 1, allow is not None)
    for source, bars, verb in ((allow, False, "allow"), (exclude, True, "exclude")):
        if source is not None:
            is_excluded[items.listed(read_item_list(source), f"The list to {verb}")] = bars
    if is_excluded[: items.known].all():
        raise SessrecError(
            "The lists leave no trained item to recommend. Allow more, or exclude fewer."
        )
    return ListOptions(top, is_excluded[: items.known], exclude_seen)


def explain(
    run: str | Run,
    items: Sequence[str],
    *,
    top: int = 20,
    at: Moment | None = None,
    exclude: Items = None,
    allow: Items = None,
    exclude_seen: bool = False,
    settings: Settings = None,
    device: str = "auto",
) -> Answer:
    """Recommendations for a session, with its intent, its neighbors and each score's parts.

    `exclude` and `allow` are lists of ids, or files of them.
    """
    if isinstance(items, str):
        raise SessrecError(f"Give the session as a list of item ids, such as [{items!r}].")
    check_typed_session(items)
    run = load(run, device)
    choice = _choice(run, top, exclude, allow, exclude_seen)
    return run.answer(run.dataset.items.typed(items), run.clock_time(at), settings or {}, choice)


def recommend(run: str | Run, items: Sequence[str], **options: Any) -> pd.DataFrame:
    """The best next items for a session: `rank`, `item`, `name`, `category` and `score`.

    It takes the options of `explain`.
    """
    answer = explain(run, items, **options)
    if answer.notice:
        warnings.warn(answer.notice, stacklevel=2)
    return answer.recommendations


def recommend_all(
    run: str | Run,
    log: Log,
    *,
    top: int = 20,
    at: Moment | None = None,
    exclude: Items = None,
    allow: Items = None,
    exclude_seen: bool = False,
    settings: Settings = None,
    device: str = "auto",
    progress: Progress = silent,
    **options: Any,
) -> pd.DataFrame:
    """The next items for every session of a log, which is read as by `extend`.

    A session is asked at its last click if both logs have times, unless `at` says otherwise.
    """
    run = load(run, device)
    choice, config = (
        _choice(run, top, exclude, allow, exclude_seen),
        run.config.for_scoring(settings or {}),
    )
    asked, time = load_sessions(log, run.dataset, **options), run.clock_time(at)
    times = asked.sessions.ended
    if time is not None or not (asked.timed and run.dataset.timed):
        times = np.full(len(times), run.now(config) if time is None else time)
    model = run.model(config)
    if config.neighbor_count and (early := int((times <= model.sessions.ended[0]).sum())):
        warnings.warn(
            f"{early:,} sessions are older than the run's log, and have no neighbors.", stacklevel=2
        )
    return bulk.recommend_all(model, run.dataset, asked, times, config, choice, progress)
