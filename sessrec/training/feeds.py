"""Ways to turn a stream of training prefixes into preference vectors, batch after batch."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from sessrec.data.sessions import Prefixes, Sessions
from sessrec.models.base import Evidence
from sessrec.models.neural import NeuralModel

Feed = Callable[[slice], Tensor]
"""Called with consecutive slices of the stream."""
FeedMaker = Callable[[NeuralModel[Any], Sessions, Prefixes], Feed]

_EXAMPLES_PER_REFRESH = 50_000
_LOOKUPS_PER_EPOCH = 3
_MOST_CACHED_NEIGHBORS = 2**24


def no_neighbors(model: NeuralModel[Any], sessions: Sessions, stream: Prefixes) -> Feed:
    return lambda batch: model.session_vectors(model.encode(stream[batch]))


def exact_neighbors(model: NeuralModel[Any], sessions: Sessions, stream: Prefixes) -> Feed:
    """Searches with the current weights at every step, with gradients wherever they can pass."""
    indexed, fresh_until = model, 0

    def feed(batch: slice) -> Tensor:
        nonlocal indexed, fresh_until
        if batch.stop > fresh_until:
            indexed = model.indexed(sessions, since=-np.inf).train()
            fresh_until = batch.stop + _EXAMPLES_PER_REFRESH
        return indexed.fuse(indexed.look_up(stream[batch], model.config)).vectors

    return feed


def _looked_up_ahead(
    model: NeuralModel[Any], sessions: Sessions, stream: Prefixes, stretch: int
) -> Callable[[slice], Evidence]:
    """Each batch's evidence, from one search for every `stretch` examples of the stream."""
    settings = model.config if model.config.neighbor_count else model.config.without_neighbors()
    stretch = min(stretch, _MOST_CACHED_NEIGHBORS // max(settings.neighbor_count, 16))
    cached = slice(0, 0)
    evidence: Evidence | None = None

    def evidence_for(batch: slice) -> Evidence:
        nonlocal cached, evidence
        if evidence is None or batch.stop > cached.stop:
            cached, evidence = slice(batch.start, batch.stop + stretch), None
            with torch.no_grad():
                evidence = model.indexed(sessions).look_up(stream[cached], settings)
            model.train()
        return evidence[batch.start - cached.start : batch.stop - cached.start]

    return evidence_for


def cached_neighbors(model: NeuralModel[Any], sessions: Sessions, stream: Prefixes) -> Feed:
    """Neighbors and their vectors are cached. Only the query is encoded at each step."""
    found = _looked_up_ahead(model, sessions, stream, sessions.example_count // _LOOKUPS_PER_EPOCH)
    return lambda batch: (
        model.fuse(replace(found(batch), features=model.encode(stream[batch]))).vectors
    )


def cached_everything(model: NeuralModel[Any], sessions: Sessions, stream: Prefixes) -> Feed:
    """The query's features are cached too, so only the layers above the encoder learn."""
    found = _looked_up_ahead(model, sessions, stream, len(stream) // 2)
    return lambda batch: model.fuse(found(batch)).vectors
