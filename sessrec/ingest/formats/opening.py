"""Open any source as a table, and put what goes wrong with it in a user's terms."""

import csv
import errno
import lzma
import os
import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import duckdb
import pandas as pd
from pyarrow import ArrowException

from sessrec.errors import SessrecError
from sessrec.ingest.formats import typed_tables
from sessrec.ingest.formats.csv_tables import csv_table
from sessrec.ingest.formats.scratch import scratch_folder
from sessrec.ingest.formats.sheets import sheet_table
from sessrec.ingest.formats.sql import database
from sessrec.ingest.formats.tables import Source, Table
from sessrec.ingest.formats.text_files import copy_as_utf8, format_suffix

_COPY = "copy"
_PARQUET = (".parquet", ".pq")
_SHEETS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_JSON = (".jsonl", ".ndjson", ".json")
_FAULTS = (
    *(duckdb.Error, ArrowException, OSError, MemoryError, EOFError, UnicodeError),
    *(csv.Error, lzma.LZMAError, zipfile.BadZipFile, zlib.error),
)
# By their words, as DuckDB's errors have no number.
_NO_ROOM = [*map(os.strerror, (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)), "No usable temporary"]


@contextmanager
def opened(
    source: Source, encoding: str | None = None, headers: Sequence[str] = ()
) -> Iterator[Table]:
    """The `source` as a table, for the duration of the block.

    `encoding` is for a text file that is not Unicode, and `headers` for one that has none.
    """
    with _scratch(source) as (name, connection, copy):
        if isinstance(source, pd.DataFrame):
            yield typed_tables.frame_table(name, connection, source)
        elif (suffix := format_suffix(path := Path(source))) in _PARQUET:
            yield typed_tables.parquet_table(name, connection, path, copy)
        elif suffix in _SHEETS:
            yield sheet_table(name, connection, path)
        else:
            text = copy_as_utf8(path, copy, encoding)
            table = (
                typed_tables.json_table(name, connection, copy)
                if suffix in _JSON
                else csv_table(name, connection, text, headers)
            )
            table.facts = {"encoding": text.encoding, **table.facts}
            yield table


def lines_of(path: str | Path) -> list[str]:
    """The lines of the text file at `path`, which is no table."""
    with _scratch(path) as (_, _, copy):
        return copy_as_utf8(Path(path), copy, None).path.read_text("utf-8").splitlines()


@contextmanager
def _scratch(source: Source) -> Iterator[tuple[str, duckdb.DuckDBPyConnection, Path]]:
    """What errors call the source, a database, and a place for a copy. None outlasts the block."""
    name = "The frame" if isinstance(source, pd.DataFrame) else str(source)
    try:
        if not isinstance(source, pd.DataFrame) and not Path(source).is_file():
            raise SessrecError(f"There is no file {source}. Check the path.")
        with scratch_folder() as scratch, database(str(scratch)) as connection:
            yield name, connection, scratch / _COPY
    except _FAULTS as error:
        raise SessrecError(_explained(error, name)) from error


def _explained(error: BaseException, name: str) -> str:
    cause = re.sub(f' in file ".*{_COPY}"', "", str(error).partition("\n")[0])
    if any(words in cause for words in _NO_ROOM):
        return (
            f"The temporary folder has no room for a copy of {name} ({cause}). "
            "Free some space there, or point TMPDIR at a larger disk."
        )
    if isinstance(error, MemoryError | duckdb.OutOfMemoryException):
        return f"There is not enough memory to read {name}. Import a shorter period of the log."
    if isinstance(error, PermissionError):
        return f"Cannot read {name} ({cause}). Check its permissions, and that no program holds it."
    return (
        f"Cannot read {name} as a table ({cause}). "
        "Check that it is whole, and that its name ends as its format does."
    )
