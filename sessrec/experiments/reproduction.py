"""Every experiment of the ICM-SR and TSCIA papers, on the datasets given."""

import itertools
import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from sessrec.errors import SessrecError
from sessrec.evaluation.comparing import paired_differences
from sessrec.evaluation.exporting import export
from sessrec.evaluation.metrics import HEADLINE
from sessrec.evaluation.slices import SLICES
from sessrec.experiments import paper_tables
from sessrec.experiments.cells import Cell, complete_cells
from sessrec.experiments.results import MANIFEST, ReproductionResults
from sessrec.models.registry import MODELS
from sessrec.progress import Progress, silent
from sessrec.workspace.folders import DATASETS
from sessrec.workspace.plans import Plan, describe_settings

_TSCIAS = ("tscia-narm", "tscia-stamp")
_TSCIA_KS = (0, 10, 20, 30, 40, 50)
_TABLE_FORMATS = {"md": "markdown", "tex": "latex"}
_PAIRED_WITH_ALL = ("icm-sr", "intent-vote")


class Curve(NamedTuple):
    """A model over one setting's values. Without a setting, the model alone."""

    model: str
    setting: str = ""
    method: str = ""
    values: Sequence[Any] = ("",)
    recipe: str = "fast"


def _on_and_off(model: str, setting: str, off: Any) -> Curve:
    return Curve(model, setting, "retrained", (off, paper_tables.default_of(model, setting)))


def _curves(retrain_k: bool, paper_recipe: bool) -> Iterator[Curve]:
    yield from map(Curve, MODELS)
    if paper_recipe:
        yield Curve("icm-sr", recipe="paper")
    yield _on_and_off("intent-vote", "k", 0)
    yield Curve("intent-vote", "k", "rescored", (0, 3, 10, 30, 100, 200, 500))
    yield _on_and_off("icm-sr", "k", 0)
    yield Curve("icm-sr", "k", "rescored", (0, 10, 30, 100, 200))
    yield _on_and_off("icm-sr", "intent_items", 0)
    yield Curve("icm-sr", "intent_items", "rescored", (0, 10, 50, 200))
    yield Curve("icm-sr", "memory", "rescored", (1000, 10_000, 100_000, "all"))
    for model in _TSCIAS:
        if retrain_k:
            yield Curve(model, "k", "retrained", _TSCIA_KS)
        else:
            yield _on_and_off(model, "k", 0)
        yield Curve(model, "k", "rescored", (*_TSCIA_KS, 100))
    for model in ("intent-vote", *_TSCIAS):
        yield _on_and_off(model, "time_encoding", "false")
    for model in ("sknn", "stan"):
        yield Curve(model, "k", "rescored", (10, 30, 100, 200, 500, 2000))


def _cell(dataset: str, curve: Curve, value: Any, settings: Mapping[str, Any]) -> Cell:
    known = MODELS[curve.model].CONFIG.model_fields
    own = {key: value for key, value in settings.items() if key in known}
    change = {curve.setting: value} if curve.setting else {}
    if curve.method == "rescored":
        return Cell(Plan(dataset, curve.model, curve.recipe, own), change)
    return Cell(Plan(dataset, curve.model, curve.recipe, own | change))


def reproduce(
    datasets: Sequence[str],
    *,
    out: str | Path = "reproduction",
    retrain_k: Sequence[str] = (),
    paper_recipe: Sequence[str] = (),
    settings: Mapping[str, Any] | None = None,
    scheduler: str | None = None,
    device: str = "auto",
    progress: Progress = silent,
) -> ReproductionResults:
    """Run the papers' experiments, and write their data and tables. What is stored is reused.

    Args:
        datasets: The names of imported datasets with test sessions.
        out: A folder that is new or empty, or that an earlier call wrote.
        retrain_k: Those datasets on which TSCIA is also trained for each k, which is slow.
        paper_recipe: Those on which ICM-SR is also trained with its printed settings.
        settings: Changes to the defaults. Each goes to the models that have it.
        scheduler: The address of a Dask scheduler. Without one, the work is done here.
        device: `cpu`, `cuda`, or `auto` for a GPU if PyTorch can use one.
        progress: Called with the name of each step, the work done in it, and its total.
    """
    datasets = [datasets] if isinstance(datasets, str) else datasets
    settings = settings or {}
    about = {name: DATASETS.manifest(name) for name in datasets}
    _check(about, [*retrain_k, *paper_recipe], settings)
    out = _claim(Path(out))
    planned = {
        (dataset, curve): {str(v): _cell(dataset, curve, v, settings) for v in curve.values}
        for dataset in about
        for curve in _curves(dataset in retrain_k, dataset in paper_recipe)
    }
    cells = [cell for points in planned.values() for cell in points.values()]
    complete_cells(cells, device, scheduler, progress)
    failures = [f"{c.plan.model} on {c.plan.dataset}: {c.error}" for c in cells if c.error]
    if len(failures) == len(cells):
        raise SessrecError(f"Every experiment failed. The first: {failures[0]}")
    metrics: list[pd.DataFrame] = []
    for (_, curve), points in planned.items():
        for value, cell in points.items():
            metrics += _metrics(curve, value, cell)
    results = ReproductionResults(
        pd.concat(metrics, ignore_index=True),
        pd.concat(_differences(planned), ignore_index=True),
        {
            name: {key: summary[key] for key in ("train", "test", "hash")}
            for name, summary in about.items()
        },
        failures,
        describe_settings(settings),
    )
    _remove_earlier_tables(out)
    results.write(out)
    for name, table in paper_tables.all_tables(results).items():
        for suffix, format in _TABLE_FORMATS.items():
            (out / f"{name}.{suffix}").write_text(export(table, format), encoding="utf-8")
    return results


