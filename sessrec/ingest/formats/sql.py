"""A DuckDB that stays on this machine, and users' text as literals for it."""

import glob
from pathlib import Path

import duckdb


def database(scratch: str = "") -> duckdb.DuckDBPyConnection:
    """A database that spills into the folder `scratch`, and has no extension that opens a URL."""
    connection = duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "temp_directory": scratch,
        }
    )
    connection.execute(
        """SET enable_progress_bar = false; SET TimeZone = 'UTC';
        SET arrow_large_buffer_size = true;
        SET streaming_buffer_size = '128MB'"""  # It reads the next batch while we work on one.
    )
    return connection


def quoted(text: object) -> str:
    """The `text` as a string in SQL."""
    return "'" + str(text).replace("'", "''") + "'"


def scan(function: str, path: Path, *options: str) -> str:
    """SQL that calls a reading `function` with these `options` on the very file at `path`.

    The path is no URL, no pattern and no source of columns.
    """
    pattern = quoted(glob.escape(str(path.resolve())))
    return f"{function}({', '.join([pattern, 'hive_partitioning = false', *options])})"


def text_columns(names: list[str]) -> str:
    """The option of a scan that reads the columns with these `names` as text."""
    return "columns = {" + ", ".join(f"{quoted(name)}: 'VARCHAR'" for name in names) + "}"


def number(text: str) -> str:
    """SQL for a `text`'s number, with a decimal point or comma. The ambiguous 1,234 is none."""
    comma = f"TRY_CAST(replace({text}, ',', '.') AS DOUBLE)"
    unclear = may_be_thousands(text, ",")
    return f"coalesce(TRY_CAST({text} AS DOUBLE), CASE WHEN NOT {unclear} THEN {comma} END)"


def may_be_thousands(text: str, mark: str) -> str:
    """SQL for whether the `mark` in a `text` may separate thousands, and not decimals."""
    shape = rf"'-?[1-9]\d?\d?[{mark}]\d\d\d'"
    return f"(contains({text}, '{mark}') AND regexp_full_match(trim({text}), {shape}))"
