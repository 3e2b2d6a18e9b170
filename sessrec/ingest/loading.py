"""From a user's files and options to a dataset."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import astuple, fields, replace
from pathlib import Path
from typing import Any

import pandas as pd

from sessrec.data.dataset import Dataset
from sessrec.data.vocabulary import Vocabulary
from sessrec.errors import SessrecError
from sessrec.ingest.filters import SessionFilter
from sessrec.ingest.formats.paths import files_in, splits_of
from sessrec.ingest.formats.tables import Source
from sessrec.ingest.later import Earlier
from sessrec.ingest.options import Cleaning, Reading
from sessrec.ingest.preparing import prepare, prepare_as_papers
from sessrec.ingest.presets.registry import preset_of
from sessrec.ingest.reading import read_clicks

Log = Source | Iterable[Source]


def _files(log: Log) -> list[Source]:
    return files_in([log] if isinstance(log, str | Path | pd.DataFrame) else list(log))


def _choices(given: Mapping[str, Any], preset: Mapping[str, Any]) -> tuple[Reading, Cleaning]:
    options = {**preset, **{key: value for key, value in given.items() if value is not None}}
    reading, cleaning = ({field.name for field in fields(kind)} for kind in (Reading, Cleaning))
    if unknown := sorted(set(options) - reading - cleaning):
        raise SessrecError(
            f"There is no option {unknown[0]!r}. Use: {', '.join(sorted(reading | cleaning))}."
        )
    if isinstance(options.get("events"), str):
        options["events"] = [kind for kind in options["events"].split(",") if kind.strip()]
    how = Reading(**{key: options[key] for key in reading & set(options)})
    rules = Cleaning(**{key: options[key] for key in cleaning & set(options)})
    return how, rules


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
    """Read, cut, filter and split. `options` are the fields of `Reading` and `Cleaning`."""
    chosen = preset_of(preset)
    how, rules = _choices(options, chosen.options)
    files, describe = chosen.files(_files(log), catalog, how.encoding)
    splits = splits_of(files, chosen.is_always_split) if how.split is None else None
    clicks = read_clicks(files, how, chosen.opener, splits)
    sieve = SessionFilter(clicks, rules, chosen.one_time, is_published=bool(preset))
    del clicks  # It may fill much of the memory.
    sieve.reading["preset"] = sieve.reading["options"]["preset"] = preset
    sieve.reading["notices"] += [chosen.notice] if chosen.notice else []
    items = describe(sieve.item_ids)
    if chosen.latest_share:
        return prepare_as_papers(sieve, items, chosen.latest_share)
    return prepare(sieve, items)


@_interruptible()
def load_sessions(log: Log, like: Dataset | None = None, **options: Any) -> Dataset:
    """Every session of a log, read as the dataset that it is `like` unless `options` differ.

    Nothing is filtered but for repeats, and only a given split holds any out.
    """
    earlier = Earlier() if like is None else Earlier.of(like)
    how, rules = _choices(options, {"collapse_repeats": earlier.options.get("collapse_repeats")})
    if any(astuple(replace(rules, collapse_repeats=None))):
        raise SessrecError("Filters and test_days only apply to an import. Leave them out.")
    files, preset = _files(log), earlier.options.get("preset")
    chosen, splits = preset_of(preset), splits_of(files) if how.split is None else None
    clicks = read_clicks(files, how, chosen.later_opener or chosen.opener, splits, earlier)
    sieve = SessionFilter(clicks, rules, chosen.one_time, is_published=bool(preset))
    sieve.drop_repeats()
    sessions = sieve.dataset(None)
    if like is None:
        return sessions
    ids = like.items.spelled(pd.Index(sessions.items.table["item_id"]), "The log")
    return replace(sessions, items=Vocabulary(sessions.items.table.assign(item_id=ids)))
