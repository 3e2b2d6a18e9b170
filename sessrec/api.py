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
from sessrec.plurals import counted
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
    """Train a model on an imported dataset, and store it as a run.

    A training that was stopped goes on from its last finished epoch.

    Args:
        dataset: The dataset's name.
        name: What to call the run. No other run may have it.
        model: The name of a built-in model, or of a plug-in's.
        recipe: `fast`, or `paper` for the settings that the model's paper prints.
        seed: On a CPU with as many threads, the same seed gives the same run.
        settings: Changes to the recipe's defaults, such as `{"dim": 64}`.
        device: `cpu`, `cuda`, or `auto` for a GPU if PyTorch can use one.
        progress: Called with the name of each step, the work done in it, and its total.
        history: A list that takes each pass's loss and validation metrics as they come.
    """
    plan = Plan(dataset, model, recipe, settings or {}, seed)
    plan.config()  # Refuse wrong settings before the dataset is loaded.
    RUNS.vacant(name)
    torch_device = choose_device(device)
    history = [] if history is None else history
    run = plan.train(name, load_dataset(dataset), torch_device, progress, history)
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
    """Add a log's sessions to a run's index without training, and store that as a new run.

    Nothing is filtered, and only a given split holds any sessions out.

    Args:
        run: A run's name, or a run from `load` or `train`.
        log: The new clicks, as for `import_log`.
        name: What to call the new run.
        catalog: A file or frame with names and categories of items.
        device: `cpu`, `cuda`, or `auto` for a GPU if PyTorch can use one.
        **options: How to read the log, as for `import_log`. By default, as the run's dataset was.
    """
    RUNS.vacant(name)
    items = None if catalog is None else read_catalog(catalog, options.get("encoding"))
    run = load(run, device)
    result = run.extended(name, load_sessions(log, run.dataset, **options), items)
    result.save()
    return result


def load(run: str | Run, device: str = "auto") -> Run:
    """Open the stored `run` on the `device`. Pass the result to other verbs, to open it once."""
    return run if isinstance(run, Run) else load_run(run, choose_device(device))


def evaluate(
    run: str | Run,
    *,
    by: str | None = None,
    settings: Settings = None,
    device: str = "auto",
    progress: Progress = silent,
) -> pd.DataFrame:
    """Measure a run on its test sessions.

    Args:
        run: A run's name, or a run from `load` or `train`.
        by: Split the examples by the prefix's `length`, or the target's `repeat` or `popularity`.
        settings: Changes that a trained model allows, such as `{"k": 10}`.
        device: `cpu`, `cuda`, or `auto` for a GPU if PyTorch can use one.
        progress: Called with the name of each step, the work done in it, and its total.

    Returns:
        One row, or one for each group: `examples` and every metric, with `_low` and `_high` for
        its 95% interval.
    """
    return evaluation_of(run, settings, device, progress).summary(by)


def ranks(
    run: str | Run, *, settings: Settings = None, device: str = "auto", progress: Progress = silent
) -> pd.DataFrame:
    """Rank the target of each of a run's test examples.

    Args:
        run: A run's name, or a run from `load` or `train`.
        settings: Changes that a trained model allows, such as `{"k": 10}`.
        device: `cpu`, `cuda`, or `auto` for a GPU if PyTorch can use one.
        progress: Called with the name of each step, the work done in it, and its total.

    Returns:
        Each example's `session`, `length`, `target`, `repeat`, `popularity` and `rank`. The rank
        is `inf` if the model cannot recommend the target.
    """
    return evaluation_of(run, settings, device, progress).table()


def compare(
    *runs: str | Run,
    metrics: Sequence[str] = HEADLINE,
    by: str | None = None,
    device: str = "auto",
    progress: Progress = silent,
) -> pd.DataFrame:
    """Subtract from each run each later one, paired by example, with intervals and t-tests.

    Args:
        *runs: Two or more runs with the same test sessions, or their names.
        metrics: Which to return, such as `ndcg@10`. The choice changes no figure.
        by: Split the examples, as for `evaluate`.
        device: `cpu`, `cuda`, or `auto` for a GPU if PyTorch can use one.
        progress: Called with the name of each step, the work done in it, and its total.
    """
    return paired_differences(evaluations_by_run(runs, device, progress), metrics=metrics, by=by)


