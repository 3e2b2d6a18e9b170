"""Lay out a batch so that each click is encoded once, however many prefixes hold it."""

import numpy as np
import torch
from torch import Tensor

from sessrec.data.arrays import Ints, offsets_of, ranges
from sessrec.data.sessions import Prefixes
from sessrec.models.tensors import to_device


class Layout:
    """Clicks in the order of a `PackedSequence`: all first clicks, then all second clicks..."""

    def __init__(self, prefixes: Prefixes, device: torch.device) -> None:
        self._device = device
        self._lengths = prefixes.stops - prefixes.starts
        starts, session_of = np.unique(prefixes.starts, return_inverse=True)
        longest = np.zeros(len(starts), np.int64)
        np.maximum.at(longest, session_of, self._lengths)
        longest_first = np.argsort(-longest, kind="stable")
        self._lanes = longest_first.argsort()[session_of]
        step_sizes = len(starts) - np.cumsum(np.bincount(longest))[:-1]
        self._step_starts = offsets_of(step_sizes)

        steps = np.repeat(np.arange(len(step_sizes)), step_sizes)
        lanes = ranges(np.zeros_like(step_sizes), step_sizes)
        self.step_sizes: list[int] = step_sizes.tolist()
        self.items = to_device(prefixes.items[starts[longest_first][lanes] + steps], device)
        self.last = self._clicks(self._lanes, self._lengths - 1)
        """[prefixes] where each prefix's last click is."""

    def pairs(self, window: int) -> tuple[Tensor, Tensor, Tensor]:
        """For attention: each prefix with each of its latest `window` clicks.

        Returns the prefix and the click of each pair, and the number of pairs of each prefix.
        """
        counts = np.minimum(self._lengths, window)
        owners = np.repeat(np.arange(len(counts)), counts)
        clicks = self._clicks(self._lanes[owners], ranges(self._lengths - counts, counts))
        return to_device(owners, self._device), clicks, to_device(counts, self._device)

    def _clicks(self, lanes: Ints, steps: Ints) -> Tensor:
        return to_device(self._step_starts[steps] + lanes, self._device)
