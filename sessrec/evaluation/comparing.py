"""Differences between runs, paired by example."""

import itertools
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
import scipy

from sessrec.data.arrays import Floats
from sessrec.errors import SessrecError
from sessrec.evaluation.intervals import group_means
from sessrec.evaluation.metrics import HEADLINE, chosen, per_example
from sessrec.evaluation.scores import Scores
from sessrec.evaluation.slices import groups_of

_LEVEL = 0.05


def holm(p_values: Floats) -> Floats:
    """Adjusted so that the chance of any false finding stays at the level. NaN is no test.

    >>> holm(np.array([0.04, 0.01, np.nan, 0.03])).round(2).tolist()
    [0.06, 0.03, nan, 0.06]
    """
    order, adjusted = np.argsort(p_values), np.empty(len(p_values))
    remaining = np.isfinite(p_values).sum() - np.arange(len(p_values))
    adjusted[order] = np.maximum.accumulate(remaining * p_values[order]).clip(max=1)
    return adjusted


def paired_differences(
    scored: Mapping[str, Scores],
    pairs: Sequence[tuple[str, str]] | None = None,
    metrics: Sequence[str] = HEADLINE,
    by: str | None = None,
) -> pd.DataFrame:
    """`run` minus `against`, a row for each pair, metric and group. All rows are one family.

    By default, the pairs are each run with each later one.
    """
    pairs = pairs or list(itertools.combinations(scored, 2))
    (first_name, first), *_ = scored.items()
    for name, scores in scored.items():
        if scores.fingerprint != first.fingerprint:
            raise SessrecError(
                f"{first_name!r} and {name!r} were scored on different examples "
                f"({len(first.ranks):,} and {len(scores.ranks):,}), so they cannot be paired. "
                "Train them on the same dataset."
            )
        if by and not groups_of(scores.examples, by).equals(groups_of(first.examples, by)):
            raise SessrecError(
                f"{first_name!r} and {name!r} were trained on different data, so their groups by "
                f"{by} differ. Leave out --by."
            )
    metrics = chosen(metrics)
    codes, labels = pd.factorize(groups_of(first.examples, by, pooled=True), sort=True)
    values = {name: per_example(scores.ranks)[metrics] for name, scores in scored.items()}
    own, other = (
        np.column_stack([values[name] for name in side]) for side in zip(*pairs, strict=True)
    )
    found, counts = group_means(own - other, first.sessions, codes), np.bincount(codes)[:, None]
    deviations = pd.DataFrame(own - other).groupby(codes).std().to_numpy()
    with np.errstate(divide="ignore", invalid="ignore"):
        t = np.where(found.mean == 0, 0, found.mean / deviations * np.sqrt(counts))
    p = 2 * scipy.special.stdtr(counts - 1, -np.abs(t))

    rows = [(*pair, metric, label) for pair in pairs for metric in metrics for label in labels]
    table = pd.DataFrame(rows, columns=["run", "against", "metric", by or "group"])
    columns = {
        "examples": np.broadcast_to(counts, p.shape),
        "value": pd.DataFrame(own).groupby(codes).mean().to_numpy(),
        "against_value": pd.DataFrame(other).groupby(codes).mean().to_numpy(),
        "difference": found.mean,
        "difference_low": found.low,
        "difference_high": found.high,
        "p": p,
    }
    table = table.assign(**{name: column.T.ravel() for name, column in columns.items()})
    table["p_adjusted"] = holm(table["p"].to_numpy())
    # The t-test takes examples as independent, and the interval does not: both must agree.
    excludes_zero = table["difference_low"] * table["difference_high"] > 0
    table["significant"] = (table["p_adjusted"] < _LEVEL) & excludes_zero
    return table if by else table.drop(columns="group")
