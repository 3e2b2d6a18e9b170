"""Ways to turn a stream of training prefixes into preference vectors, batch after batch."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from sessrec.data.arrays import slices
from sessrec.data.sessions import Prefixes, Sessions
from sessrec.modeling.nn.embedding_model import EmbeddingModel
from sessrec.modeling.tensors import to_device

Model = EmbeddingModel[Any, Any]
BatchMaker = Callable[[Model, Sessions, Prefixes, int], Iterator[Tensor]]
"""Takes the model, the sessions that may be neighbors, the stream and the batch size."""

_EXAMPLES_PER_REFRESH = 50_000
_REFRESHES_PER_EPOCH = 3
_NEIGHBORS_PER_SEARCH = 2**22


def without_neighbors(
    model: Model, sessions: Sessions, stream: Prefixes, size: int
) -> Iterator[Tensor]:
    """A `BatchMaker` for the encoder alone."""
    return map(model.session_vectors, model.encode_batches(stream, size))


def with_exact_neighbors(
    model: Model, sessions: Sessions, stream: Prefixes, size: int
) -> Iterator[Tensor]:
    """A `BatchMaker` that searches with the current weights at every step, with gradients."""
    for stretch in _stretches(stream, _EXAMPLES_PER_REFRESH, size):
        with _in_float32(model):
            indexed = model.indexed(sessions, since=-np.inf).train()
        for batch in slices(len(stretch), size):
            with _in_float32(model):
                evidence = indexed.retrieve(stretch[batch], model.config)
            yield indexed.fuse(evidence).vectors


def with_cached_neighbors(
    model: Model, sessions: Sessions, stream: Prefixes, size: int
) -> Iterator[Tensor]:
    """A `BatchMaker` that caches neighbors and their vectors, and encodes only the queries."""
    for stretch in _stretches(stream, sessions.example_count // _REFRESHES_PER_EPOCH, size):
        with torch.no_grad(), _in_float32(model):
            indexed = model.indexed(sessions, since=-np.inf)
        for part in _stretches(stretch, _NEIGHBORS_PER_SEARCH // model.config.k, size):
            found = indexed.find_neighbors(part, torch.empty(0), model.config)
            for batch, features in zip(
                slices(len(part), size), model.encode_batches(part, size), strict=True
            ):
                yield model.fuse(replace(found[batch], features=features)).vectors
        del indexed, found  # Or two banks would be in memory at once.


def with_cached_evidence(
    model: Model, sessions: Sessions, stream: Prefixes, size: int
) -> Iterator[Tensor]:
    """A `BatchMaker` that caches the queries' features too, so only the layers above learn."""
    settings = model.config if model.config.neighbor_count else model.config.without_neighbors()
    _, distinct, rows = np.unique(stream.stops, return_index=True, return_inverse=True)
    with torch.no_grad(), _in_float32(model):
        evidence = model.indexed(sessions).retrieve(stream[distinct], settings)
    for batch in to_device(rows, model.device).split(size):
        yield model.fuse(evidence[batch]).vectors


def _stretches(stream: Prefixes, examples: int, size: int) -> Iterator[Prefixes]:
    """Parts of about so many examples, each a whole number of batches."""
    return (stream[rows] for rows in slices(len(stream), size * (1 + examples // size)))


def _in_float32(model: Model) -> torch.autocast:
    return torch.autocast(model.device.type, enabled=False)
