"""The largest inputs that sessrec takes. Each is refused before the work that it would cost."""

from collections.abc import Sized

from sessrec.errors import SessrecError

LONGEST_TYPED_SESSION = 1000


def check_typed_session(items: Sized) -> None:
    """Refuse a session that a user gives item by item, if it is too long to explain."""
    if len(items) > LONGEST_TYPED_SESSION:
        raise SessrecError(
            f"The session has {len(items):,} items, and the limit is {LONGEST_TYPED_SESSION:,}. "
            "Give its latest clicks, or pass it as a log to `recommend --sessions`."
        )
