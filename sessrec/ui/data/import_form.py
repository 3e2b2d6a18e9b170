"""From uploaded files to a dataset: a preview, the columns' roles, and the filters."""

import re
import weakref
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import pandas as pd
import streamlit as st
from streamlit.typing import UploadedFile

from sessrec.errors import SessrecError
from sessrec.ingest.columns import column_names
from sessrec.ingest.columns.roles import browser_column
from sessrec.ingest.formats.paths import add_path_columns, files_in, splits_of
from sessrec.ingest.formats.scratch import scratch_folder
from sessrec.ingest.options import ROLES, Filters, Reading, flag, options_of
from sessrec.ingest.presets.registry import PRESETS, preset_of
from sessrec.ui.components import widgets
from sessrec.ui.internals import DeltaGenerator
from sessrec.ui.server import access
from sessrec.workspace.folders import as_name
from sessrec.workspace.importing import import_log

_NONE, _NO_PRESET = "(none)", "(my own log)"
_ROWS_SHOWN = 5
_OPTIONS = options_of(Reading) | options_of(Filters)
_LOG = "CSV or TSV, compressed or not, Parquet, JSON Lines or Excel. Several files are read as one."
_FOLDER = "For part files, as Spark writes them. Folders such as split=test count as columns."
_PRESET = "For a public dataset's raw files: reads their format, and filters as the papers do."
_SURE = "As if each were named by its flag. Tick it if the import asks you to confirm one."


class _Uploads:
    """The files on disk under their own names, for as long as the visitor keeps them chosen."""

    def __init__(self, files: list[UploadedFile]) -> None:
        self.ids, held = [file.file_id for file in files], ExitStack()
        self.folder = held.enter_context(scratch_folder()) / "uploads"
        weakref.finalize(self, held.close)
        self.paths = [self.folder.joinpath(*_safe_parts(file.name)) for file in files]
        self.title = _safe_parts(files[0].name)[0].partition(".")[0]
        self._previews: dict[tuple[str | None, str | None], pd.DataFrame] = {}
        if len(set(self.paths)) < len(files):
            raise SessrecError(
                "Two of the files have the same name. Rename one, or upload their whole folder."
            )
        for path, file in zip(self.paths, files, strict=True):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(file.getbuffer())
        if any(path.parent != self.folder for path in self.paths):
            self.paths = [self.folder]  # So that it is read as the command reads a folder.

    def preview(self, preset: str | None, encoding: str | None) -> pd.DataFrame:
        """The first rows of the first file that has any, with the columns that its path adds."""
        if (preset, encoding) not in self._previews:
            files = files_in(self.paths)
            splits = splits_of(files)
            logs = [at for at, file in enumerate(files) if Path(str(file)).name != "categories.tsv"]
            at = max(logs or [0], key=lambda at: Path(str(files[at])).stat().st_size > 0)
            with preset_of(preset).opener(files[at], encoding) as table:
                add_path_columns(table, files[at], splits[at] if splits else None)
                cells = table.texts(range(len(table.headers)), _ROWS_SHOWN)
            self._previews[preset, encoding] = cells.set_axis(table.headers, axis=1)
        return self._previews[preset, encoding]


def _safe_parts(name: str) -> list[str]:
    """The browser sends the name, so no part of it may lead out of the folder."""
    parts = re.split(r"[/\\]", name)
    return [part.replace(":", "%3A") for part in parts if part.strip(". ")] or ["log"]


def _on_disk(files: list[UploadedFile], key: str) -> _Uploads:
    if key not in st.session_state or st.session_state[key].ids != [file.file_id for file in files]:
        st.session_state[key] = _Uploads(files)
    uploads: _Uploads = st.session_state[key]
    return uploads


def form() -> str | None:
    """The new dataset's name, once it has been imported."""
    left, right = st.columns([2, 1], gap="medium")
    chosen = right.selectbox("It comes from", [_NO_PRESET, *PRESETS], help=_PRESET)
    is_folder = right.toggle("Upload a whole folder", help=_FOLDER)
    files = left.file_uploader(
        "Click log: one row for each click",
        accept_multiple_files="directory" if is_folder else True,
        help=_LOG,
    )
    if not files:
        st.session_state.pop("uploads", None)
        return None
    encoding = _field("encoding", right)
    try:
        return _import(
            _on_disk(files, "uploads"), None if chosen == _NO_PRESET else chosen, encoding
        )
    except SessrecError as error:
        raise SessrecError(_without_folders(str(error))) from error


