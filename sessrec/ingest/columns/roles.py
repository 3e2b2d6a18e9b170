"""Settle which columns of a table make its clicks, and refuse where that would be a guess."""

import re

from sessrec.data.id_spellings import NO_VISITOR
from sessrec.errors import SessrecError
from sessrec.ingest.columns import column_names
from sessrec.ingest.formats.sql import quoted
from sessrec.ingest.formats.tables import Table
from sessrec.ingest.options import Reading

_SAMPLE = 100
_LIKE_SESSION = re.compile(r"(session|visit)(id|key|uuid|guid|token|hash|code|no|nr|num|number)?$")
_LIKE_TIME = re.compile(r"(?i:time|date|stamp|zeit|fecha|[\W_](at|ts|dt)$)|[a-z](At|Ts)$")
_A_TIME = r"\d{8,}([.,]\d+)?$|.*(\d[-/.]\d+[-/.]\d|\d:\d\d|[A-Za-z]{3}.*\d{4})"
_LIKE_LIST = re.compile(r"(items|itemids|itemidlist|itemlist|products|productids|events|clicks)$")
_ACCOUNT = "user(id)?|uid|customer(id)?|distinctid"  # Unlike a browser's id, it begins at a login.
_A_LIST = r"\[.*,.*\]$"


def choose_columns(table: Table, how: Reading) -> dict[str, int]:
    """Each role's column in the `table`, as `how` names it or else as it is recognized.

    Beside a `session`, the `user` tells strangers apart.
    """

    def find(role: str) -> int | None:
        named = getattr(how, role)
        if named is None and role == "user" and visitor == "session":
            return browser_column(table.headers)
        return column_names.find(table.name, table.headers, role, named)

    visitor = "session" if how.session or not (how.user or find("session") is None) else "user"
    roles = dict.fromkeys([visitor, "item", "time", "order", "split", "event", "user"])
    found = {role: find(role) for role in roles}
    _check_one_click_a_row(table, found["item"], found[visitor])
    needed = {
        visitor: ("session_id", "Name it with --session, or a column of users with --user."),
        "item": ("item_id", "Name it with --item."),
    }
    if how.gap or visitor == "user":
        needed["time"] = ("time", "An idle gap needs times: name them with --time.")
    if how.events:
        needed["event"] = ("event", "--events needs one: name it with --event.")
    for role, (name, remedy) in needed.items():
        if found[role] is None:
            raise column_names.missing(table.name, table.headers, name, remedy)
    taken = {at for role, at in found.items() if getattr(how, role) or role in needed}
    chosen = {
        role: at
        for role, at in found.items()
        if at is not None and (getattr(how, role) or role in needed or at not in taken)
    }
    header = table.headers[chosen["item"]]
    if chosen[visitor] == chosen["item"]:
        raise SessrecError(f"Column {header!r} cannot be the {visitor} and the item. Name another.")
    if visitor == "user" and how.user is None:
        _check_no_better_visitor(table, chosen, how)
    if "time" not in chosen and how.time is None:
        _check_no_times(table, chosen)
    return chosen


def browser_column(headers: list[str]) -> int | None:
    """Among the `headers`, a column of users; by preference, one that a login does not change."""
    users = column_names.candidates(headers, "user")
    return min(users, key=lambda at: bool(re.fullmatch(_ACCOUNT, users[at])), default=None)


def _check_one_click_a_row(table: Table, item: int | None, visitor: int | None) -> None:
    if item is None:
        named = (
            at
            for at, name in enumerate(table.headers)
            if _LIKE_LIST.match(column_names.plain(name))
        )
        lists = list(named)
    else:
        lists = [item] if item in table.nested or _holds(table, item, _A_LIST) else []
    if lists := lists + [at for at in table.nested if at == visitor]:
        raise SessrecError(
            f"{table.name}: column {table.headers[lists[0]]!r} seems to hold a list in each row. "
            "Give one row for each click, as pandas' explode does; if it has that, name the items "
            "with --item. OTTO's files need --preset otto."
        )


def _holds(table: Table, column: int, pattern: str) -> bool:
    return bool(table.texts([column], _SAMPLE)[column].dropna().str.match(pattern).any())


def _check_no_better_visitor(table: Table, chosen: dict[str, int], how: Reading) -> None:
    """Before cutting a user's clicks into sessions, look for a column that was passed over."""
    user = table.headers[chosen["user"]]
    for at, header in enumerate(table.headers if how.session is None else []):
        if at not in chosen.values() and _LIKE_SESSION.search(column_names.plain(header)):
            raise SessrecError(
                f"{table.name}: column {header!r} may hold the sessions. Use it with --session "
                f"{header}, or cut each user's clicks at idle gaps with --user {user}."
            )
    for at in column_names.candidates(table.headers, "user").keys() - {chosen["user"]}:
        only_there = f"{_is_missing(table, chosen['user'])} AND NOT {_is_missing(table, at)}"
        if rows := table.first(f"SELECT count(*) FROM {table.rows} WHERE {only_there}"):
            raise SessrecError(
                f"{table.name}: {rows:,} rows have no {user!r}, but have {table.headers[at]!r}. "
                f"Keep them with --user {table.headers[at]}, or drop them with --user {user}."
            )


def _is_missing(table: Table, column: int) -> str:
    words = ", ".join(quoted(word.lower()) for word in NO_VISITOR)
    return f"lower(trim(coalesce({table.text(column)}, ''))) IN ({words})"


def _check_no_times(table: Table, chosen: dict[str, int]) -> None:
    """Before going by the order of the rows, look for times under a name that is not known."""
    for at, header in enumerate(table.headers):
        if at not in chosen.values() and _LIKE_TIME.search(header) and _holds(table, at, _A_TIME):
            raise SessrecError(
                f"{table.name}: column {header!r} may hold the clicks' times. Use it with --time "
                f"{header}, or go by the order of the rows with --time ''."
            )
