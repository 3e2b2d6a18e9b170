"""From tables to clicks, as arrays. Files pass through in batches, so no text is held twice."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from sessrec.data.arrays import Flags, offsets_of, parallel_map
from sessrec.data.id_spellings import NO_ITEM, NO_VISITOR
from sessrec.errors import SessrecError
from sessrec.ingest.clicks import NO_ID, Clicks
from sessrec.ingest.columns import events
from sessrec.ingest.columns.ids import EncodedIds, Ids, TextIds, ids_in
from sessrec.ingest.columns.readers import ColumnReader, column_readers
from sessrec.ingest.columns.roles import choose_columns
from sessrec.ingest.formats.opening import opened
from sessrec.ingest.formats.paths import add_path_columns
from sessrec.ingest.formats.tables import EmptyFileError, Source, Table
from sessrec.ingest.later import EarlierImport
from sessrec.ingest.options import ROLES, Reading
from sessrec.ingest.sessions import visitors

Opener = Callable[[Source, str | None], AbstractContextManager[Table]]

_ROWS_PER_BATCH = 2**20
_DEFAULT_GAP = "30m"


def read_clicks(
    files: Sequence[Source],
    how: Reading,
    opener: Opener = opened,
    splits: Sequence[str] | None = None,
    earlier: EarlierImport | None = None,
) -> Clicks:
    """The clicks of all the files.

    Args:
        files: Some may be empty.
        how: The user's options.
        opener: Opens each as a table.
        splits: Each file's side, for those without a split column.
        earlier: The import that they follow.
    """
    collector = _Collector(how, earlier or EarlierImport())
    for at, source in enumerate(files):
        try:
            with opener(source, how.encoding) as table:
                add_path_columns(table, source, splits[at] if splits else None)
                collector.add(table)
        except EmptyFileError:
            if at == len(files) - 1 and not collector.files:
                raise
    return collector.clicks()


class _BadCellError(Exception):
    """With the row in its batch, and the column's role."""


def _reject(is_bad: Flags, role: str) -> None:
    if is_bad.any():
        raise _BadCellError(int(is_bad.argmax()), role)


