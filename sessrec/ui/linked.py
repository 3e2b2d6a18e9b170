"""Widgets whose values live in the URL. A value that a widget cannot take becomes its default."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from inspect import signature
from typing import Any, TypeVar
from uuid import uuid4

import streamlit as st

from sessrec.errors import SessrecError
from sessrec.ui import url
from sessrec.ui.queries import join_ids, split_clicks, split_ids
from sessrec.ui.text import markdown

T = TypeVar("T")
MOST_CHARACTERS = 200
_NOTHING = ","  # An empty list, where an empty text would be the default.


def control(
    widget: Callable[..., Any],
    label: str,
    name: str,
    value: Any,
    on_change: Callable[[Any], object],
    **more: Any,
) -> None:
    """Draw a widget that shows `value`. `on_change` gets the value that the user gives it.

    A value set in `st.session_state` reaches the browser in one message, which a page switch or
    an interrupted run loses. So `value` is the widget's default, which every run sends, and a
    widget that holds anything else gives way to a new one, under a new key.
    """
    keys: dict[tuple[str, str], str] = st.session_state.setdefault("_widget_keys", {})
    place = url.page(), name
    key = keys.get(place)
    if not key or key not in st.session_state or st.session_state[key] != value:
        key = keys[place] = f"{name}-{uuid4().hex}"

    def change() -> None:
        if keys[place] == key:  # The browser may still report one that has been replaced.
            on_change(st.session_state[key])

    parameters = signature(widget).parameters
    if "index" in parameters:
        more["index"] = None if value is None else more["options"].index(value)
    else:
        more["default" if "default" in parameters else "value"] = value
    widget(label, key=key, on_change=change, **more)


def _show(
    widget: Callable[..., Any],
    label: str,
    key: str,
    value: T,
    spell: Callable[[Any], str],
    on_change: Callable[[], object] = str,
    **more: Any,
) -> T:
    def change(chosen: T) -> None:
        url.write(**{key: spell(chosen)})
        on_change()

    control(widget, label, key, value, change, **more)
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


def clicks(key: str) -> list[str]:
    """Item ids that no widget shows. Too many are dropped, as nobody could shorten the list."""
    try:
        return split_clicks(url.read(key))
    except SessrecError as error:
        st.error(markdown(f"The link's clicks are left out. {error}"))
        url.write(**{key: ""})
        return []
