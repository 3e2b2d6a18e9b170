"""Widgets whose values live in the URL. A value that a widget cannot take becomes its default."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any, TypeVar

import streamlit as st

from sessrec.ui import url
from sessrec.ui.queries import join_ids, split_ids

T = TypeVar("T")
MOST_CHARACTERS = 200
_NOTHING = ","  # An empty list, where an empty text would be the default.


def _show(
    widget: Callable[..., Any],
    label: str,
    key: str,
    value: T,
    spell: Callable[[Any], str],
    on_change: Callable[[], object] = str,
    **more: Any,
) -> T:
    def change() -> None:
        url.write(**{key: spell(st.session_state[key])})
        on_change()

    if key not in st.session_state or st.session_state[key] != value:
        st.session_state[key] = value
    widget(label, key=key, on_change=change, **more)
    return value


def choice(
    label: str,
    options: Iterable[T],
    key: str,
    default: T | None = None,
    widget: Callable[..., Any] = st.selectbox,
    **more: Any,
) -> T:
    by_text = {str(option): option for option in options}
    if (wanted := url.read(key)) not in by_text:
        url.write(**{key: ""})
    value = by_text.get(wanted, next(iter(by_text.values())) if default is None else default)
    return _show(widget, label, key, value, str, options=list(by_text.values()), **more)


def tabs(label: str, options: Iterable[str], key: str) -> str:
    return choice(
        label, options, key, None, st.segmented_control, required=True, label_visibility="collapsed"
    )


def choices(label: str, options: list[str], key: str, default: list[str], **more: Any) -> list[str]:
    wanted = url.read(key)
    value = (
        [name for name in dict.fromkeys(split_ids(wanted)) if name in options]
        if wanted
        else default
    )
    return _show(
        st.multiselect,
        label,
        key,
        value,
        lambda names: join_ids(names) or _NOTHING,
        options=options,
        **more,
    )


def text(label: str, key: str, max_chars: int | None = MOST_CHARACTERS, **more: Any) -> str:
    value = url.read(key)[:max_chars]
    return _show(st.text_input, label, key, value, str, max_chars=max_chars, **more)


def toggle(label: str, key: str, default: bool = False, **more: Any) -> bool:
    value = {"true": True, "false": False}.get(url.read(key).lower(), default)
    return _show(st.toggle, label, key, value, lambda flag: str(flag).lower(), **more)


def amount(
    label: str,
    key: str,
    default: T,
    least: T,
    most: T,
    widget: Callable[..., Any] = st.number_input,
    **more: Any,
) -> T:
    """An int or a float, as the default is."""
    kind: Any = type(default)
    value, wanted = default, url.read(key)
    with suppress(ValueError):
        if least <= kind(wanted) <= most:
            value, wanted = kind(wanted), ""
    if wanted:
        st.toast(f"{label} goes from {least:,.0f} to {most:,.0f}, so the link's value is not used.")
        url.write(**{key: ""})
    return _show(widget, label, key, value, str, min_value=least, max_value=most, **more)