class _Collector:
    """The clicks of one table after another, and an account of their rows."""

    def __init__(self, given: Reading, earlier: EarlierImport) -> None:
        self.given, self.earlier = given, earlier
        self.how = given  # For the latest table, with what the earlier import adds.
        self.name = self.time_format = ""
        self.rows = 0
        self.ids = defaultdict[str, Ids](Ids)
        self.values = defaultdict[str, list[NDArray[Any]]](list)
        self.dropped, self.events = Counter[str](), Counter[str]()
        self.files: list[dict[str, Any]] = []
        self.file_sizes: list[int] = []

    def add(self, table: Table) -> None:
        self.how = self.earlier.completed(self.given, table.name, table.headers)
        if self.how.session is None and table.session_column:
            self.how = replace(self.how, session=table.session_column)
        chosen = choose_columns(table, self.how)
        if self.files and (odd := sorted(chosen.keys() ^ self.files[0]["columns"].keys())):
            raise SessrecError(
                f"{table.name} and {self.files[0]['file']} differ in having a column for: "
                f"{', '.join(odd)}. Give them all the same columns, or use --{odd[0]} ''."
            )
        cells = column_readers(table, chosen, self.how, self.earlier.options.get("time_format"))
        headers = {role: table.headers[at] for role, at in chosen.items()}
        query = ", ".join(f'{own.sql} AS "{role}"' for role, own in cells.items())
        found, first = table.database.sql(f"SELECT {query} FROM {table.rows}"), self.rows
        self.file_sizes.append(0)
        try:
            with found.to_arrow_reader(_ROWS_PER_BATCH) as batches:
                for batch in batches:
                    self._take(batch, headers, cells)
        except _BadCellError as error:
            row, role = error.args
            raise table.rejection(
                self.rows - first + row, chosen[role], cells[role].remedy, cells[role].if_empty
            ) from None
        table.check(self.rows - first)
        self.name = table.name
        if "time" in cells:
            self.time_format = cells["time"].time_format or self.time_format
        self.files.append({"file": Path(table.name).name, "columns": headers, **table.facts})

    def _take(
        self, batch: pa.RecordBatch, headers: dict[str, str], cells: dict[str, ColumnReader]
    ) -> None:
        visitor = "session" if "session" in headers else "user"
        roles: list[str] = [role for role in ("session", "user", "item") if role in headers]
        ids = dict(zip(roles, parallel_map(ids_in, *batch.select(roles).columns), strict=True))
        keep = np.ones(len(batch), bool)

        def drop(is_dropped: Flags, reason: str) -> None:
            self.dropped[reason] += int(np.count_nonzero(keep & is_dropped))
            keep[is_dropped] = False

        drop(ids[visitor].among(NO_VISITOR, any_case=True) | ids["item"].among(NO_ITEM), NO_ID)
        is_header = ids[visitor].among([headers[visitor]]) & ids["item"].among([headers["item"]])
        drop(is_header, "repeated header")
        if "event" in headers:
            ids["event"] = kinds = TextIds(batch["event"])
            self.events.update(kinds.counts(keep, events.MOST_TYPES))
            if self.how.events:
                drop(~kinds.among(self.how.events, any_case=True), "other event type")
        for role, own in ids.items():
            if role in (visitor, "item") or (role == "user" and self.how.user):
                _reject(keep & own.damaged(), role)
            self.ids[role].add(own, keep)
        for role, column in cells.items():
            if column.numbers:
                values = column.numbers(batch[role])
                _reject(keep & ~np.isfinite(values), role)
                self.values[role].append(values[keep])
        if "split" in headers:
            split = TextIds(batch["split"])
            _reject(keep & ~split.among(["train", "test"], any_case=True), "split")
            self.values["split"].append(split.among(["test"], any_case=True)[keep])
        self.rows += len(batch)
        self.file_sizes[-1] += int(np.count_nonzero(keep))

    def clicks(self) -> Clicks:
        headers = self.files[0]["columns"]
        if "event" in headers:
            self._check_events(headers["event"])
        if self.rows == self.dropped.total():
            causes = "".join(f" {n:,} dropped: {why}." for why, n in (+self.dropped).items())
            raise SessrecError(
                f"{self.name} has no clicks.{causes} Give it rows with a session and an item."
            )
        found = dict(zip(self.ids, parallel_map(Ids.numbered, *self.ids.values()), strict=True))
        pa.default_memory_pool().release_unused()
        how = replace(
            self.how, gap=self.how.gap or (None if "session" in headers else _DEFAULT_GAP)
        )
        clicks = Clicks(
            visitors=found.pop("session" if "session" in found else "user"),
            items=_sorted(found.pop("item")),
            events=found.pop("event").codes if "event" in found else None,
            times=self._joined("time"),
            order=self._joined("order"),
            is_test=self._joined("split"),
            file_starts=offsets_of(np.array(self.file_sizes))[:-1],
            how=how,
            dropped=self.dropped,
            account=self._account(how),
        )
        clicks.check_files_agree()
        earlier = self.earlier.options
        visitors.tell_apart(clicks, found.get("user"), not earlier, earlier.get("guests", ()))
        return clicks

    def _check_events(self, column: str) -> None:
        if not self.how.events:
            events.check_types(column, self.events, self.earlier.event_types)
        elif self.given.events:  # An earlier import's types need not occur in every file.
            events.check_present(self.given.events, self.events)

    def _account(self, how: Reading) -> dict[str, Any]:
        """Its `options` are those under which a later file reads as these did."""
        left_out = {role: "" for role in ROLES if getattr(how, role) == ""}
        options = {"session": "", **left_out, **self.files[0]["columns"]}
        options |= {"gap": how.gap, "events": list(how.events or [])}
        options |= {"time_format": self.time_format or None, "encoding": how.encoding}
        options |= {
            "collapse_repeats": bool(how.collapse_repeats),
            "trust_clocks": how.trust_clocks,
        }
        account = {"rows": self.rows, "files": self.files, "gap": how.gap, "notices": []}
        types = {"events": dict(self.events.most_common(events.MOST_TYPES))} if self.events else {}
        return {**account, **types, "options": options}

    def _joined(self, role: str) -> Any:
        return np.concatenate(self.values.pop(role)) if role in self.values else None


def _sorted(column: EncodedIds) -> EncodedIds:
    ids, by_id = column.ids.sort_values(return_indexer=True)
    return EncodedIds(np.argsort(by_id).astype(np.int32)[column.codes], ids)
