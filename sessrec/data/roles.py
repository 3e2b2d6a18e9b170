"""Settle which columns of a table make its clicks, and refuse where that would be a guess."""

from sessrec.data import columns
from sessrec.data.options import Reading
from sessrec.data.tables import Table
from sessrec.errors import SessrecError

# How databases write no value. An item may well be called NA, but no user is.
MISSING = {"item": ["", r"\N", "(not set)"]}
MISSING["session"] = [*MISSING["item"], "NULL"]
MISSING["user"] = [*MISSING["session"], "null", "NA", "NaN", "nan", "None"]

_SAMPLE = 10_000


def choose_columns(table: Table, how: Reading) -> dict[str, int]:
    """The column of each role. `session` and `user` are both used only if both were named."""

    def find(role: str) -> int | None:
        named = getattr(how, role)
        if named is None and role == "event" and not how.events:  # Then any will do.
            return next(iter(columns.recognized(table.headers, role)), None)
        return columns.find(
            table.name, table.headers, role, table.aliases.get(role) if named is None else named
        )

    visitor = "session" if how.session or not (how.user or find("session") is None) else "user"
    roles = [visitor, "item", "time", "order", "split", "event", *["user"] * bool(how.user)]
    found = {role: find(role) for role in roles}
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
            raise columns.missing(table.name, table.headers, name, remedy)
    named = {at for role, at in found.items() if getattr(how, role)}
    chosen = {
        role: at
        for role, at in found.items()
        if at is not None and (getattr(how, role) or at not in named or role in needed)
    }
    header = table.headers[chosen["item"]]
    if chosen[visitor] == chosen["item"]:
        raise SessrecError(f"Column {header!r} cannot be the {visitor} and the item. Name another.")
    if lists := table.nested & {chosen[visitor], chosen["item"]}:
        raise SessrecError(
            f"{table.name}: column {table.headers[min(lists)]!r} holds lists or records. "
            "Give one row for each click."
        )
    if visitor == "session" and how.session is None and how.user is None:
        _check_one_user_each(table, chosen["session"])
    return chosen


def _check_one_user_each(table: Table, session: int) -> None:
    """Some logs number each user's visits from 1."""
    users = [at for at in columns.recognized(table.headers, "user") if at != session]
    if not users:
        return
    sample = table.texts([session, users[0]], _SAMPLE).set_axis(["session", "user"], axis=1)
    sample = sample[~sample["user"].isin(MISSING["user"])]
    if (sample.groupby("session")["user"].transform("nunique").fillna(0) > 2).mean() > 0.5:
        own, user = table.headers[session], table.headers[users[0]]
        raise SessrecError(
            f"{table.name}: a value of {own!r} is shared by several of {user!r}. If each user "
            f"counts sessions anew, give --session {own} --user {user}; if not, --session alone."
        )
