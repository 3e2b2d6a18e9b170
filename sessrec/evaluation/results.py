"""How a run did on its test set: each example's rank, and what follows from those."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from sessrec.data.arrays import Ints
from sessrec.evaluation import metrics
from sessrec.evaluation.intervals import group_means
from sessrec.evaluation.ranks import LIST_LENGTH, with_infinite_misses
from sessrec.evaluation.slices import groups_of
from sessrec.once import cached_once

COVERAGE = f"coverage@{LIST_LENGTH}"


@dataclass(frozen=True)
class Evaluation:
    """The rank that a run gave the target of each test example."""

    examples: pd.DataFrame  # As `describe_examples` gives them.
    ranks: Ints
    coverage: float  # The share of the catalog that reaches any example's list.
    fingerprint: str  # Of the examples.

    @cached_once
    def sessions(self) -> Ints:
        """Each example's session, numbered from 0."""
        return np.asarray(pd.factorize(self.examples["session"])[0])

    def table(self) -> pd.DataFrame:
        """The examples with their `rank`, which is `inf` if the target cannot be recommended."""
        return self.examples.assign(rank=with_infinite_misses(self.ranks))

    def summary(self, by: str | None = None, pooled: bool = False) -> pd.DataFrame:
        """`examples`, and every metric with its `_low` and `_high`: a row for each group.

        `by` and `pooled` choose the groups, as for `groups_of`.
        """
        codes, labels = pd.factorize(groups_of(self.examples, by, pooled), sort=True)
        found = group_means(metrics.per_example(self.ranks).to_numpy(), self.sessions, codes)
        parts = [
            pd.DataFrame(values, columns=[metric + suffix for metric in metrics.METRICS])
            for suffix, values in zip(("", "_low", "_high"), found, strict=True)
        ]
        counts = pd.DataFrame({"examples": np.bincount(codes)})
        if by:
            counts.insert(0, by, labels.tolist())
        summary = pd.concat([counts, *parts], axis=1)
        return summary if by else summary.assign(**{COVERAGE: self.coverage})
