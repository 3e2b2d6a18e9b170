"""A prepared click log: sessions, their split, and the user's ids."""

import hashlib
import json
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from sessrec.data.arrays import Flags
from sessrec.data.sessions import Sessions
from sessrec.data.times import format_time
from sessrec.data.vocabulary import Vocabulary

_VALIDATION_SHARE = 0.1


@dataclass(frozen=True)
class Dataset:
    sessions: Sessions
    session_ids: "pd.Index[str]"
    is_test: Flags
    items: Vocabulary
    timed: bool  # False where the log has an order but no times.
    simulated: bool = False
    dropped: dict[str, int] = field(default_factory=dict)

    @cached_property
    def train(self) -> Sessions:
        """All training sessions, validation included."""
        return self.sessions[~self.is_test]

    @cached_property
    def test(self) -> Sessions:
        return self.sessions[self.is_test]

    @cached_property
    def fingerprint(self) -> str:
        """SHA-256 of every click, time, id and split. Names and categories do not count."""
        digest = hashlib.sha256()
        for array in (self.sessions.items, self.sessions.times, self.sessions.offsets):
            digest.update(array.tobytes())
        digest.update(self.is_test.tobytes())
        for ids in (self.session_ids.tolist(), self.items.table["item_id"].tolist()):
            digest.update(json.dumps(ids).encode())
        return digest.hexdigest()

    @property
    def notices(self) -> list[str]:
        """What a user should know before trusting results on this dataset."""
        notices = []
        if not self.timed:
            notices.append("No time column: sessions go by file order, and neighbors have no ages.")
        if not self.test.example_count:
            notices.append("No test session has two clicks, so runs cannot be evaluated.")
        if alone := int((self.train.ended_before(self.test.ended) == 0).sum()):
            notices.append(
                f"{alone:,} test sessions can have no neighbors, because no training session "
                "ended before them. Check the time and split columns."
            )
        return notices

    def _period(self) -> dict[str, list[str]]:
        """When each split's first and last session ended."""
        splits = {"train": self.train, "test": self.test} if self.timed else {}
        return {
            name: [format_time(time) for time in sessions.ended[[0, -1]]]
            for name, sessions in splits.items()
            if len(sessions)
        }

    def summary(self) -> dict[str, Any]:
        return {
            "clicks": len(self.sessions.items),
            "items": len(self.items),
            "train": {"sessions": len(self.train), "examples": self.train.example_count},
            "test": {"sessions": len(self.test), "examples": self.test.example_count},
            "dropped": self.dropped,
            "period": self._period(),
            "notices": self.notices,
            "timed": self.timed,
            "simulated": self.simulated,
            "hash": self.fingerprint,
        }


def hold_out_latest(sessions: Sessions) -> tuple[Sessions, Sessions]:
    """Split off the latest tenth of the sessions, whole, but leave something to learn from."""
    cut = len(sessions) - max(1, int(len(sessions) * _VALIDATION_SHARE))
    cut = max(cut, int(np.argmax(sessions.lengths > 1)) + 1)
    return sessions[:cut], sessions[cut:]
