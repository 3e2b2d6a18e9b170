"""Take any number of prefixes through a model, in bounded memory and on every core."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from sessrec.data.arrays import Ints, slices
from sessrec.data.sessions import Prefixes
from sessrec.modeling.config import Config
from sessrec.modeling.evidence import Evidence
from sessrec.modeling.recommender import Recommender
from sessrec.modeling.tensors import rows_per_product
from sessrec.neighbors.threads import parallel_for

_NEIGHBORS_PER_LOOKUP = 2**22


@torch.inference_mode()
def for_each_batch(
    model: Recommender[Any, Any],
    prefixes: Prefixes,
    settings: Config,
    work: Callable[[Ints, Evidence], None],
    report: Callable[[int, int], None],
) -> None:
    """Call `work` with rows of the prefixes and their evidence, few enough to `score` at once.

    Empty prefixes are left out. `report` hears how many of the others are done, and their number.
    """
    answerable = np.flatnonzero(prefixes.stops > prefixes.starts)

    def work_on(group: slice) -> None:
        rows = answerable[group]
        evidence = model.retrieve(prefixes[rows], settings)
        parallel_for(
            lambda batch: work(rows[batch], evidence[batch]),
            len(rows),
            rows_per_product(model.item_count, evidence.ids.device),
            lambda done: report(group.start + done, len(answerable)),
        )

    for group in slices(len(answerable), _NEIGHBORS_PER_LOOKUP // max(settings.neighbor_count, 64)):
        work_on(group)
