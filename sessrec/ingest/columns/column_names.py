"""Which column of a table holds what."""

import re
from collections.abc import Sequence

from sessrec.errors import SessrecError

# The first name of each role is its standard one. Case, spaces and punctuation do not count.
_NAMES = {
    "session": "session_id session sid visit_id visit user_session session_key ga_session_id "
    "user_session_id domain_sessionid idvisit",
    "user": "user_id user uid visitor_id visitor customer_id customer client_id user_pseudo_id "
    "anonymous_id anon_id device_id cookie_id browser_id distinct_id domain_userid "
    "full_visitor_id idvisitor",
    "item": "item_id item product_id product sku article_id article iid aid movie_id track_id",
    "time": "time timestamp ts datetime event_time event_timestamp created_at clicked_at "
    "date event_date day",
    "order": "position timeframe step seq sequence",
    "split": "split",
    "event": "event event_type event_name action behavior type action_type behavior_type "
    "event_action event_kind interaction interaction_type activity activity_type",
    "name": "name title item_name product_name movie_title",
    "category": "category category_name genre category_id item_category categories class",
}
# In a record, these mean the same as outside. Its `position` or `type` would be the item's.
_NESTED_ROLES = ("session", "user", "item")
HEAD_ROWS = 100  # Among which a header is looked for.

_DATE_ONLY = {"date", "eventdate", "day"}


def plain(name: object) -> str:
    """A column's `name` without what does not count, such as RecBole's type after a colon.

    >>> plain(" Item-ID "), plain("user_id:token"), plain("title:token_seq")
    ('itemid', 'userid', 'title')
    """
    return re.sub(r":(token|float)(_seq)?$|[\W_]", "", str(name).strip().lower())


_KNOWN = {role: [plain(name) for name in names.split()] for role, names in _NAMES.items()}
_ALL_KNOWN = {name for names in _KNOWN.values() for name in names}


def is_item_header(cell: object) -> bool:
    """Whether this `cell` is a known name for the column of items."""
    return plain(cell) in _KNOWN["item"]


def header_row(rows: Sequence[Sequence[object]]) -> int:
    """The first of the `rows` with two known column names, or else the first mostly filled."""
    filled = [sum(bool(str(cell).strip()) for cell in row) for row in rows]
    full = [at for at, count in enumerate(filled) if count > max(filled) / 2]
    named = (at for at in full if sum(plain(cell) in _ALL_KNOWN for cell in rows[at]) > 1)
    return next(named, full[0] if full else 0)


def candidates(headers: Sequence[str], role: str) -> dict[int, str]:
    """Each of the `headers` that has a name of the `role`, by its place, with that name.

    Fields of records count only if there is no other.
    """
    names = [plain(header) for header in headers]
    if role in _NESTED_ROLES and not set(names) & set(_KNOWN[role]):
        names = [plain(header.rpartition(".")[2]) for header in headers]
    return {at: name for at, name in enumerate(names) if name in _KNOWN[role]}


def recognized(headers: Sequence[str], role: str) -> list[int]:
    """The places of the `headers` that fit the `role` best."""
    ranks = {at: _rank(name, role) for at, name in candidates(headers, role).items()}
    return [at for at, rank in ranks.items() if rank == min(ranks.values())]


def _rank(name: str, role: str) -> int:
    """An id goes before a name, a time before a date, and a bare `type` last."""
    if role in ("category", "name"):
        return _KNOWN[role].index(name)
    if name == _KNOWN[role][0]:
        return 0
    if name.endswith("id"):
        return 1
    return 3 if name in _DATE_ONLY or name == "type" else 2


def other_time_column(headers: Sequence[str], column: int) -> str | None:
    """One of the `headers`, other than this `column`, that has a name for times."""
    others = (header for at, header in enumerate(headers) if at != column)
    return next((header for header in others if plain(header) in _KNOWN["time"]), None)


def date_column(headers: Sequence[str]) -> int | None:
    """The place of the first of the `headers` that names a date without a time of day."""
    return next((at for at, header in enumerate(headers) if is_date_header(header)), None)


def is_date_header(header: str) -> bool:
    """Whether the `header` names a date without a time of day."""
    return plain(header) in _DATE_ONLY


def place_of(headers: Sequence[str], name: str) -> int | None:
    """The place of the first of the `headers` that is this `name`, however it is spelled."""
    return next((at for at, header in enumerate(headers) if plain(header) == plain(name)), None)


def find(source: str, headers: Sequence[str], role: str, named: str | None) -> int | None:
    """The place of a role's column, or None. Two that fit equally are refused.

    Args:
        source: What errors call the table.
        headers: Its columns' names.
        role: Such as `item`.
        named: The user's choice. '' leaves the role out, and None has it recognized.
    """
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
    """The error for a column that is not there, or for the likelier cause of that.

    Args:
        source: What to call the table.
        headers: The columns that it has.
        wanted: The one that it lacks.
        remedy: What the user can do.
    """
    present = ", ".join(repr(header[:40]) for header in headers[:30])
    has_names = any(plain(header) in _ALL_KNOWN for header in headers)
    if not has_names and any(re.fullmatch(r"\d[\d.,:/TZ +-]*", header) for header in headers):
        return SessrecError(
            f"{source} has no header: its first row is {present}. "
            "Add a first line that names the columns, such as session_id,item_id,time."
        )
    return SessrecError(f"{source} has no column {wanted!r}, only {present}. {remedy}")
