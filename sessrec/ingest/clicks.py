"""A log's clicks before they are sorted into sessions."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from sessrec.data.arrays import Flags, Floats, Int32s, Ints, is_among
from sessrec.data.id_spellings import has_leading_zeros, spelled_as
from sessrec.errors import SessrecError
from sessrec.ingest.columns import column_names
from sessrec.ingest.columns.ids import EncodedIds
from sessrec.ingest.options import Reading

NO_ID = "no session or item id"


@dataclass
class Clicks:
    """The rows that are clicks, in file order."""

    visitors: EncodedIds  # Sessions, or users whose clicks a gap is still to cut.
    items: EncodedIds  # With sorted ids.
    events: Int32s | None
    times: Floats | None
    order: Floats | None
    is_test: Flags | None
    file_starts: Ints  # Each file's first click.
    how: Reading  # With the gap in force. A column that was only guessed is None.
    dropped: Counter[str]
    account: dict[str, Any]  # What becomes the dataset's `reading`.

    def drop(self, is_dropped: Flags, reason: str) -> None:
        """Leave out the rows where `is_dropped`, and count them under this `reason`."""
        if not len(rows := np.flatnonzero(is_dropped)):
            return
        self.dropped[reason] += len(rows)
        self.file_starts = self.file_starts - np.searchsorted(rows, self.file_starts)
        self.visitors, self.items = (
            EncodedIds(codes[~is_dropped], ids) for codes, ids in (self.visitors, self.items)
        )
        for name in ("events", "times", "order", "is_test"):
            if (values := getattr(self, name)) is not None:
                setattr(self, name, values[~is_dropped])

    def check_files_agree(self) -> None:
        """Refuse files that have one item under two ids, as its clicks would count for two."""
        files, (codes, ids) = self.account["files"], self.items
        headers = [column_names.plain(file["columns"]["item"]) for file in files]
        if len(files) < 2 or (len(set(headers)) < 2 and not has_leading_zeros(ids)):
            return
        first, *others = (
            (file["file"], header, ids[np.unique(own)])
            for file, header, own in zip(
                files, headers, np.split(codes, self.file_starts[1:]), strict=True
            )
            if len(own)
        )
        for name, header, own in others:
            if header != first[1] and not is_among(own, first[2]).any():
                raise SessrecError(
                    f"{first[0]} and {name} call their items' column differently, and have no item "
                    "in common. If they hold the same kind of id, give the columns one name."
                )
            respelled = spelled_as(first[2], own, name)
            if len(twins := np.flatnonzero(respelled != own)):
                raise SessrecError(
                    f"{first[0]} has the item {respelled[twins[0]]!r} and {name} has "
                    f"{own[twins[0]]!r}, so one of them has lost its leading zeros. "
                    "Export its ids as text."
                )
