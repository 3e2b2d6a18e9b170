"""Put Ctrl-C off while code runs that cannot take it."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def deferred_interrupts() -> Iterator[Callable[[], None]]:
    """Deliver Ctrl-C after the block, or earlier where it calls the function that it is given.

    Inside Numba an interrupt is lost or becomes a SystemError, and inside a thread pool it leaves
    locks and threads behind.
    """
    # Only the main thread is interrupted, and only by way of a handler written in Python.
    is_main = threading.current_thread() is threading.main_thread()
    if not (is_main and callable(handler := signal.getsignal(signal.SIGINT))):
        yield lambda: None
        return
    arrived: set[int] = set()

    def deliver() -> None:
        if arrived:
            handler(arrived.pop(), None)

    signal.signal(signal.SIGINT, lambda number, _: arrived.add(number))
    try:
        yield deliver
    finally:
        signal.signal(signal.SIGINT, handler)
        deliver()
