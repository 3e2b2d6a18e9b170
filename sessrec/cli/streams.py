"""Standard output that takes all that a command prints, or makes the command fail."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from sessrec.errors import SessrecError


@contextmanager
def whole_output() -> Iterator[None]:
    """Raise at the end of the block if standard output did not take all that was printed."""
    if sys.stdout is None:  # Python would drop whatever is printed.
        raise SessrecError(f"Standard output is closed. To discard it, send it to {os.devnull}.")
    raw, is_original = getattr(sys.stdout, "buffer", None), sys.stdout is sys.__stdout__
    if is_original and isinstance(raw, io.RawIOBase):
        # Under PYTHONUNBUFFERED, the rest of a short write is dropped. A buffer writes or raises.
        sys.stdout = io.TextIOWrapper(
            io.BufferedWriter(raw), sys.stdout.encoding, line_buffering=True
        )
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A file or a pipe gets ids whole, whatever the locale. A terminal shows what it can.
        encoding = None if sys.stdout.isatty() else "utf-8"
        sys.stdout.reconfigure(encoding=encoding, errors="backslashreplace")
    try:
        yield
    finally:
        _flush()


def _flush() -> None:
    try:
        sys.stdout.flush()
    except OSError as error:
        # Or Python tries again as it exits, and prints a traceback.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):  # The reader has left, as `head` does: no message.
            sys.exit(1)
        raise SessrecError(
            f"The output is cut short ({error.strerror}). Free some space, or send it elsewhere."
        ) from error
