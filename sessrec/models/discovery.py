"""Import the plug-ins that the user has installed or listed. Nothing else is ever imported."""

import hashlib
import os
import re
import sys
import traceback
from collections.abc import Callable, Mapping
from functools import cache, partial
from importlib.metadata import EntryPoint, entry_points
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from threading import RLock
from types import ModuleType
from typing import Any

from sessrec.errors import SessrecError, describe_error

VARIABLE, GROUP = "SESSREC_PLUGINS", "sessrec.models"

_loading = RLock()
_outcomes: dict[Path | EntryPoint, str | None] = {}  # Why each failed, or None.
_latest_sent: dict[str, Path] = {}


def plugin_files() -> list[Path]:
    """The files that `$SESSREC_PLUGINS` lists, separated as in `PATH`."""
    listed = os.environ.get(VARIABLE, "").split(os.pathsep)
    return [Path(name).expanduser().resolve() for name in listed if name.strip()]


@cache
def _entry_points() -> list[EntryPoint]:
    return list(entry_points(group=GROUP))


def load_plugins(add: Callable[[str, Any], None], known: Callable[[], list[type]]) -> list[str]:
    """Import each plug-in once, and return a message for each that fails.

    Args:
        add: Registers the class that an entry point names. A module registers its own models.
        known: Lists the classes that are registered so far.
    """

    def check(module: ModuleType) -> None:
        defined_in = [model.__module__ for model in known()]
        is_reexported = any(value is model for value in vars(module).values() for model in known())
        if not (is_reexported or any(name.startswith(module.__name__) for name in defined_in)):
            raise SessrecError('it registers no model: put @register("NAME") above the class')

    def load_entry_point(point: EntryPoint) -> None:
        if isinstance(found := point.load(), ModuleType):
            check(found)
        else:
            add(point.name, found)

    def load_file(path: Path) -> None:
        check(import_file(path))

    problems = [_once(at, at.value, partial(load_entry_point, at)) for at in _entry_points()]
    problems += [_once(path, str(path), partial(load_file, path)) for path in plugin_files()]
    problems += [_outcomes.get(path) for path in _latest_sent.values()]
    return [problem for problem in problems if problem]


def _once(key: Path | EntryPoint, title: str, load: Callable[[], object]) -> str | None:
    with _loading:
        if key not in _outcomes:
            _outcomes[key] = None  # A plug-in may itself look a model up.
            try:
                load()
            except Exception as error:  # It is the user's code, and may raise anything.
                frames = traceback.extract_tb(error.__traceback__)
                lines = [f", line {at.lineno}" for at in frames if at.filename == title]
                where = f"{title}{''.join(lines[-1:])}"
                _outcomes[key] = f"The plug-in {where} does not load ({describe_error(error)})."
        return _outcomes[key]


def import_file(path: Path) -> ModuleType:
    """Run the file at `path` as a module, whose name is the same on every machine."""
    name = "sessrec_plugin_" + re.sub(r"\W", "_", path.stem)
    spec = spec_from_file_location(name, path)
    if not (path.is_file() and spec and spec.loader):
        raise FileNotFoundError(f"${VARIABLE} lists it, but it is no Python file")
    sys.modules[name] = module = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def plugin_sources() -> dict[str, bytes]:
    """The listed files by their names, to send to a cluster's workers."""
    return {path.name: path.read_bytes() for path in plugin_files() if path.is_file()}


def load_sources(sources: Mapping[str, bytes], folder: Path) -> None:
    """On a worker, import the `sources` that `plugin_sources` gave, from copies in the `folder`."""
    for name, source in sources.items():
        path = folder / hashlib.sha256(source).hexdigest()[:16] / name
        with _loading:
            if _latest_sent.get(name) != path:  # The user may have edited it since the last task.
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(source)
                _outcomes.pop(path, None)
                _once(path, str(path), partial(import_file, path))
                _latest_sent[name] = path
