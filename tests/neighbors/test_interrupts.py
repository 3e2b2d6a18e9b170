"""Ctrl-C comes out as KeyboardInterrupt, wherever it lands."""

import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from llvmlite.binding import ExecutionEngine

from sessrec.models.intent_vote.candidates import count_repeats
from sessrec.neighbors.kernels import compiled
from sessrec.neighbors.threads import parallel_for


@pytest.fixture(autouse=True)
def heeding():
    """Tests that run in the background inherit Ctrl-C as ignored."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


def press(*_):
    signal.raise_signal(signal.SIGINT)


def press_before(monkeypatch, owner, name):
    method = getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *arguments: press() or method(*arguments))


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs a timer")
def test_in_a_compiled_loop():
    items = np.zeros((200, 200), np.int64)
    count_repeats(items, items)
    before = signal.signal(signal.SIGALRM, press)
    try:
        for _ in range(100):
            with pytest.raises(KeyboardInterrupt):
                signal.setitimer(signal.ITIMER_REAL, 0.001)
                for _ in range(1000):
                    count_repeats(items, items)
    finally:
        signal.signal(signal.SIGALRM, before)


def test_while_a_loop_compiles(monkeypatch):
    """LLVM calls back into Python, where an exception has no way out."""
    exec("def double(number): return 2 * number", names := {})  # With no file, it has no cache.
    double = compiled(names["double"])
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        press_before(patch, ExecutionEngine, "_find_module_ptr")
        double(1)
    assert double(2) == 4


def test_while_threads_start(two_threads, monkeypatch):
    submit = ThreadPoolExecutor.submit

    def submit_and_press(pool, *arguments):
        future = submit(pool, *arguments)
        press()
        return future

    before = set(threading.enumerate())
    monkeypatch.setattr(ThreadPoolExecutor, "submit", submit_and_press)
    with pytest.raises(KeyboardInterrupt):
        parallel_for(lambda rows: None, 100, 1, pytest.fail)
    assert set(threading.enumerate()) <= before and torch.get_num_threads() == 2


def test_a_handler_that_lets_the_work_go_on_gets_all_of_it(two_threads):
    heard, seen = [], np.zeros(30)
    signal.signal(signal.SIGINT, handler := lambda *_: heard.append(True))
    parallel_for(lambda rows: seen[rows].__iadd__(1), 30, 10, press)
    assert (seen == 1).all() and len(heard) == 3 and signal.getsignal(signal.SIGINT) is handler
