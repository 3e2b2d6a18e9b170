"""What exports do to ids: placeholders for none, a closing `.0`, and lost leading zeros."""

import numpy as np
import pandas as pd

from sessrec.data.arrays import is_among
from sessrec.errors import SessrecError

# Their case counts, as a page may be called Null. An item may well be called NA, too.
NO_ITEM = (
    *("", r"\N", "NULL", "null", "None", "undefined", "NaN", "nan", "<NA>", "N/A", "#N/A"),
    *("(not set)", "(none)", "(null)", "[object Object]", "__HIVE_DEFAULT_PARTITION__"),
    *("00000000-0000-0000-0000-000000000000", "{00000000-0000-0000-0000-000000000000}", "0" * 32),
)
# In any case.
NO_VISITOR = (*NO_ITEM, "NA", "nil", "-", "unknown", "anonymous", "guest")

# Such as 4.00638E+12, or a float of more digits than a float has.
ROUNDED = r"^\d[.,]\d+[eE]\+\d\d$|^\dE\+1\d$|^\d{17,}\.0$"

_WHOLE = r"^(-?(?:0|[1-9]\d*))[.,]0+$"
_FRACTION = r"-?\d+[.,]\d*[1-9]\d*"
_LEADING_ZEROS = r"^0+(\d+)$"


def without_point_zero(ids: "pd.Index[str]") -> "pd.Index[str]":
    """The `ids` with 101.0 as 101, which one missing value makes pandas write so.

    Among true decimals such as 1.5, they stay as they are.

    >>> [list(without_point_zero(pd.Index(ids))) for ids in (["101.0", "a"], ["1.0", "1.5"])]
    [['101', 'a'], ['1.0', '1.5']]
    """
    whole_count = ids.str.match(_WHOLE).sum()
    if whole_count and whole_count > ids.str.fullmatch(_FRACTION).sum():
        return _whole(ids)
    return ids


def _whole(ids: "pd.Index[str]") -> "pd.Index[str]":
    return ids.str.replace(_WHOLE, r"\1", regex=True)


def has_leading_zeros(ids: "pd.Index[str]") -> bool:
    """Whether any of the `ids` is a number such as 007."""
    return bool(ids.str.match(_LEADING_ZEROS).any())


def spelled_as(own: "pd.Index[str]", foreign: "pd.Index[str]", source: str) -> "pd.Index[str]":
    """The `foreign` ids, each spelled as among `own` if it is one of those.

    007 and 7 are one id only where just one side has leading zeros at all: the other lost them.
    `source` names the foreign ids in errors.
    """
    is_unmatched = ~is_among(foreign, own)
    if not is_unmatched.any():
        return foreign
    unclaimed = own[~is_among(own, foreign)]
    own_keys, keys = _whole(unclaimed), _whole(foreign)
    if has_leading_zeros(own) != has_leading_zeros(foreign):
        own_keys, keys = (
            k.str.replace(_LEADING_ZEROS, r"\1", regex=True) for k in (own_keys, keys)
        )
    by_key = pd.Series(unclaimed, own_keys)
    by_key = by_key[is_among(own_keys, keys[is_unmatched])]
    if by_key.index.has_duplicates:
        key = by_key.index[by_key.index.duplicated()][0]
        raise SessrecError(
            f"{source} has the item {key!r}, which could be {' or '.join(map(repr, by_key[key]))}. "
            "Export its ids as text, with their leading zeros."
        )
    matches = by_key.reindex(keys).to_numpy()
    return pd.Index(np.where(is_unmatched & pd.notna(matches), matches, foreign), dtype=own.dtype)
