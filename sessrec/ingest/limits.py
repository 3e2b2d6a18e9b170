"""The largest inputs that sessrec takes. Each is refused before the work that it would cost."""

from collections.abc import Sized

from sessrec.errors import SessrecError

LONGEST_ID = 2000
LONGEST_LINE = 2_000_000
LONGEST_SESSION = 100_000
LONGEST_TYPED_SESSION = 1000

_ALWAYS_UNPACKED = 250_000_000  # Bytes.
_HIGHEST_COMPRESSION = 200  # Real logs shrink to a tenth or a fiftieth.


def check_typed_session(items: Sized) -> None:
    """Refuse a session that a user gives as `items`, if it is too long to explain."""
    if len(items) > LONGEST_TYPED_SESSION:
        raise SessrecError(
            f"The session has {len(items):,} items, and the limit is {LONGEST_TYPED_SESSION:,}. "
            "Give its latest clicks, or pass it as a log to `recommend --sessions`."
        )


def check_unpacked_size(name: object, packed: int, unpacked: int) -> None:
    """Refuse the file of this `name` if so few bytes `packed` give so many `unpacked`."""
    if unpacked > max(_ALWAYS_UNPACKED, _HIGHEST_COMPRESSION * packed):
        raise SessrecError(
            f"{name} unpacks to over {_HIGHEST_COMPRESSION} times its size, and the limit for such "
            f"a file is {_ALWAYS_UNPACKED // 10**6} MB. If it is a log, give it as plain CSV."
        )
