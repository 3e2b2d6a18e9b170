"""What an import made of a log, and what a user should know before trusting results on it."""

from collections import defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from sessrec.data.times import DAY, format_time
from sessrec.plurals import counted

if TYPE_CHECKING:
    from sessrec.data.dataset import Dataset

_LATEST_ODD_TIME = 5 * 365 * DAY


def summarize(dataset: "Dataset") -> dict[str, Any]:
    """The account of a `dataset`, as JSON can hold it. It makes no copy of the clicks."""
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
    table = dataset.items.table
    summary = {
        "rows": dataset.reading.get("rows", len(sessions.items) + sum(dataset.dropped.values())),
        "clicks": len(sessions.items),
        "items": len(dataset.items),
        "described_items": int(
            ((table["name"] != table["item_id"]) | (table["category"] != "")).sum()
        ),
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
        types = ", ".join(list(events)[:20])
        yield f"Every event counts as a click ({types}). Choose some with --events."
    files = reading.get("files", [])
    if not dataset.timed or not reading or reading.get("preset") == "diginetica-file-order":
        return
    if summary["tied_times"] > 0.1 and any("order" not in f["columns"] for f in files):
        yield (
            "Many clicks of a session have the same time, so the order of the rows decides theirs. "
            "If a column holds their order, name it with --order."
        )
    if sessions.ended[-1] < _LATEST_ODD_TIME:
        yield "The times are small numbers. They count as seconds, and are shown as dates in 1970."


def describe(summary: dict[str, Any]) -> list[str]:
    """The account in a `summary` as sentences, without its notices."""
    dropped = sum(summary["dropped"].values())
    rows = summary["rows"]
    lines = [f"{rows:,} rows read = {rows - dropped:,} kept + {dropped:,} dropped"]
    lines += [f"dropped: {count:,} ({reason})" for reason, count in summary["dropped"].items()]
    for part in ("train", "test"):
        period = ", {} to {}".format(*summary["period"][part]) if part in summary["period"] else ""
        sessions = counted(summary[part]["sessions"], "session")
        lines.append(f"{part}: {sessions}, {counted(summary[part]['examples'], 'example')}{period}")
    if summary["tied_times"] is not None:
        lines.append(
            f"{summary['tied_times']:.1%} of next clicks have the time of the click before"
        )
    lines.append(f"{summary['unseen_targets']:.1%} of test targets are unseen in training")
    if summary["described_items"]:
        lines.append(
            "the catalog describes {described_items:,} of {items:,} items".format(**summary)
        )
    reading = summary["reading"]
    if shared := reading.get("shared_ids"):
        lines.append(f"session ids that several users had, and that were split by user: {shared:,}")
    lines += _describe_files(reading.get("files", []))
    return lines + [f"{key}: {reading[key]}" for key in ("preset", "gap") if reading.get(key)]


def _describe_files(files: list[dict[str, Any]]) -> Iterator[str]:
    """One line for all files that were understood alike."""
    alike = defaultdict[str, list[str]](list)
    for file in files:
        facts = [f"{role} from {name!r}" for role, name in file["columns"].items()]
        facts += [
            f"{key}: {value!r}" for key, value in file.items() if key not in ("file", "columns")
        ]
        alike[", ".join(facts)].append(file["file"])
    for facts_of_all, (first, *others) in alike.items():
        names = f"{first} and {len(others):,} more" if others else first
        yield f"{names}: {facts_of_all}"
