"""Results as people read them: in percent, with their intervals."""

from collections.abc import Sequence
from typing import Any

import pandas as pd


def with_interval(table: pd.DataFrame, column: str, signed: bool = False) -> list[str]:
    """A `column` of fractions of the `table` in percent, each with its interval if it has one.

    With `signed`, positive numbers get a plus.

    >>> with_interval(pd.DataFrame({"a": [0.5], "a_low": [0.25], "a_high": [0.75]}), "a")
    ['50.00 [25.00, 75.00]']
    """
    style = "+.2f" if signed else ".2f"
    rows = 100 * table[[column, f"{column}_low", f"{column}_high"]].to_numpy(float)
    texts = []
    for mean, low, high in rows:
        interval = "" if pd.isna(low) else f" [{low:{style}}, {high:{style}}]"
        texts.append("" if pd.isna(mean) else f"{mean:{style}}{interval}")
    return texts


def readable(table: pd.DataFrame, metrics: Sequence[str]) -> pd.DataFrame:
    """The `table` as text for people: only these `metrics`, in percent and with intervals."""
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
        elif name == "significant":
            shown[name] = table[name].map({True: "yes", False: "no"})
        elif "@" not in name and not name.startswith("difference_"):
            shown[name] = table[name]
    return pd.DataFrame(shown, table.index).astype(object).where(lambda cells: cells.notna(), "")


def _p_value(p: float) -> str:
    return "below 0.001" if p < 0.001 else f"{p:.3f}"
