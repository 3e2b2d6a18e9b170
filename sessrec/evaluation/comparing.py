"""Differences between runs, paired by example."""

import itertools
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
import scipy

from sessrec.data.arrays import Floats, Ints
from sessrec.errors import SessrecError
from sessrec.evaluation.intervals import group_means
from sessrec.evaluation.metrics import HEADLINE, checked_metrics, per_example
from sessrec.evaluation.results import Evaluation
from sessrec.evaluation.slices import groups_of

_LEVEL = 0.05


def holm(p_values: Floats) -> Floats:
    """Holm's correction of the `p_values` for testing them all. NaN is no test.

    >>> holm(np.array([0.04, 0.01, np.nan, 0.03])).round(2).tolist()
    [0.06, 0.03, nan, 0.06]
    """
    order, adjusted = np.argsort(p_values), np.empty(len(p_values))
    remaining = np.isfinite(p_values).sum() - np.arange(len(p_values))
    adjusted[order] = np.maximum.accumulate(remaining * p_values[order]).clip(max=1)
    return adjusted


def paired_differences(
    evaluations: Mapping[str, Evaluation],
    pairs: Sequence[tuple[str, str]] | None = None,
    metrics: Sequence[str] = HEADLINE,
    by: str | None = None,
    only: str | None = None,
) -> pd.DataFrame:
    """`run` minus `against`, with a row for each pair, metric and group.

    Args:
        evaluations: By the runs' names. All must have the same examples.
        pairs: Of names. By default, each run with each later one.
        metrics: Which to return. The choice changes no figure.
        by: A slice to split the examples by.
        only: Return only the pairs that this run is first in. That changes no figure either.
    """
    _check_paired(evaluations, by)
    pairs = pairs or list(itertools.combinations(evaluations, 2))
    metrics = checked_metrics(metrics)
    first = next(iter(evaluations.values()))
    codes, labels = pd.factorize(groups_of(first.examples, by, pooled=True), sort=True)
    values = {name: per_example(evaluation.ranks) for name, evaluation in evaluations.items()}
    p = {
        metric: np.array([_t_test(values[a][metric] - values[b][metric], codes) for a, b in pairs])
        for metric in {*metrics, *HEADLINE}
    }
    adjusted = {metric: _adjusted(p, metric) for metric in metrics}
    kept = [at for at, (run, _) in enumerate(pairs) if only in (None, run)]
    own = np.column_stack([values[pairs[at][0]][metrics] for at in kept])
    other = np.column_stack([values[pairs[at][1]][metrics] for at in kept])
    found = group_means(own - other, first.sessions, codes)

    rows = [
        (*pairs[at], metric, label, count, p[metric][at, group], adjusted[metric][at, group])
        for at in kept
        for metric in metrics
        for group, (label, count) in enumerate(zip(labels, np.bincount(codes), strict=True))
    ]
    names = ["run", "against", "metric", by or "group", "examples", "p", "p_adjusted"]
    table = pd.DataFrame(rows, columns=names)
    columns = {
        "value": pd.DataFrame(own).groupby(codes).mean().to_numpy(),
        "against_value": pd.DataFrame(other).groupby(codes).mean().to_numpy(),
        "difference": found.mean,
        "difference_low": found.low,
        "difference_high": found.high,
    }
    for name, column in columns.items():
        table.insert(list(table).index("p"), name, column.T.ravel())
    # The t-test takes examples as independent, and the interval does not: both must agree.
    excludes_zero = table["difference_low"] * table["difference_high"] > 0
    table["significant"] = (table["p_adjusted"] < _LEVEL) & excludes_zero
    return table if by else table.drop(columns="group")


def _check_paired(evaluations: Mapping[str, Evaluation], by: str | None) -> None:
    (first_name, first), *_ = evaluations.items()
    for name, evaluation in evaluations.items():
        if evaluation.fingerprint != first.fingerprint:
            raise SessrecError(
                f"{first_name!r} and {name!r} were scored on different examples "
                f"({len(first.ranks):,} and {len(evaluation.ranks):,}), so they cannot be paired. "
                "Train them on the same dataset."
            )
        if by and not groups_of(evaluation.examples, by).equals(groups_of(first.examples, by)):
            raise SessrecError(
                f"{first_name!r} and {name!r} were trained on different data, so their groups by "
                f"{by} differ. Leave out --by."
            )


def _t_test(differences: "pd.Series[float]", groups: Ints) -> Floats:
    """[groups] the two-sided p of a mean difference of 0."""
    grouped, counts = differences.groupby(groups), np.bincount(groups)
    mean, deviation = grouped.mean().to_numpy(), grouped.std().to_numpy()
    with np.errstate(divide="ignore", invalid="ignore"):
        t = np.where(mean == 0, 0, mean / deviation * np.sqrt(counts))
    return np.asarray(2 * scipy.special.stdtr(counts - 1, -np.abs(t)))


def _adjusted(p: Mapping[str, Floats], metric: str) -> Floats:
    """[pairs, groups] a metric's p-values, corrected together with the headline metrics' ones.

    Were the family the metrics on show, a page with one would contradict a table with two.
    """
    family = np.stack([p[name] for name in dict.fromkeys([metric, *HEADLINE])])
    return np.asarray(holm(family.ravel()).reshape(family.shape)[0])
