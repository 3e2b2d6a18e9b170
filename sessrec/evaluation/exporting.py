"""Tables as CSV, Parquet, Markdown and LaTeX. Users' text stays text in each form."""

import csv
import json
import re
from pathlib import Path
from typing import Any

import pandas as pd

from sessrec.errors import SessrecError
from sessrec.files import atomic_write

# What a spreadsheet would run. A plain number such as -5 is safe.
_FORMULA = re.compile(r"(?![-+]?\d*\.?\d+([eE][-+]?\d+)?\Z)[-+=@\t\r\n]")
_MARKDOWN = re.compile(
    r"[\\`*|<&~$]"
    r"|(?<![^\W_])_|_(?![^\W_])"  # Between letters, an underscore is no emphasis.
    r"|\](?=[(\[])"  # Links and images,
    r"|:(?=//)|(?<=www)\.",  # and bare addresses.
    re.IGNORECASE,
)
# What tabulate leaves: a row's first [ or * would belong to the line before, | prints as a dash,
# and pairs such as -- and !` print as one sign.
_LATEX = {r"(?m)^ (?=[\[*])": " {}", r"\|": r"\\textbar{}", r"([-`',])(?=\1)|[!?](?=`)": r"\g<0>{}"}
_BREAKS = re.compile(r"[\s\x00-\x1f\x7f-\x9f]+")


def export(table: pd.DataFrame, format: str) -> str:
    """Write a frame as text, with every column and without its index.

    Args:
        table: Any frame, such as one from `evaluate` or `compare`.
        format: `csv`, `markdown`, or `latex`, which needs the booktabs package.

    >>> print(export(pd.DataFrame({"item": ["=1+1", "-5"]}), "csv"), end="")
    item
    '=1+1
    -5
    """
    writers = {"csv": _csv, "markdown": _markdown, "latex": _latex}
    if format not in writers:
        raise SessrecError(f"There is no format {format!r}. Use csv, markdown or latex.")
    return writers[format](table)


def save_table(table: pd.DataFrame, path: Path) -> None:
    """Write the `table` as Parquet or CSV, by the ending of the `path`, whole or not at all."""
    try:
        with atomic_write(path) as draft, draft.open("wb") as file:
            if path.suffix == ".parquet":
                table.to_parquet(file, index=False, compression="zstd")
            else:
                file.write(_csv(table).encode())
    except OSError as error:
        raise SessrecError(
            f"Cannot write {path} ({error.strerror or error}). "
            "Free some space, or choose another place."
        ) from error


def _csv(table: pd.DataFrame) -> str:
    columns = [_escape_formulas(column) for _, column in table.items()]
    safe = pd.DataFrame(dict(enumerate(columns))).set_axis(
        table.columns.map(_escape_formula), axis=1
    )
    text = safe.to_csv(index=False, lineterminator="\n")
    if "\r" in text:  # Python 3.11 leaves it unquoted, and what follows would start a new row.
        return safe.to_csv(index=False, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
    return text


def _escape_formulas(column: "pd.Series[Any]") -> Any:
    if pd.api.types.is_numeric_dtype(column):
        return column.array
    if isinstance(column.dtype, pd.StringDtype):  # Names repeat, and this checks each only once.
        codes, names = column.factorize()
        return pd.Series(names).map(_escape_formula).array.take(codes, allow_fill=True)
    return column.astype(object).map(_escape_formula).array


def _escape_formula(cell: Any) -> Any:
    if isinstance(cell, list):
        return json.dumps(cell, ensure_ascii=False)
    return "'" + cell if isinstance(cell, str) and _FORMULA.match(cell) else cell


def _markdown(table: pd.DataFrame) -> str:
    rows = [[_MARKDOWN.sub(r"\\\g<0>", cell) for cell in row] for row in _rows(table)]
    return _tabulated(rows, "github")


def _latex(table: pd.DataFrame) -> str:
    text = _tabulated(_rows(table), "latex_booktabs")
    for pattern, replacement in _LATEX.items():
        text = re.sub(pattern, replacement, text)
    return text


def _tabulated(rows: list[list[str]], style: str) -> str:
    from tabulate import tabulate

    return tabulate(rows[1:], rows[0], style, disable_numparse=True) + "\n"


def _rows(table: pd.DataFrame) -> list[list[str]]:
    """The header and then each row, with every cell on one line."""
    return [list(map(_cell_text, row)) for row in (table.columns, *table.astype(object).to_numpy())]


def _cell_text(cell: Any) -> str:
    if cell is None or cell is pd.NA or (isinstance(cell, float) and pd.isna(cell)):
        return ""
    if isinstance(cell, float):  # A whole number, such as a rank, keeps all its digits.
        return format(cell, ".0f" if cell.is_integer() else ".4g")
    return _BREAKS.sub(" ", str(cell)).strip()
