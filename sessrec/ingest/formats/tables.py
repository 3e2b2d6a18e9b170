"""A file or frame as a table in DuckDB, read as text so that ids stay as they were written."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import duckdb
import pandas as pd

from sessrec.errors import SessrecError
from sessrec.ingest.formats.sql import quoted

Source = str | Path | pd.DataFrame

_WHOLE_UP_TO = {"FLOAT": 2**24, "DOUBLE": 2**53}


@dataclass
class Table:
    """A file or frame as SQL that selects its rows, with its columns' names and types."""

    name: str  # What errors call it.
    database: duckdb.DuckDBPyConnection
    headers: list[str]
    rows: str  # SQL, whose columns are c0, c1...
    types: dict[int, str] = field(default_factory=dict)  # Of the columns that are not text.
    nested: set[int] = field(default_factory=set)  # Columns of lists.
    facts: dict[str, str] = field(default_factory=dict)  # How the file was understood.
    session_column: str | None = None  # Where its format settles that.

    def text(self, column: int) -> str:
        """SQL for a column as text."""
        cell, limit = f"c{column}", _WHOLE_UP_TO.get(self.types.get(column, ""))
        if limit is None:
            return f"{cell}::VARCHAR"
        if self.first(
            f"SELECT max(abs({cell})) >= {limit} FROM {self.rows} WHERE isfinite({cell})"
        ):
            raise SessrecError(
                f"{self.name}: column {self.headers[column]!r} holds floats so large that they "
                "have lost their last digits. Load it as text or as integers."
            )
        # One missing value turns integers into floats, and would turn the id 7 into '7.0'.
        return f"""CASE
            WHEN isfinite({cell}) AND {cell} = round({cell}) THEN {cell}::BIGINT::VARCHAR
            WHEN NOT isnan({cell}) THEN {cell}::VARCHAR END"""

    def add_column(self, header: str, value: str) -> None:
        """Add a last column with this `header`, and with this `value` in every row."""
        self.rows = f"(SELECT *, {quoted(value)} AS c{len(self.headers)} FROM {self.rows})"
        self.headers.append(header)

    def first(self, query: str) -> Any:
        """The first cell of a `query`'s result."""
        return self.database.sql(query).fetchall()[0][0]

    def texts(self, columns: Sequence[int], most: int | None = None) -> pd.DataFrame:
        """These `columns`' cells, of at `most` so many rows: trimmed, and missing where blank."""
        cells = ", ".join(f"nullif(trim({self.text(at)}), '') AS c{at}" for at in columns)
        found = self.database.sql(f"SELECT {cells} FROM {self.rows} LIMIT {most or 'ALL'}")
        frame: pd.DataFrame = found.to_arrow_table().to_pandas()
        if most is None:
            self.check(len(frame))
        return frame.astype("string").set_axis(list(columns), axis=1)

    def rejection(self, row: int, column: int, remedy: str, if_empty: str = "") -> SessrecError:
        """The error for the cell in this `row` and `column`.

        It ends with the `remedy`, or with `if_empty` for an empty cell.
        """
        cell = self.first(f"SELECT trim({self.text(column)}) FROM {self.rows} LIMIT 1 OFFSET {row}")
        self.check()  # Or the row would be miscounted.
        fault = f"holds {cell[:60]!r}. {remedy}" if cell else f"is empty. {if_empty or remedy}"
        return SessrecError(
            f"{self.name}, data row {row + 1}: column {self.headers[column]!r} {fault}"
        )

    def check(self, rows_read: int | None = None) -> None:
        """Refuse a table of which rows were lost on the way, given how many `rows_read` arrived."""


class EmptyFileError(SessrecError):
    """The file has not even a header."""

    def __init__(self, name: str) -> None:
        super().__init__(f"{name} is empty. Give it a header and a row for each click.")
