"""Pack batches so that each click is encoded once, however many prefixes hold it."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from sessrec.data.arrays import Ints, slices
from sessrec.data.sessions import Prefixes
from sessrec.modeling.tensors import to_device
from sessrec.neighbors.kernels import compiled

_PREFIXES_PER_UPLOAD = 2**17


class PackedBatch(NamedTuple):
    """Clicks in the order of a `PackedSequence`: all first clicks, then all second clicks..."""

    step_sizes: list[int]
    items: Tensor  # [clicks]
    last: Tensor  # [prefixes] where each prefix's last click is
    # For attention, each prefix is paired with each of its latest clicks:
    counts: Tensor  # [prefixes] how many pairs it has
    owners: Tensor  # [pairs] the prefix
    attended: Tensor  # [pairs] the click
    extra_indices: list[Tensor]  # Whatever else the encoder's `index_batch` derived from the above.

    def sum_by_prefix(self, pairs: Tensor) -> Tensor:
        """[prefixes, any] the sums of the values of `pairs` [pairs, any]."""
        return pairs.new_zeros(len(self.last), pairs.shape[1]).index_add_(0, self.owners, pairs)


Indexer = Callable[..., tuple[Ints, ...]]


def pack_batches(
    prefixes: Prefixes,
    size: int,
    window: int,
    device: torch.device,
    indexer: Indexer = lambda *_: (),
) -> Iterator[PackedBatch]:
    """The prefixes in batches. Many reach the device in one copy, so that no step waits for it.

    Args:
        prefixes: What to pack.
        size: Prefixes in a batch.
        window: With how many of its latest clicks each prefix is paired.
        device: Where the batches go.
        indexer: Gives a batch's `extra_indices` from its other fields.
    """
    for block in slices(len(prefixes), size * max(1, _PREFIXES_PER_UPLOAD // size)):
        starts, stops = prefixes.starts[block].copy(), prefixes.stops[block]
        packed = [
            _pack(prefixes.items, starts[batch], stops[batch] - starts[batch], window)
            for batch in slices(len(starts), size)
        ]
        indexed = [(*arrays, *indexer(*arrays)) for arrays in packed]
        arrays = [array for _, *arrays in indexed for array in arrays]
        uploaded = iter(to_device(np.concatenate(arrays), device).split(list(map(len, arrays))))
        for step_sizes, *arrays in indexed:
            items, last, counts, owners, attended, *extra_indices = (next(uploaded) for _ in arrays)
            yield PackedBatch(
                step_sizes.tolist(), items, last, counts, owners, attended, extra_indices
            )


@compiled
def _pack(
    items: Ints, starts: Ints, lengths: Ints, window: int
) -> tuple[Ints, Ints, Ints, Ints, Ints, Ints]:
    # Prefixes that follow one another and start at the same click share a lane.
    lane_of, longest = np.empty_like(starts), np.zeros_like(starts)
    lanes = 0
    for prefix in range(len(starts)):
        lanes += prefix == 0 or starts[prefix] != starts[prefix - 1]
        lane_of[prefix] = lanes - 1
        longest[lanes - 1] = max(longest[lanes - 1], lengths[prefix])

    # The longest lanes come first, so the lanes that reach a step are always the first ones.
    step_sizes = np.zeros(lengths.max() + 1, np.int64)
    for lane in range(lanes):
        for step in range(longest[lane]):
            step_sizes[step] += 1
    step_starts, next_place = step_sizes.cumsum() - step_sizes, step_sizes.copy()
    place_of = np.empty(lanes, np.int64)
    for lane in range(lanes):
        place_of[lane] = next_place[longest[lane]]
        next_place[longest[lane]] += 1

    counts = np.minimum(lengths, window)
    packed, last = np.empty(step_sizes.sum(), np.int64), np.empty_like(starts)
    owners, attended = np.empty(counts.sum(), np.int64), np.empty(counts.sum(), np.int64)
    filled, pair = np.zeros(lanes, np.int64), 0
    for prefix, lane in enumerate(lane_of):
        place, length = place_of[lane], lengths[prefix]
        for step in range(filled[lane], length):
            packed[step_starts[step] + place] = items[starts[prefix] + step]
        filled[lane] = length
        last[prefix] = step_starts[length - 1] + place
        for step in range(length - counts[prefix], length):
            owners[pair], attended[pair] = prefix, step_starts[step] + place
            pair += 1
    return step_sizes[:-1], packed, last, counts, owners, attended
