"""Read a later file as its dataset's import read the first."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

from sessrec.data.dataset import Dataset
from sessrec.errors import SessrecError
from sessrec.ingest.columns import column_names
from sessrec.ingest.options import ROLES, Reading
from sessrec.ingest.times.spellings import NAMED


@dataclass(frozen=True)
class EarlierImport:
    """What an import settled. In `options`, '' is a column that it left out on purpose."""

    options: dict[str, Any] = field(default_factory=dict)
    event_types: Sequence[str] = ()  # Those that its log had.

    @classmethod
    def of(cls, dataset: Dataset) -> Self:
        """What the import of this `dataset` settled."""
        reading = dataset.reading
        options = reading["options"] if "options" in reading else _from_account(dataset)
        options = options if dataset.timed else {**options, "time": ""}
        return cls(options, list(reading.get("events", [])))

    def completed(self, how: Reading, source: str, headers: Sequence[str]) -> Reading:
        """`how`, with the import's choice wherever it has none and a table's `headers` allow.

        `source` names that table in errors.
        """
        if not self.options:
            return how
        chosen = {
            role: name
            for role in ROLES
            if (name := self.options.get(role)) is not None
            and (name == "" or column_names.place_of(headers, name) is not None)
        }
        was_by_session = bool(self.options.get("session"))
        visitor = "session" if was_by_session else "user"
        told = {role: getattr(how, role) for role in ("session", "user") if getattr(how, role)}
        is_retold = any(_differ(name, self.options.get(role)) for role, name in told.items())
        if is_retold or visitor not in chosen:
            chosen = {
                role: name for role, name in chosen.items() if role not in ("session", "user")
            }
            is_by_session = "session" in told or (
                not told and bool(column_names.recognized(headers, "session"))
            )
            if was_by_session and not (is_by_session or told or how.session == ""):
                remedy = "Name its sessions with --session, or its users with --user."
                raise column_names.missing(source, headers, self.options["session"], remedy)
        else:
            is_by_session = was_by_session
        how = replace(how, **{r: name for r, name in chosen.items() if getattr(how, r) is None})
        if how.gap is None and is_by_session == was_by_session and _has(how, headers, "time"):
            how = replace(how, gap=self.options.get("gap"))
        if how.events is None and _has(how, headers, "event"):
            if "events" not in self.options:
                raise SessrecError(
                    "This run's import kept only some types of event, and did not record which. "
                    "Name them with --events."
                )
            how = replace(how, events=self.options["events"])
        return how


def _differ(name: str, other: str | None) -> bool:
    return column_names.plain(name) != column_names.plain(other or "")


def _has(how: Reading, headers: Sequence[str], role: str) -> bool:
    named = getattr(how, role)
    return bool(column_names.recognized(headers, role) if named is None else named)


def _from_account(dataset: Dataset) -> dict[str, Any]:
    """As much as can be told of a dataset that version 0.1.0 stored."""
    if not (files := dataset.reading.get("files")):
        return {}
    formats = {
        spelling.title: name for name, spelling in NAMED.items() if "Unix" not in spelling.title
    }
    times = files[0].get("times", "")
    options = {
        "session": "",
        "user": "",  # It read users only if they were named, or stood in for sessions.
        **files[0]["columns"],
        "gap": dataset.reading.get("gap"),
        "time_format": times if "%" in times else formats.get(times),
        "collapse_repeats": "same item as the click before" in dataset.dropped,
        "preset": dataset.reading.get("preset"),
    }
    return options if "other event type" in dataset.dropped else {**options, "events": []}
