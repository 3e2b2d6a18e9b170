"""From uploaded files to a dataset: a preview, the columns' roles, and the filters."""

import weakref
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import pandas as pd
import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from sessrec.data import columns
from sessrec.data.presets import PRESETS, preset_of
from sessrec.data.scratch import scratch_folder
from sessrec.errors import SessrecError
from sessrec.ui import access, terms, widgets
from sessrec.workspace.folders import as_name
from sessrec.workspace.importing import import_log

_NONE, _NO_PRESET = "(none)", "(my own log)"
_ROWS_SHOWN = 5


class _Uploads:
    """The files on disk under their own names, for as long as the visitor keeps them chosen."""

    def __init__(self, files: list[UploadedFile]) -> None:
        self.ids, held = [file.file_id for file in files], ExitStack()
        scratch = held.enter_context(scratch_folder())
        weakref.finalize(self, held.close)
        self.paths = [scratch / Path(file.name).name for file in files]
        self._previews: dict[tuple[str | None, str], pd.DataFrame] = {}
        if len(set(self.paths)) < len(files):
            raise SessrecError("Two of the files have the same name. Remove or rename one.")
        for path, file in zip(self.paths, files, strict=True):
            path.write_bytes(file.getbuffer())

    def preview(self, preset: str | None, encoding: str) -> pd.DataFrame:
        if (preset, encoding) not in self._previews:
            path = max(self.paths, key=lambda path: path.name != "categories.tsv")
            with preset_of(preset).opener(path, encoding) as table:
                cells = table.texts(range(len(table.headers)), _ROWS_SHOWN)
            self._previews[preset, encoding] = cells.set_axis(table.headers, axis=1)
        return self._previews[preset, encoding]

    def plainly(self, error: SessrecError) -> str:
        return str(error).replace(str(self.paths[0].parent / "_")[:-1], "")


def _on_disk(files: list[UploadedFile], key: str) -> _Uploads:
    if key not in st.session_state or st.session_state[key].ids != [file.file_id for file in files]:
        st.session_state[key] = _Uploads(files)
    uploads: _Uploads = st.session_state[key]
    return uploads


def form() -> str | None:
    """The new dataset's name, once it has been imported."""
    left, right = st.columns([2, 1], gap="medium")
    files = left.file_uploader(
        "Click log: one row for each click", accept_multiple_files=True, help=terms.LOG
    )
    chosen = right.selectbox("It comes from", [_NO_PRESET, *PRESETS], help=terms.PRESET)
    if not files:
        st.session_state.pop("uploads", None)
        return None
    encoding = right.text_input(
        "Encoding", placeholder="Detected", help="--encoding, such as cp1251."
    )
    uploads = _on_disk(files, "uploads")
    try:
        return _import(uploads, None if chosen == _NO_PRESET else chosen, encoding.strip())
    except SessrecError as error:
        raise SessrecError(uploads.plainly(error)) from error


def _import(uploads: _Uploads, preset: str | None, encoding: str) -> str | None:
    preview = uploads.preview(preset, encoding)
    headers = preview.columns.tolist()
    shown = [
        f"{name} ({at + 1})" if headers.count(name) > 1 else name for at, name in enumerate(headers)
    ]
    widgets.table(preview.set_axis(shown, axis=1), "preview")
    options = {} if preset else _roles(headers)
    with st.expander("Filters, the split and item names"):
        options |= _filters()
        catalog = st.file_uploader(
            "Catalog", help="A table of item_id with name, category or both."
        )
    with st.container(horizontal=True, vertical_alignment="bottom"):
        suggested = as_name(preset or uploads.paths[0].name.partition(".")[0])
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


def _roles(headers: list[str]) -> dict[str, Any]:
    options = [_NONE, *dict.fromkeys(filter(None, headers))]
    chosen: dict[str, Any] = {}
    guessed = []
    cells = [*st.columns(4), *st.columns(4)]
    for cell, (role, (label, meaning)) in zip(cells, terms.ROLES.items(), strict=False):
        found = columns.recognized(headers, role)
        is_idle = role == "user" and bool(chosen["session"])
        # Of two candidates, the user must choose: the import would refuse to guess.
        index = (
            0
            if is_idle or not found
            else options.index(headers[found[0]])
            if len(found) == 1
            else None
        )
        column = cell.selectbox(label, options, index, help=meaning, placeholder="Choose one")
        chosen[role] = "" if column == _NONE else column
        if index is not None and column == options[index]:
            guessed.append(role)
    events = cells[-1].text_input(
        "Event types to keep",
        placeholder="All",
        help="--events, with commas between them.",
        disabled=not chosen["event"],
    )
    gap, spelling, sure = st.columns([1, 1, 2], vertical_alignment="bottom")
    is_sure = sure.checkbox("Use these columns even if they look wrong", help=terms.SURE)
    return {
        # Left unnamed, they get the checks that a guess needs.
        **{role: column for role, column in chosen.items() if is_sure or role not in guessed},
        "events": events if events.strip() and chosen["event"] else None,
        "gap": gap.text_input(
            "Idle gap", placeholder="30m" if chosen["user"] else "None", help=terms.GAP
        )
        or None,
        "time_format": spelling.text_input(
            "Time format", placeholder="Detected", help=terms.TIME_FORMAT
        ).strip()
        or None,
    }


def _filters() -> dict[str, Any]:
    days, items, shortest, longest = st.columns(4)
    return {
        "test_days": days.number_input(
            "Days to test on", 0.0, value=None, step=1.0, format="%g", placeholder="To suit the log"
        ),
        "min_item_count": items.number_input(
            "Fewest clicks of an item", 1, value=None, placeholder="Default"
        ),
        "min_session_length": shortest.number_input(
            "Shortest session", 2, value=None, placeholder="2"
        ),
        "max_session_length": longest.number_input(
            "Longest session", 2, value=None, placeholder="Any"
        ),
        "collapse_repeats": st.toggle("Count consecutive clicks on one item as one"),
    }
