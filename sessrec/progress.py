"""How long jobs say where they are, without knowing who is watching."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""Called with the name of a step, the work done in it, and its total work."""


def silent(step: str, done: int, total: int) -> None:
    """A `Progress` that ignores the `step`, the work `done` and its `total`."""


def prefixed(progress: Progress, prefix: str) -> Progress:
    """Report to `progress`, with the prefix before each step's name."""
    return lambda step, done, total: progress(prefix + step, done, total)
