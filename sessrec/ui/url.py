"""Parts of a view that no widget holds, such as the step. They live in the URL, as bound widgets'
values do, and outlast a switch of pages."""

import streamlit as st


def _in_url() -> dict[str, str]:
    """What this page last put there."""
    shown: dict[str, str] = st.session_state.setdefault("in_url", {})
    return shown


def enter(page: str) -> None:
    if st.session_state.get("page") != page:  # Streamlit has emptied the URL.
        st.session_state.update(page=page, in_url={})


def read(key: str) -> str:
    found = st.query_params.get(key, "")
    if key not in st.session_state or _in_url().get(key, found) != found:  # A link, or Back.
        st.session_state[key] = found
    value = _in_url()[key] = str(st.session_state[key])
    if not value and found:
        del st.query_params[key]
    elif value != found:
        st.query_params[key] = value
    return value


def number(key: str, default: int) -> int:
    value = read(key)
    return int(value) if value.isdecimal() and len(value) < 10 else default


def write(**values: object) -> None:
    """It reaches the URL when the page next reads it."""
    for key, value in values.items():
        st.session_state[key] = str(value)
        _in_url().pop(key, None)
