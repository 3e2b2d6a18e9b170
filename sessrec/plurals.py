"""Counts in the sentences that users read."""


def counted(count: int, noun: str) -> str:
    """A `count` with its `noun`, in the singular or the plural.

    >>> counted(1, "session"), counted(0, "session"), counted(1200, "more item")
    ('1 session', '0 sessions', '1,200 more items')
    """
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"