def _without_folders(message: str) -> str:
    """Visitors know their files by name, and need not see the server's paths."""
    for key in ("uploads", "uploaded_catalog"):
        if uploads := st.session_state.get(key):
            message = message.replace(str(uploads.folder / "_")[:-1], "")
    return message


def _import(uploads: _Uploads, preset: str | None, encoding: str | None) -> str | None:
    preview = uploads.preview(preset, encoding)
    headers = preview.columns.tolist()
    shown = [
        f"{name} ({at + 1})" if headers.count(name) > 1 else name for at, name in enumerate(headers)
    ]
    widgets.table(preview.set_axis(shown, axis=1), "preview")
    options = {} if preset else _reading(headers)
    with st.expander("Filters, the split and item names"):
        options |= _filters()
        catalog = st.file_uploader(
            "Catalog", help="A table of item_id with name, category or both."
        )
    with st.container(horizontal=True, vertical_alignment="bottom"):
        suggested = as_name(preset or uploads.title)
        name = st.text_input("Name of the dataset", suggested, max_chars=100, width=320).strip()
        if not st.button("Import", type="primary"):
            return None
    access.require_write()
    with st.spinner("Importing"):
        items = _on_disk([catalog], "uploaded_catalog").paths[0] if catalog else None
        import_log(
            uploads.paths, name=name, catalog=items, preset=preset, encoding=encoding, **options
        )
    return name


def _field(name: str, place: DeltaGenerator, disabled: bool = False) -> Any:
    """The widget for an option that is no column. Its value is None unless the user gives one."""
    option = _OPTIONS[name]
    shared: dict[str, Any] = {"help": f"{flag(name)}: {option.help}", "disabled": disabled}
    if option.kind is bool:
        return place.toggle(option.label, **shared) or None
    if option.kind is str:
        text = place.text_input(option.label, placeholder=option.default, **shared).strip()
        return text if text and not disabled else None
    least, step = option.kind(round(option.least or 0)), option.kind(1)
    return place.number_input(
        option.label, least, value=None, step=step, placeholder=option.default, **shared
    )


def _reading(headers: list[str]) -> dict[str, Any]:
    """The columns, and how their cells are read."""
    choices = [_NONE, *dict.fromkeys(filter(None, headers))]
    chosen: dict[str, str | None] = {}
    guessed = set()
    places = [*st.columns(4), *st.columns(4)]
    for place, role in zip(places, ROLES, strict=False):
        found = column_names.recognized(headers, role)
        if role == "user" and chosen["session"]:
            found = [at for at in [browser_column(headers)] if at is not None]
        # Of two candidates, the user must choose: the import would refuse to guess.
        guess = None if len(found) > 1 else choices.index(headers[found[0]] if found else _NONE)
        label, help = _OPTIONS[role].label, f"{flag(role)}: {_OPTIONS[role].help}"
        column = place.selectbox(label, choices, guess, help=help, placeholder="Choose one")
        chosen[role] = "" if column == _NONE else column
        if guess is not None and column == choices[guess]:
            guessed.add(role)
    if "user" not in guessed:  # Named alone, it would take the place of the sessions.
        guessed.discard("session")
    events = _field("events", places[-1], disabled=not chosen["event"])
    for_gap, for_format, last = st.columns([1, 1, 2], vertical_alignment="bottom")
    is_sure = last.checkbox("Use these columns even if they look wrong", help=_SURE)
    return {
        # Left unnamed, they get the checks that a guess needs.
        **{role: column for role, column in chosen.items() if is_sure or role not in guessed},
        "events": events,
        "gap": _field("gap", for_gap),
        "time_format": _field("time_format", for_format),
    }


def _filters() -> dict[str, Any]:
    names = list(options_of(Filters))
    places = dict(zip(names, st.columns(len(names)), strict=True))
    places |= {name: st.container() for name, option in _OPTIONS.items() if option.kind is bool}
    return {name: _field(name, place) for name, place in places.items()}
