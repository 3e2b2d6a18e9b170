"""From tables to clicks, as arrays. Files pass through in batches, so no text is held twice."""

from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from sessrec.data import columns, spellings
from sessrec.data.arrays import Codes, Flags, Floats
from sessrec.data.options import Reading
from sessrec.data.roles import MISSING, choose_columns
from sessrec.data.tables import Source, Table, opened
from sessrec.data.texts import MOST_COUNTED, Ids, Texts, ids_in
from sessrec.errors import SessrecError

Opener = Callable[[Source, str | None], AbstractContextManager[Table]]
LONGEST_ID = 2000

_ROWS_PER_BATCH = 2**20
_DEFAULT_GAP = "30m"
_REMEDIES = {
    "order": "Use a plain number, such as 1234 or 1234.5, or ignore the column with --order ''.",
    "split": "Use 'train' or 'test', or ignore the column with --split ''.",
}
_BAD_ID = (
    f"An id may have {LONGEST_ID:,} characters, and must not have been rounded by a spreadsheet. "
    "Export the column as text."
)
_CLOCK_ONLY = r"\d\d?:\d\d(:\d\d([.,]\d+)?)? ?([AaPp][Mm])?"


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


@dataclass
class _Collected:
    visitors: Ids = field(default_factory=Ids)
    items: Ids = field(default_factory=Ids)
    values: dict[str, list[NDArray[Any]]] = field(default_factory=dict)
    dropped: Counter[str] = field(default_factory=Counter)
    events: Counter[str] = field(default_factory=Counter)
    rows: int = 0
    pool: ThreadPoolExecutor = field(
        default_factory=lambda: ThreadPoolExecutor(2)
    )  # A column each.

    def joined(self, role: str) -> Any:
        return np.concatenate(self.values.pop(role)) if role in self.values else None


def read_clicks(sources: Sequence[Source], how: Reading, opener: Opener = opened) -> Clicks:
    if not sources:
        raise SessrecError("There is nothing to import. Give at least one file.")
    paths = Counter(
        Path(source).resolve() for source in sources if not isinstance(source, pd.DataFrame)
    )
    if twice := [path for path, count in paths.items() if count > 1]:
        raise SessrecError(f"{twice[0]} is given twice. Give each file once.")
    found, files = _Collected(), list[dict[str, Any]]()
    for source in sources:
        with opener(source, how.encoding) as table:
            chosen = choose_columns(table, how)
            if files and chosen.keys() != files[0]["columns"].keys():
                odd = ", ".join(chosen.keys() ^ files[0]["columns"].keys())
                raise SessrecError(
                    f"{table.name} and {files[0]['file']} differ in having a column for: {odd}. "
                    "Give them all the same columns."
                )
            _collect(table, chosen, how, found)
            named = {role: table.headers[at] for role, at in chosen.items()}
            files.append({"file": Path(table.name).name, "columns": named, **table.facts})
    present = {kind.lower() for kind in found.events}
    absent = [kind for kind in how.events if str(kind).strip().lower() not in present]
    if absent and len(present) < MOST_COUNTED:
        raise SessrecError(
            f"No row has the event {absent[0]!r}. "
            f"The log's event types are: {', '.join(list(found.events)[:20])}."
        )
    if found.rows == found.dropped.total():
        raise SessrecError(f"{table.name} has no clicks: no row has both a session and an item.")
    (visitors, visitor_ids), (items, item_ids) = found.pool.map(
        Ids.numbered, (found.visitors, found.items)
    )
    pa.default_memory_pool().release_unused()
    item_ids, by_id = item_ids.sort_values(return_indexer=True)
    account = {"rows": found.rows, "files": files}
    if found.events:
        account["events"] = dict(found.events.most_common(20))
    return Clicks(
        visitors,
        visitor_ids,
        np.argsort(by_id).astype(np.int32)[items],
        item_ids,
        found.joined("time"),
        found.joined("order"),
        bool(how.order),
        found.joined("split"),
        how.gap or (None if "session" in chosen else _DEFAULT_GAP),
        dict(found.dropped),
        account,
    )


