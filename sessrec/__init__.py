"""A workbench for session-based recommendation whose predictions can be seen through."""

from importlib import import_module
from importlib.metadata import version
from typing import TYPE_CHECKING

from sessrec.errors import SessrecError

if TYPE_CHECKING:
    from sessrec.api import (
        compare,
        evaluate,
        explain,
        extend,
        load,
        ranks,
        recommend,
        recommend_all,
        train,
    )
    from sessrec.evaluation.exporting import export
    from sessrec.experiments.reproduction import reproduce
    from sessrec.experiments.sweeps import sweep
    from sessrec.workspace.downloading import download
    from sessrec.workspace.importing import import_log

__version__ = version("sessrec")

__all__ = [
    "SessrecError",
    "compare",
    "download",
    "evaluate",
    "explain",
    "export",
    "extend",
    "import_log",
    "load",
    "ranks",
    "recommend",
    "recommend_all",
    "reproduce",
    "sweep",
    "train",
]

_MODULES = {
    "download": "workspace.downloading",
    "export": "evaluation.exporting",
    "import_log": "workspace.importing",
    "reproduce": "experiments.reproduction",
    "sweep": "experiments.sweeps",
}


def __getattr__(name: str) -> object:
    # The verbs load on first use, because importing PyTorch takes seconds.
    if name not in __all__:
        raise AttributeError(f"module 'sessrec' has no attribute {name!r}")
    return getattr(import_module(f"sessrec.{_MODULES.get(name, 'api')}"), name)
