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

_NEIGHBORS_PER_SEARCH = 2**22


@torch.inference_mode()
def for_each_batch(
    model: Recommender[Any, Any],
    prefixes: Prefixes,
    settings: Config,
    work: Callable[[Ints, Evidence], None],
    report: Callable[[int, int], None],
) -> None:
    """Retrieve for all prefixes but the empty ones, and hand the evidence on in batches.

    Args:
        model: An indexed model.
        prefixes: The queries.
        settings: What the model retrieves with.
        work: Called from several threads with rows of the prefixes and their evidence, few enough
            to `score` at once.
        report: Hears how many prefixes are done, and how many there are.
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

    for group in slices(len(answerable), _NEIGHBORS_PER_SEARCH // max(settings.neighbor_count, 64)):
        work_on(group)
