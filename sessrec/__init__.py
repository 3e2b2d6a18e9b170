"""A workbench for session-based recommendation whose predictions can be seen through."""

from importlib import import_module
from typing import TYPE_CHECKING

from sessrec.errors import SessrecError

if TYPE_CHECKING:
    from sessrec.api import evaluate, explain, extend, load, recommend, train
    from sessrec.workspace.importing import import_log

__all__ = [
    "SessrecError",
    "evaluate",
    "explain",
    "extend",
    "import_log",
    "load",
    "recommend",
    "train",
]


def __getattr__(name: str) -> object:
    # The verbs load on first use, because importing PyTorch takes seconds.
    if name not in __all__:
        raise AttributeError(f"module 'sessrec' has no attribute {name!r}")
    module = "sessrec.workspace.importing" if name == "import_log" else "sessrec.api"
    return getattr(import_module(module), name)