def _time_text(table: Table, column: int) -> str:
    """A time of day gets its date from another column."""
    text, date = table.text(column), columns.date_column(table.headers)
    if (
        date not in (None, column)
        and table.texts([column], 100)[column].dropna().str.fullmatch(_CLOCK_ONLY).any()
    ):
        assert date is not None
        table.facts["date"] = table.headers[date]
        return f"regexp_replace(trim({table.text(date)}), ' 00:00:00$', '') || ' ' || trim({text})"
    return text


class _BadCellError(Exception):
    """With the row in its batch, and the column's role."""


def _collect(table: Table, chosen: dict[str, int], how: Reading, found: _Collected) -> None:
    selected = {role: f"coalesce({table.text(at)}, '')" for role, at in chosen.items()}
    bounds, remedies = {}, dict(_REMEDIES)
    if "time" in chosen:
        text, header = _time_text(table, chosen["time"]), table.headers[chosen["time"]]
        texts, where = f"SELECT {text} AS t FROM {table.rows}", f"{table.name}: column {header!r}"
        spelling = spellings.spelling_of(table.database, texts, how.time_format, where)
        selected["time"], bounds["time"] = spelling.of(text), spelling.bounds
        table.facts["times"] = spelling.title
        rival = columns.other_time_column(table.headers, chosen["time"])
        if rival and spelling.is_counter and not how.time:
            raise SessrecError(
                f"{where} holds small numbers, so the times may be in {rival!r}. "
                "Choose one with --time."
            )
        remedies["time"] = f"The column was read as {spelling.title}. {spellings.ACCEPTED}"
    if "order" in chosen:
        selected["order"] = spellings.number(table.text(chosen["order"]))
        bounds["order"] = (-1e300, 1e300)
    if {"session", "user"} <= chosen.keys():
        user, session = (f"trim({selected.pop(role)})" for role in ("user", "session"))
        selected["session"] = (
            f"CASE WHEN {session} = '' THEN '' ELSE {user} || '/' || {session} END"
        )
    query = ", ".join(f'{sql} AS "{role}"' for role, sql in selected.items())
    headers, first = {role: table.headers[at] for role, at in chosen.items()}, found.rows
    batches = table.database.sql(f"SELECT {query} FROM {table.rows}").to_arrow_reader(
        _ROWS_PER_BATCH
    )
    try:
        with batches:
            for batch in batches:
                _take(batch, headers, bounds, how.events, found)
    except _BadCellError as error:
        row, role = error.args
        remedy = remedies.get(role, _BAD_ID)
        raise table.rejection(found.rows - first + row, chosen[role], remedy) from None
    table.check_quotes(found.rows - first)


def _reject(is_bad: Flags, role: str) -> None:
    if is_bad.any():
        raise _BadCellError(int(is_bad.argmax()), role)


def _take(
    batch: pa.RecordBatch,
    headers: dict[str, str],
    bounds: dict[str, tuple[float, float]],
    events: Sequence[str],
    found: _Collected,
) -> None:
    visitor = "session" if "session" in headers else "user"
    visitors, items = found.pool.map(ids_in, (batch[visitor], batch["item"]))
    drops = {
        "no session or item id": visitors.among(MISSING[visitor]) | items.among(MISSING["item"]),
        "repeated header": visitors.among([headers[visitor]]) & items.among([headers["item"]]),
    }
    if "event" in headers:
        found.events.update((kinds := Texts(batch["event"])).counts())
        drops["other event type"] = ~kinds.among(events, any_case=True) & bool(events)
    keep = np.ones(len(batch), bool)
    for reason, is_dropped in drops.items():
        found.dropped[reason] += int((keep & is_dropped).sum())
        keep &= ~is_dropped
    for role, own, ids in ((visitor, visitors, found.visitors), ("item", items, found.items)):
        _reject(keep & own.damaged(LONGEST_ID), role)
        ids.add(own, keep)
    for role, (least, most) in bounds.items():
        values = batch[role].to_numpy(zero_copy_only=False)
        _reject(keep & ~((least <= values) & (values <= most)), role)
        found.values.setdefault(role, []).append(values[keep])
    if "split" in headers:
        split = Texts(batch["split"])
        _reject(keep & ~split.among(["train", "test"], any_case=True), "split")
        found.values.setdefault("split", []).append(split.among(["test"], any_case=True)[keep])
    found.rows += len(batch)
