"""A DuckDB that stays on this machine, and users' text as literals for it."""

import glob
from pathlib import Path

import duckdb


def database(scratch: str = "") -> duckdb.DuckDBPyConnection:
    """It has only its built-in extensions, and none of them opens a URL."""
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
    """As a string in SQL."""
    return "'" + str(text).replace("'", "''") + "'"


def scan(function: str, path: Path, *options: str) -> str:
    """A call that reads this very file: its path is no URL, no pattern and no source of columns."""
    pattern = quoted(glob.escape(str(path.resolve())))
    return f"{function}({', '.join([pattern, 'hive_partitioning = false', *options])})"


def text_columns(names: list[str]) -> str:
    """The option of a scan that reads these columns as text."""
    return "columns = {" + ", ".join(f"{quoted(name)}: 'VARCHAR'" for name in names) + "}"


def number(text: str) -> str:
    """SQL for a number with a decimal point or comma. 1,234 is ambiguous, so it is none."""
    comma = f"TRY_CAST(replace({text}, ',', '.') AS DOUBLE)"
    unclear = may_be_thousands(text, ",")
    return f"coalesce(TRY_CAST({text} AS DOUBLE), CASE WHEN NOT {unclear} THEN {comma} END)"


def may_be_thousands(text: str, mark: str) -> str:
    shape = rf"'-?[1-9]\d?\d?[{mark}]\d\d\d'"
    return f"(contains({text}, '{mark}') AND regexp_full_match(trim({text}), {shape}))"
