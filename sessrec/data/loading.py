"""From a user's files and options to a dataset."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from typing import Any

import pandas as pd

from sessrec.data.dataset import Dataset
from sessrec.data.options import Cleaning, Reading
from sessrec.data.preparing import prepare, prepare_as_papers
from sessrec.data.presets import preset_of
from sessrec.data.reading import read_clicks
from sessrec.data.sieve import Sieve
from sessrec.data.tables import Source
from sessrec.errors import SessrecError

Log = Source | Iterable[Source]


def _sources(log: Log) -> list[Source]:
    return [log] if isinstance(log, str | Path | pd.DataFrame) else list(log)


def _choices(given: Mapping[str, Any], preset: Mapping[str, Any]) -> tuple[Reading, Cleaning]:
    options = {**preset, **{key: value for key, value in given.items() if value is not None}}
    reading, cleaning = ({field.name for field in fields(kind)} for kind in (Reading, Cleaning))
    if unknown := sorted(set(options) - reading - cleaning):
        raise SessrecError(
            f"There is no option {unknown[0]!r}. Use: {', '.join(sorted(reading | cleaning))}."
        )
    if isinstance(options.get("events"), str):
        options["events"] = options["events"].split(",")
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
    sources, describe = chosen.files(_sources(log), catalog, how.encoding)
    sieve = Sieve(read_clicks(sources, how, chosen.opener), rules, chosen.one_time)
    sieve.reading["preset"] = preset
    sieve.reading["notices"] += [chosen.notice] if chosen.notice else []
    items = describe(sieve.item_ids)
    if chosen.latest_share:
        return prepare_as_papers(sieve, items, chosen.latest_share)
    return prepare(sieve, items)


@_interruptible()
def load_sessions(log: Log, **options: Any) -> Dataset:
    """Every session as it is: nothing is filtered, and only a split column holds any out."""
    how, rules = _choices(options, {})
    if rules != Cleaning():
        raise SessrecError("Filters and test_days only apply to an import. Leave them out.")
    return Sieve(read_clicks(_sources(log), how), rules).dataset(None)
