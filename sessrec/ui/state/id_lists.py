"""Lists of ids as one line of CSV, as they are typed and as the URL holds them."""

import csv
import io
from collections.abc import Sequence

from sessrec.errors import SessrecError
from sessrec.ingest.limits import check_typed_session

_MOST_TYPED_CHARACTERS = 50_000


def split_ids(typed: str) -> list[str]:
    """The ids in a line that was `typed` with commas. An id that holds one is in quotes."""
    if len(typed) > _MOST_TYPED_CHARACTERS:
        raise SessrecError(
            f"That is {len(typed):,} characters. Keep it to {_MOST_TYPED_CHARACTERS:,}."
        )
    cells = next(csv.reader(io.StringIO(typed, newline=""), skipinitialspace=True), [])
    return [cell.strip() for cell in cells if cell.strip()]


def split_clicks(typed: str) -> list[str]:
    """The ids in a `typed` session, or an error if there are too many."""
    clicks = split_ids(typed)
    check_typed_session(clicks)
    return clicks


def join_ids(ids: Sequence[str]) -> str:
    """The `ids` as one line: the reverse of `split_ids`.

    >>> join_ids(["a", "b,c"])
    'a,"b,c"'
    """
    csv.writer(row := io.StringIO()).writerow(ids)
    return row.getvalue().removesuffix("\r\n")
