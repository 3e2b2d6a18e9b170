"""Which column of a table holds what."""

import re
from collections.abc import Sequence

from sessrec.errors import SessrecError

# The first name of each role is its standard one. Case, spaces and punctuation do not count.
_NAMES = {
    "session": "session_id session sid visit_id visit user_session session_key ga_session_id",
    "user": "user_id user uid visitor_id visitor customer_id customer client_id user_pseudo_id",
    "item": "item_id item product_id product sku article_id article iid aid movie_id track_id",
    "time": "time timestamp ts datetime event_time event_timestamp created_at clicked_at "
    "date event_date day",
    "order": "position timeframe step seq sequence",
    "split": "split",
    "event": "event event_type event_name action behavior type",
    "name": "name title item_name product_name",
    "category": "category category_name genre category_id",
}
HEAD_ROWS = 100  # Among which a header is looked for.

_DATE_ONLY = {"date", "eventdate", "day"}


def plain(name: object) -> str:
    """Without what does not count, such as RecBole's type after a colon.

    >>> plain(" Item-ID "), plain("user_id:token")
    ('itemid', 'userid')
    """
    return re.sub(r":(token|float)$|[\W_]", "", str(name).strip().lower())


_KNOWN = {role: [plain(name) for name in names.split()] for role, names in _NAMES.items()}
_ALL_KNOWN = {name for names in _KNOWN.values() for name in names}


def is_item_header(cell: object) -> bool:
    return plain(cell) in _KNOWN["item"]


def header_row(rows: Sequence[Sequence[object]]) -> int:
    """The first row with two known names of columns; or else the first mostly filled one."""
    filled = [sum(bool(str(cell).strip()) for cell in row) for row in rows]
    full = [at for at, count in enumerate(filled) if count > max(filled) / 2]
    named = (at for at in full if sum(plain(cell) in _ALL_KNOWN for cell in rows[at]) > 1)
    return next(named, full[0] if full else 0)


def recognized(headers: Sequence[str], role: str) -> list[int]:
    """The columns that may have the role. Only a standard name outranks another name."""
    found = [at for at, header in enumerate(headers) if plain(header) in _KNOWN[role]]
    ranks = {at: _rank(plain(headers[at]), role) for at in found}
    return [at for at in found if ranks[at] == min(ranks.values())]


def _rank(name: str, role: str) -> int:
    """An id goes before a name, except for categories, and a time before a date."""
    if role == "category":
        return _KNOWN[role].index(name)
    return 0 if name == _KNOWN[role][0] else 1 if name.endswith("id") else 2 + (name in _DATE_ONLY)


def other_time_column(headers: Sequence[str], column: int) -> str | None:
    others = (header for at, header in enumerate(headers) if at != column)
    return next((header for header in others if plain(header) in _KNOWN["time"]), None)


def date_column(headers: Sequence[str]) -> int | None:
    return next((at for at, header in enumerate(headers) if plain(header) in _DATE_ONLY), None)


def find(source: str, headers: Sequence[str], role: str, named: str | None) -> int | None:
    """The column that the user named, or else the one that is recognized."""
    if named == "":
        return None
    if named is None:
        found = recognized(headers, role)
    else:
        found = [at for at, header in enumerate(headers) if header == str(named).strip()]
        found = found or [at for at, header in enumerate(headers) if plain(header) == plain(named)]
        if not found:
            raise missing(source, headers, named, f"Name the right one with --{role}.")
    if len(found) > 1:
        rivals = " and ".join(repr(headers[at]) for at in found)
        remedy = (
            "Keep one of them."
            if named or role in ("name", "category")
            else f"Choose one with --{role}."
        )
        raise SessrecError(f"{source} has several columns for the {role}: {rivals}. {remedy}")
    return found[0] if found else None


def missing(source: str, headers: Sequence[str], wanted: str, remedy: str) -> SessrecError:
    present = ", ".join(repr(header[:40]) for header in headers[:30])
    return SessrecError(f"{source} has no column {wanted!r}, only {present}. {remedy}")
