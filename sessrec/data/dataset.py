"""A prepared click log: sessions, their split, and the user's ids."""

import hashlib
import json
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from sessrec.data import account
from sessrec.data.arrays import Flags, slices
from sessrec.data.sessions import Sessions
from sessrec.data.vocabulary import Vocabulary
from sessrec.once import cached_once

_VALIDATION_SHARE = 0.1
_IDS_AT_ONCE = 2**14
_UNESCAPED = bytes(range(32, 127)).translate(None, b'"\\')


@dataclass(frozen=True)
class Dataset:
    """A log's sessions with their split, and the user's ids for sessions and items."""

    sessions: Sessions
    session_ids: "pd.Index[str]"
    is_test: Flags
    items: Vocabulary
    timed: bool  # False where the log has an order but no times.
    simulated: bool = False
    dropped: dict[str, int] = field(default_factory=dict)
    reading: dict[str, Any] = field(default_factory=dict)  # How its files were understood.
    # The catalog's rows for items that the log lacks, which a later log may bring.
    spare_catalog: pd.DataFrame | None = None

    @property
    def latest(self) -> float:
        """The log's end, but for sessions added with a clock that may be wrong."""
        return float(self.reading.get("latest", self.sessions.ended[-1]))

    @cached_once
    def train(self) -> Sessions:
        """All training sessions, validation included."""
        return self.sessions[~self.is_test]

    @cached_once
    def test(self) -> Sessions:
        return self.sessions[self.is_test]

    def summary(self) -> dict[str, Any]:
        """The account of its import."""
        return self._summary

    @cached_once
    def _summary(self) -> dict[str, Any]:
        return account.summarize(self)

    @cached_once
    def fingerprint(self) -> str:
        """SHA-256 of every click, time, id and split. Names and categories do not count."""
        digest = hashlib.sha256()
        for array in (self.sessions.items, self.sessions.times, self.sessions.offsets):
            digest.update(np.ascontiguousarray(array).data)
        digest.update(self.is_test.tobytes())
        digest.update(b"" if self.timed else b"untimed")  # Or its order could pass for seconds.
        for ids in (self.session_ids, pd.Index(self.items.table["item_id"])):
            for rows in slices(len(ids), _IDS_AT_ONCE):  # As one JSON list.
                digest.update(b", " if rows.start else b"[")
                digest.update(_as_json(ids[rows]))
            digest.update(b"]")
        return digest.hexdigest()


def _as_json(ids: "pd.Index[str]") -> bytes:
    """What `json.dumps` puts between the brackets, without a Python string for each id."""
    texts = pa.chunked_array([pa.array(ids)]).cast(pa.large_string()).combine_chunks()
    row = pa.LargeListArray.from_arrays([0, len(texts)], texts)
    joined = pc.binary_join(row, pa.scalar('", "', texts.type))[0].as_buffer().to_pybytes()
    if len(joined.translate(None, _UNESCAPED)) == 2 * (len(ids) - 1):  # Only the joins' quotes.
        return b'"%b"' % joined
    return json.dumps(texts.to_pylist())[1:-1].encode()


def hold_out_latest(sessions: Sessions) -> tuple[Sessions, Sessions]:
    """Split off the latest tenth of the sessions, whole, but leave something to learn from."""
    cut = len(sessions) - max(1, int(len(sessions) * _VALIDATION_SHARE))
    cut = max(cut, int(np.argmax(sessions.lengths > 1)) + 1)
    return sessions[:cut], sessions[cut:]
