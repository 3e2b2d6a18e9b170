"""Parts of a view that no widget holds, such as the step. They live in the URL, as bound widgets'
values do, and outlast a switch of pages."""

import streamlit as st


def _published() -> dict[str, str]:
    """The keys that this page has read, with what it last knew the URL to hold."""
    found: dict[str, str] = st.session_state.setdefault("published", {})
    return found


def enter(page: str) -> None:
    """Begin a full run of a page, and follow the URL if the browser's Back has changed it."""
    if st.session_state.get("page") != page:
        st.session_state.update(page=page, published={})
    moved = {
        key: now
        for key, was in _published().items()
        if (now := st.query_params.get(key, "")) != was == st.session_state[key]
    }
    _published().update(moved)
    write(**moved)
    st.session_state["went_back"] = bool(moved)


def read(key: str) -> str:
    found = _published().setdefault(key, st.query_params.get(key, ""))
    return str(st.session_state.setdefault(key, found))


def number(key: str, default: int) -> int:
    value = read(key)
    return int(value) if value.isdecimal() and len(value) < 10 else default


def write(**values: object) -> None:
    st.session_state.update({key: str(value) for key, value in values.items()})


def publish() -> None:
    """All changes at once, as one entry of the browser's history, and none that would undo Back."""
    values = {key: read(key) for key in _published()}
    if not st.session_state.pop("went_back", False) and values != _published():
        _published().update(values)
        st.query_params.from_dict({key: value for key, value in values.items() if value})
