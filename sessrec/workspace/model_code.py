"""A digest of the code that trains and scores a model, so that no result outlives that code.

The code is the files that define the model and its config, those that call its `fit` and rank its
scores, and all that they import from their own packages. So a trainer counts for the models that
use it, and a model's file counts for no unrelated model.
"""

import ast
import hashlib
import sys
from collections.abc import Iterator
from functools import cache
from importlib.util import resolve_name
from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

from sessrec import plugins
from sessrec.evaluation.results import Evaluation
from sessrec.models import registry
from sessrec.models.discovery import plugin_files
from sessrec.models.registry import ModelClass, model_class
from sessrec.training.fit import fit

_PACKAGE = Path(__file__).parents[1]
_THIS_PROCESS = uuid4().hex


class _Code(NamedTuple):
    """A model's source files, and the digest of their contents."""

    digest: str
    files: list[Path]


def _modified(path: Path) -> int | None:
    try:
        return path.stat().st_mtime_ns
    except OSError:
        return None


_MODIFIED_AT_IMPORT = {path: _modified(path) for path in [*_PACKAGE.rglob("*.py"), *plugin_files()]}


def source_digest(model: str) -> str:
    """The digest of the `model`'s files as this process first read them, alike on all machines."""
    return _code(model_class(model)).digest


def code_digest(model: str) -> str:
    """The digest under which the `model`'s results are stored.

    It is the `source_digest` until a file is edited under this process. That may then run the old
    code or, after a reload, the new, so no other process shares its results.
    """
    digest, files = _code(model_class(model))
    times = [_modified(path) for path in files]
    if times == [_MODIFIED_AT_IMPORT[path] for path in files]:
        return digest
    return hashlib.sha256(f"{digest} {_THIS_PROCESS} {times}".encode()).hexdigest()


@cache
def _code(model: ModelClass) -> _Code:
    """A class with no file, as in a notebook, is other code each time that it is defined."""
    config = model.CONFIG
    packages = {_PACKAGE.name, *(own.__module__.partition(".")[0] for own in (model, config))}
    waiting = [own.__module__ for own in (model, config, fit, Evaluation)]
    digest = hashlib.sha256(f"{model} {config}".encode())
    if not all(map(_file_of, waiting)):
        digest.update(uuid4().bytes)
    waiting += [base.__module__ for base in (*model.__mro__, *config.__mro__)]
    files: dict[str, Path] = {}
    while waiting:
        module = waiting.pop()
        is_own = module.partition(".")[0] in packages
        if is_own and module not in files and (path := _file_of(module)):
            files[module] = path
            _MODIFIED_AT_IMPORT.setdefault(path, _modified(path))
            source = b"\n".join(path.read_bytes().splitlines())  # Git may change line endings.
            digest.update(source)
            package = module if path.stem == "__init__" else module.rpartition(".")[0]
            imported = _imports(source, package)
            if module == plugins.__name__:  # It takes `register` from where all models are listed.
                imported = [name for name in imported if name != registry.__name__]
            waiting += imported
    return _Code(digest.hexdigest(), list(files.values()))


def _file_of(module: str) -> Path | None:
    """Found without importing it. None for a name that is no module, such as a function's."""
    top, *parts = module.split(".")
    if not (file := getattr(sys.modules.get(top), "__file__", None)):
        return None
    below = Path(file).parent.joinpath(*parts)
    paths = [below / "__init__.py", below.with_suffix(".py")] if parts else [Path(file)]
    return next(filter(Path.is_file, paths), None)


@cache
def _imports(source: bytes, package: str) -> list[str]:
    """Every name that it imports, and the module that each comes from."""

    def names(node: ast.AST) -> Iterator[str]:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield module
            yield from (f"{module}.{alias.name}" for alias in node.names)
        elif not isinstance(node, ast.expr):  # Most nodes are, and they hold no import.
            for child in ast.iter_child_nodes(node):
                yield from names(child)

    try:
        return list(names(ast.parse(source)))
    except (SyntaxError, ImportError):  # It is half edited, or is a script outside its package.
        return []
