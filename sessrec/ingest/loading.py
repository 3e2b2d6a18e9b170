"""From a user's files and options to a dataset."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from sessrec.data.dataset import Dataset
from sessrec.data.vocabulary import Vocabulary
from sessrec.errors import SessrecError
from sessrec.ingest.filters import SessionFilter
from sessrec.ingest.formats.paths import files_in, splits_of
from sessrec.ingest.formats.tables import Source
from sessrec.ingest.later import EarlierImport
from sessrec.ingest.options import Filters, Reading, options_of
from sessrec.ingest.preparing import prepare, prepare_as_papers
from sessrec.ingest.presets.registry import preset_of
from sessrec.ingest.reading import read_clicks

Log = Source | Iterable[Source]


def _files(log: Log) -> list[Source]:
    return files_in([log] if isinstance(log, str | Path | pd.DataFrame) else list(log))


def _choices(given: Mapping[str, Any], defaults: Mapping[str, Any]) -> tuple[Reading, Filters]:
    options = {**defaults, **{key: value for key, value in given.items() if value is not None}}
    reading, filters = options_of(Reading).keys(), options_of(Filters).keys()
    if unknown := sorted(options.keys() - reading - filters):
        raise SessrecError(
            f"There is no option {unknown[0]!r}. Use: {', '.join(sorted(reading | filters))}."
        )
    if isinstance(options.get("events"), str):
        options["events"] = [kind for kind in options["events"].split(",") if kind.strip()]
    return (
        Reading(**{key: options[key] for key in reading & options.keys()}),
        Filters(**{key: options[key] for key in filters & options.keys()}),
    )


@contextmanager
def _interruptible() -> Iterator[None]:
    """DuckDB turns Ctrl-C into an error of its own."""
    try:
        yield
    except RuntimeError as error:
        if str(error) == "Query interrupted":
            raise KeyboardInterrupt from error
        raise


@_interruptible()
def load_log(
    log: Log, catalog: Source | None = None, preset: str | None = None, **options: Any
) -> Dataset:
    """Read, cut, filter and split.

    Args:
        log: Files, folders or frames of clicks.
        catalog: The items' names and categories.
        preset: The name of a public dataset's format.
        options: The fields of `Reading` and `Filters`.
    """
    chosen = preset_of(preset)
    how, filters = _choices(options, chosen.options)
    files, describe = chosen.files(_files(log), catalog, how.encoding)
    splits = splits_of(files, chosen.is_always_split) if how.split is None else None
    clicks = read_clicks(files, how, chosen.opener, splits)
    filtered = SessionFilter(clicks, filters, chosen.one_time, is_published=bool(preset))
    del clicks  # It may fill much of the memory.
    filtered.reading["preset"] = filtered.reading["options"]["preset"] = preset
    filtered.reading["notices"] += [chosen.notice] if chosen.notice else []
    items = describe(filtered.item_ids)
    if chosen.latest_share:
        return prepare_as_papers(filtered, items, chosen.latest_share)
    return prepare(filtered, items)


@_interruptible()
def load_sessions(log: Log, like: Dataset | None = None, **options: Any) -> Dataset:
    """Every session of a log, read as the dataset that it is `like` unless `options` differ.

    Nothing is filtered but for repeats, and only a given split holds any out.
    """
    earlier = EarlierImport() if like is None else EarlierImport.of(like)
    inherited = {key: earlier.options.get(key) for key in ("collapse_repeats", "encoding")}
    how, filters = _choices(options, inherited)
    if filters != Filters():
        raise SessrecError("Filters and test_days only apply to an import. Leave them out.")
    files, preset = _files(log), earlier.options.get("preset")
    chosen, splits = preset_of(preset), splits_of(files) if how.split is None else None
    clicks = read_clicks(files, how, chosen.later_opener or chosen.opener, splits, earlier)
    filtered = SessionFilter(clicks, filters, chosen.one_time, is_published=bool(preset))
    filtered.drop_repeats()
    sessions = filtered.dataset(None)
    if like is None:
        return sessions
    ids = like.items.spelled(pd.Index(sessions.items.table["item_id"]), "The log")
    return replace(sessions, items=Vocabulary(sessions.items.table.assign(item_id=ids)))