def _check(about: dict[str, Any], singled_out: list[str], settings: Mapping[str, Any]) -> None:
    if not about:
        raise SessrecError("Give at least one dataset.")
    if strays := [name for name in singled_out if name not in about]:
        raise SessrecError(f"{strays[0]!r} is not among the datasets given. Add it to them.")
    if untested := [name for name, summary in about.items() if not summary["test"]["examples"]]:
        raise SessrecError(f"{untested[0]!r} has no test examples. Import it with a test period.")
    known = {key for kind in MODELS.values() for key in kind.CONFIG.model_fields}
    if unknown := sorted(set(settings) - known):
        raise SessrecError(f"No model has a setting {unknown[0]!r}. Check its spelling.")
    varied = {"index", *(curve.setting for curve in _curves(True, True))}
    if fixed := sorted(set(settings) & varied):
        raise SessrecError(
            f"The experiments set {fixed[0]} themselves. Vary it with `sessrec sweep`."
        )


def _claim(out: Path) -> Path:
    """Before hours of work, see that the folder can be written and holds nothing of the user's."""
    try:
        out.mkdir(parents=True, exist_ok=True)
        if any(out.iterdir()) and not (out / MANIFEST).exists():
            raise SessrecError(f"{out} holds other files. Choose an empty folder with --out.")
        (out / MANIFEST).touch()
    except OSError as error:
        raise SessrecError(f"Cannot write to {out} ({error}). Choose another --out.") from error
    return out


def _remove_earlier_tables(out: Path) -> None:
    """Those of a dataset that is not given this time would pass for part of these results."""
    with suppress(ValueError, KeyError):  # The first time, the manifest is empty.
        for dataset in json.loads((out / MANIFEST).read_bytes())["datasets"]:
            for suffix in _TABLE_FORMATS:
                (out / f"accuracy-{dataset}.{suffix}").unlink(missing_ok=True)


def _metrics(curve: Curve, value: str, cell: Cell) -> Iterator[pd.DataFrame]:
    if not (cell.evaluation and cell.info):
        return
    about = {"dataset": cell.plan.dataset, **_labels(curve), "value": value}
    cost: dict[str, Any] = {"seconds": cell.info.seconds, "device": cell.info.device}
    overall = cell.evaluation.summary().assign(**{} if curve.setting else cost)
    yield pd.DataFrame({**about, "slice": "", "group": "", **overall})
    for by in SLICES if not curve.setting else ():
        groups = cell.evaluation.summary(by, pooled=True)
        kept = groups[[name for name in groups.columns if name.startswith(("examples", *HEADLINE))]]
        yield pd.DataFrame({**about, "slice": by, "group": groups[by], **kept})


def _labels(curve: Curve) -> dict[str, str]:
    return {key: getattr(curve, key) for key in ("model", "recipe", "setting", "method")}


def _differences(planned: dict[tuple[str, Curve], dict[str, Cell]]) -> Iterator[pd.DataFrame]:
    """Each curve's later points against its earlier ones, and two models against all others."""
    for (dataset, curve), points in planned.items():
        evaluations = {value: cell.evaluation for value, cell in points.items() if cell.evaluation}
        pairs = [(later, earlier) for earlier, later in itertools.combinations(evaluations, 2)]
        if evaluations and curve in map(Curve, _PAIRED_WITH_ALL):
            rivals = {model: planned[dataset, Curve(model)][""].evaluation for model in MODELS}
            evaluations = {model: evaluation for model, evaluation in rivals.items() if evaluation}
            pairs = [(curve.model, rival) for rival in evaluations if rival != curve.model]
        if pairs:
            table = paired_differences(evaluations, pairs).drop(
                columns=["value", "against_value", "examples", "p"]
            )
            yield pd.DataFrame(
                {"dataset": dataset, **_labels(curve), **table.rename(columns={"run": "value"})}
            )
