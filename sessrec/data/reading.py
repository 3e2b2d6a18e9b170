"""From tables to clicks, as arrays. Files pass through in batches, so no text is held twice."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from sessrec.data.arrays import Codes, Flags, Floats, side_by_side
from sessrec.data.cells import Cells, cells_of
from sessrec.data.ids import MOST_COUNTED, Ids, Texts, ids_in
from sessrec.data.opening import opened
from sessrec.data.options import Reading
from sessrec.data.roles import MISSING, choose_columns
from sessrec.data.tables import Source, Table
from sessrec.errors import SessrecError

Opener = Callable[[Source, str | None], AbstractContextManager[Table]]

_ROWS_PER_BATCH = 2**20
_DEFAULT_GAP = "30m"


@dataclass
class Clicks:
    """The rows that are clicks, in file order."""

    visitors: Codes  # Sessions, or users whose clicks a `gap` is still to cut.
    visitor_ids: "pd.Index[str]"
    items: Codes
    item_ids: "pd.Index[str]"  # Sorted.
    times: Floats | None
    order: Floats | None
    order_is_named: bool
    is_test: Flags | None
    gap: str | None
    dropped: dict[str, int]
    account: dict[str, Any]  # `rows`, and how each of the `files` was understood.


def read_clicks(sources: Sequence[Source], how: Reading, opener: Opener = opened) -> Clicks:
    if not sources:
        raise SessrecError("There is nothing to import. Give at least one file.")
    paths = Counter(
        Path(source).resolve() for source in sources if not isinstance(source, pd.DataFrame)
    )
    if twice := [path for path, count in paths.items() if count > 1]:
        raise SessrecError(f"{twice[0]} is given twice. Give each file once.")
    collector = _Collector(how)
    for source in sources:
        with opener(source, how.encoding) as table:
            collector.add(table)
    return collector.clicks(table.name)


class _BadCellError(Exception):
    """With the row in its batch, and the column's role."""


def _reject(is_bad: Flags, role: str) -> None:
    if is_bad.any():
        raise _BadCellError(int(is_bad.argmax()), role)


class _Collector:
    """The clicks of one table after another, and an account of their rows."""

    def __init__(self, how: Reading) -> None:
        self.how, self.rows = how, 0
        self.visitors, self.items = Ids(), Ids()
        self.values = defaultdict[str, list[NDArray[Any]]](list)
        self.dropped, self.events = Counter[str](), Counter[str]()
        self.files: list[dict[str, Any]] = []

    def add(self, table: Table) -> None:
        chosen = choose_columns(table, self.how)
        if self.files and (odd := chosen.keys() ^ self.files[0]["columns"].keys()):
            raise SessrecError(
                f"{table.name} and {self.files[0]['file']} differ in having a column for: "
                f"{', '.join(odd)}. Give them all the same columns."
            )
        cells, first = cells_of(table, chosen, self.how), self.rows
        headers = {role: table.headers[at] for role, at in chosen.items()}
        query = ", ".join(f'{own.sql} AS "{role}"' for role, own in cells.items())
        found = table.database.sql(f"SELECT {query} FROM {table.rows}")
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
        self.files.append({"file": Path(table.name).name, "columns": headers, **table.facts})

    def _take(
        self, batch: pa.RecordBatch, headers: dict[str, str], cells: dict[str, Cells]
    ) -> None:
        visitor = "session" if "session" in headers else "user"
        visitors, items = side_by_side(ids_in, batch[visitor], batch["item"])
        drops = {
            "no session or item id": visitors.among(MISSING[visitor])
            | items.among(MISSING["item"]),
            "repeated header": visitors.among([headers[visitor]]) & items.among([headers["item"]]),
        }
        if "event" in headers:
            self.events.update((kinds := Texts(batch["event"])).counts())
            if self.how.events:
                drops["other event type"] = ~kinds.among(self.how.events, any_case=True)
        keep = np.ones(len(batch), bool)
        for reason, is_dropped in drops.items():
            self.dropped[reason] += int(np.count_nonzero(keep & is_dropped))
            keep &= ~is_dropped
        for role, own, ids in ((visitor, visitors, self.visitors), ("item", items, self.items)):
            _reject(keep & own.damaged(), role)
            ids.add(own, keep)
        for role, column in cells.items():
            if column.bounds:
                values, (least, most) = batch[role].to_numpy(zero_copy_only=False), column.bounds
                _reject(keep & ~((least <= values) & (values <= most)), role)
                self.values[role].append(values[keep])
        if "split" in headers:
            split = Texts(batch["split"])
            _reject(keep & ~split.among(["train", "test"], any_case=True), "split")
            self.values["split"].append(split.among(["test"], any_case=True)[keep])
        self.rows += len(batch)

    def clicks(self, name: str) -> Clicks:
        present = {kind.lower() for kind in self.events}
        absent = [kind for kind in self.how.events if str(kind).strip().lower() not in present]
        if absent and len(present) < MOST_COUNTED:
            raise SessrecError(
                f"No row has the event {absent[0]!r}. "
                f"The log's event types are: {', '.join(list(self.events)[:20])}."
            )
        if self.rows == self.dropped.total():
            raise SessrecError(f"{name} has no clicks: no row has both a session and an item.")
        (visitors, visitor_ids), (items, item_ids) = side_by_side(
            Ids.numbered, self.visitors, self.items
        )
        pa.default_memory_pool().release_unused()
        item_ids, by_id = item_ids.sort_values(return_indexer=True)
        account = {"rows": self.rows, "files": self.files}
        if self.events:
            account["events"] = dict(self.events.most_common(20))
        return Clicks(
            visitors=visitors,
            visitor_ids=visitor_ids,
            items=np.argsort(by_id).astype(np.int32)[items],
            item_ids=item_ids,
            times=self._joined("time"),
            order=self._joined("order"),
            order_is_named=bool(self.how.order),
            is_test=self._joined("split"),
            gap=self.how.gap or (None if "session" in self.files[0]["columns"] else _DEFAULT_GAP),
            dropped=dict(self.dropped),
            account=account,
        )

    def _joined(self, role: str) -> Any:
        return np.concatenate(self.values.pop(role)) if role in self.values else None