def evaluations_by_run(
    runs: Sequence[str | Run], device: str, progress: Progress
) -> dict[str, Evaluation]:
    """The evaluation of each of the `runs` by its name. `device` and `progress` are `compare`'s."""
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
    """The test ranks of the `run` under these `settings`.

    If they are not stored, they are computed on the `device`, with reports to `progress`.
    """
    choose_device(device)  # A wrong one is refused even if it is not needed.
    changes = settings or {}
    if not isinstance(run, Run) and (stored := stored_evaluation(read_run_info(run), changes)):
        return stored
    return evaluate_and_store(load(run, device), [changes], progress)[0]


def _list_options(
    run: Run, top: int, exclude: Items, allow: Items, exclude_seen: bool
) -> ListOptions:
    if exclude is None and allow is None:
        return ListOptions(top, None, exclude_seen)
    items = run.dataset.items
    is_excluded = np.full(len(items) + 1, allow is not None)
    if allow is not None:
        is_excluded[items.listed(read_item_list(allow), "The list to allow")] = False
    if exclude is not None:
        is_excluded[items.listed(read_item_list(exclude), "The list to exclude")] = True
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
    """Recommend for a session, and show its intent, its neighbors and each score's parts.

    Args:
        run: A run's name, or a run from `load` or `train`.
        items: The session's item ids, oldest first. Unknown ones are skipped and reported.
        top: How many items to recommend.
        at: The session's time, before which neighbors must have ended. By default, just after the
            end of the indexed log.
        exclude: Ids never to recommend, or a file of them.
        allow: The only ids to recommend, or a file of them.
        exclude_seen: Whether to leave out the session's own items.
        settings: Changes that a trained model allows, such as `{"k": 10}`.
        device: `cpu`, `cuda`, or `auto` for a GPU if PyTorch can use one.
    """
    if isinstance(items, str):
        raise SessrecError(f"Give the session as a list of item ids, such as [{items!r}].")
    check_typed_session(items)
    run = load(run, device)
    list_options = _list_options(run, top, exclude, allow, exclude_seen)
    ids, time = run.dataset.items.typed(items), run.clock_time(at)
    return run.answer(ids, time, settings or {}, list_options)


def recommend(run: str | Run, items: Sequence[str], **options: Any) -> pd.DataFrame:
    """The best next items for a session: `rank`, `item`, `name`, `category` and `score`.

    `run`, `items` and the `options` are those of `explain`. Its `notice` becomes a warning.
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
    """Recommend the next items for every session of a log.

    Args:
        run: A run's name, or a run from `load` or `train`.
        log: The sessions' clicks, as for `import_log`.
        top: How many items to recommend for each.
        at: One time for all sessions. By default, each one's last click if both logs have times,
            and else just after the end of the indexed log.
        exclude: Ids never to recommend, or a file of them.
        allow: The only ids to recommend, or a file of them.
        exclude_seen: Whether to leave out the session's own items.
        settings: Changes that a trained model allows, such as `{"k": 10}`.
        device: `cpu`, `cuda`, or `auto` for a GPU if PyTorch can use one.
        progress: Called with the name of each step, the work done in it, and its total.
        **options: How to read the log, as for `extend`.

    Returns:
        `session_id`, the columns of `recommend`, and a `note` for items that only fill the list.
    """
    run = load(run, device)
    list_options = _list_options(run, top, exclude, allow, exclude_seen)
    config = run.config.for_scoring(settings or {})
    queries = load_sessions(log, run.dataset, **options)
    if (time := run.clock_time(at)) is not None:
        times = np.full(len(queries.sessions), time)
    elif queries.timed and run.dataset.timed:
        times = queries.sessions.ended
    else:
        times = np.full(len(queries.sessions), run.now(config))
    model = run.model(config)
    if config.neighbor_count and (early := int((times <= model.sessions.ended[0]).sum())):
        notice = f"No neighbors for {counted(early, 'session')} from before the run's log began."
        warnings.warn(notice, stacklevel=2)
    return bulk.recommend_all(model, run.dataset, queries, times, config, list_options, progress)
