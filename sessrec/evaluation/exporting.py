"""Tables as text for other programs. Users' text stays text in each of them."""

import json
import re
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from sessrec.errors import SessrecError

# What a spreadsheet would run. A plain number such as -5 is safe.
_FORMULA = r"(?![-+]?\d*\.?\d+([eE][-+]?\d+)?$)[-+=@\t\r]"
_MARKDOWN = re.compile(r"[\\`*|<&~$]|(?<!\w)_|_(?!\w)|\](?=[(\[])")


def export(table: pd.DataFrame, format: str) -> str:
    """The table as `csv`, `markdown` or `latex` (which needs the booktabs package).

    >>> print(export(pd.DataFrame({"item": ["=1+1", "-5"]}), "csv"), end="")
    item
    '=1+1
    -5
    """
    if format == "csv":
        safe = table.rename(columns=_defused)
        for name in safe.select_dtypes(exclude=["number", "bool"]):
            safe[name] = safe[name].map(_defused, na_action="ignore")
        return safe.to_csv(index=False, lineterminator="\n")
    if format not in ("markdown", "latex"):
        raise SessrecError(f"There is no format {format!r}. Use csv, markdown or latex.")
    from tabulate import tabulate

    cells = table.astype(object).map(_shown)
    if format == "markdown":
        cells = cells.map(lambda text: _MARKDOWN.sub(r"\\\g<0>", text))
    style = "github" if format == "markdown" else "latex_booktabs"
    text = tabulate(cells.to_numpy().tolist(), list(table.columns), style, disable_numparse=True)
    if format == "latex":
        text = re.sub(r"(?m)^ \[", " {}[", text)  # Or the line before takes it for an argument.
    return text + "\n"


def save(table: pd.DataFrame, path: Path) -> None:
    """As Parquet or CSV, by the path's ending. The file appears whole or not at all."""
    try:
        with tempfile.TemporaryDirectory(prefix=".", dir=path.parent) as scratch:
            draft = Path(scratch, path.name)
            if path.suffix == ".parquet":
                table.to_parquet(draft, index=False, compression="zstd")
            else:
                draft.write_text(export(table, "csv"), encoding="utf-8", newline="")
            draft.replace(path)
    except OSError as error:
        raise SessrecError(
            f"Cannot write {path} ({error}). Free some space, or choose another place."
        ) from error


def _defused(cell: Any) -> Any:
    if isinstance(cell, list):
        return json.dumps(cell, ensure_ascii=False)
    return "'" + cell if isinstance(cell, str) and re.match(_FORMULA, cell) else cell


def _shown(cell: Any) -> str:
    if isinstance(cell, float):
        return "" if pd.isna(cell) else f"{cell:.4g}"
    return "" if cell is None or cell is pd.NA else " ".join(str(cell).split())


def with_interval(table: pd.DataFrame, column: str, signed: bool = False) -> list[str]:
    """A column of fractions in percent, each with its interval if it has one.

    >>> with_interval(pd.DataFrame({"a": [0.5], "a_low": [0.25], "a_high": [0.75]}), "a")
    ['50.00 [25.00, 75.00]']
    """
    style = "+.2f" if signed else ".2f"
    rows = 100 * table[[column, f"{column}_low", f"{column}_high"]].to_numpy(float)
    return [
        ""
        if pd.isna(mean)
        else f"{mean:{style}}" + ("" if pd.isna(low) else f" [{low:{style}}, {high:{style}}]")
        for mean, low, high in rows
    ]


def readable(table: pd.DataFrame, metrics: Sequence[str]) -> pd.DataFrame:
    """For people: only these metrics, in percent and with their intervals."""
    shown: dict[str, Any] = {}
    for name in table.columns:
        if name in metrics or name == "difference":
            shown[name] = with_interval(table, name, signed=name == "difference")
        elif name.startswith("coverage@") or name in ("value", "against_value"):
            shown[name] = (100 * table[name]).map("{:.2f}".format, na_action="ignore")
        elif name == "seconds":
            shown[name] = table[name].map("{:,.0f}".format, na_action="ignore")
        elif name in ("p", "p_adjusted"):
            shown[name] = table[name].map(_p_value, na_action="ignore")
        elif "@" not in name and not name.startswith("difference_"):
            shown[name] = table[name]
    return pd.DataFrame(shown, table.index).astype(object).where(lambda cells: cells.notna(), "")


def _p_value(p: float) -> str:
    return "below 0.001" if p < 0.001 else f"{p:.3f}"
