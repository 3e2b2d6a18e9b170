"""What an import made of a log, and what a user should know before trusting results on it."""

import time
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from sessrec.data import columns
from sessrec.data.times import DAY, format_time

if TYPE_CHECKING:
    from sessrec.data.dataset import Dataset

_LATEST_ODD_TIME = 5 * 365 * DAY


def summarize(dataset: "Dataset") -> dict[str, Any]:
    """It makes no copy of the clicks, which may fill much of the memory."""
    sessions, splits = dataset.sessions, {"train": ~dataset.is_test, "test": dataset.is_test}
    counts = {
        name: {"sessions": int(rows.sum()), "examples": int((sessions.lengths[rows] - 1).sum())}
        for name, rows in splits.items()
    }
    is_target = np.ones(len(sessions.items), bool)
    is_target[sessions.offsets[:-1]] = False
    tied = int((is_target[1:] & (sessions.times[1:] == sessions.times[:-1])).sum())
    is_target &= np.repeat(dataset.is_test, sessions.lengths)
    unseen = int((sessions.items[is_target] >= dataset.items.known).sum())
    summary = {
        "rows": len(sessions.items) + sum(dataset.dropped.values()),
        "clicks": len(sessions.items),
        "items": len(dataset.items),
        **counts,
        "dropped": dataset.dropped,
        "period": {
            name: [format_time(end) for end in sessions.ended[rows][[0, -1]]]
            for name, rows in splits.items()
            if dataset.timed and rows.any()
        },
        "tied_times": tied / max(sessions.example_count, 1) if dataset.timed else None,
        "unseen_targets": unseen / max(counts["test"]["examples"], 1),
        "reading": dataset.reading,
        "timed": dataset.timed,
        "simulated": dataset.simulated,
        "hash": dataset.fingerprint,
    }
    return {**summary, "notices": list(_notices(dataset, summary))}


def _notices(dataset: "Dataset", summary: dict[str, Any]) -> Iterator[str]:
    sessions, reading = dataset.sessions, dataset.reading
    yield from reading.get("notices", [])
    if not dataset.timed:
        yield "No time column: sessions go by file order, and neighbors have no time weights."
    if not summary["test"]["examples"]:
        yield "No test session has two clicks, so runs cannot be evaluated."
    first_trained = sessions.ended[np.argmin(dataset.is_test)]
    if alone := int((sessions.ended[dataset.is_test] <= first_trained).sum()):
        yield (
            f"{alone:,} test sessions can have no neighbors, because no training session "
            "ended before them. Check the time and split columns."
        )
    if len(events := reading.get("events", [])) > 1 and "other event type" not in dataset.dropped:
        yield f"Every event counts as a click ({', '.join(events)}). Choose some with --events."
    files, ids = reading.get("files", []), dataset.items.table["item_id"]
    if any(file.get("encoding") == "cp1252" for file in files):
        yield "The text was read as Windows-1252. If letters look wrong, use --encoding."
    if len(names := {columns.plain(file["columns"]["item"]) for file in files}) > 1:
        yield f"The files name their items differently ({', '.join(sorted(names))}). Check the ids."
    bare = ids.str.removesuffix(".0")
    if len(twins := bare[bare.duplicated()]):
        yield f"{twins.iloc[0]}.0 and {twins.iloc[0]} count as two items. Export ids as text."
    if not dataset.timed or not reading or reading.get("preset") == "diginetica-file-order":
        return
    if summary["tied_times"] > 0.1 and any("order" not in f["columns"] for f in files):
        yield (
            "Many clicks of a session have the same time, so the order of the rows decides theirs. "
            "If a column holds their order, name it with --order."
        )
    spans = sessions.ended - sessions.times[sessions.offsets[:-1]]
    if (lasting := int((spans > 2 * DAY).sum())) > len(sessions) / 100:
        yield (
            f"{lasting:,} sessions last over two days. If their ids are users', or are used "
            "again, cut them with --gap."
        )
    if not _LATEST_ODD_TIME < sessions.ended[-1] < time.time() + 2 * DAY:
        year = format_time(sessions.ended[-1])[:4]
        yield f"The log ends in {year}. If that is wrong, name its times' form with --time-format."


def describe(summary: dict[str, Any]) -> list[str]:
    """The account in sentences, without its notices."""
    dropped = sum(summary["dropped"].values())
    lines = ["{rows:,} rows read = {clicks:,} kept + {:,} dropped".format(dropped, **summary)]
    lines += [f"dropped: {rows:,} ({reason})" for reason, rows in summary["dropped"].items()]
    for part in ("train", "test"):
        period = ", {} to {}".format(*summary["period"][part]) if part in summary["period"] else ""
        lines.append(
            "{}: {sessions:,} sessions, {examples:,} examples".format(part, **summary[part])
            + period
        )
    if summary["tied_times"] is not None:
        lines.append(
            f"{summary['tied_times']:.1%} of next clicks have the time of the click before"
        )
    lines.append(f"{summary['unseen_targets']:.1%} of test targets are unseen in training")
    reading = summary["reading"]
    for file in reading.get("files", []):
        facts = [f"{role} from {name!r}" for role, name in file["columns"].items()]
        facts += [
            f"{key}: {value!r}" for key, value in file.items() if key not in ("file", "columns")
        ]
        lines.append(f"{file['file']}: {', '.join(facts)}")
    return lines + [f"{key}: {reading[key]}" for key in ("preset", "gap") if reading.get(key)]
