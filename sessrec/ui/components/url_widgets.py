"""Widgets whose values live in the URL. A value that a widget cannot take becomes its default.

Each returns its current value. An `on_change` is called, with no arguments, after the URL's value
has changed.
"""

from collections.abc import Callable, Iterable
from contextlib import suppress
from inspect import signature
from typing import Any, TypeVar
from uuid import uuid4

import streamlit as st

from sessrec.errors import SessrecError
from sessrec.ui.components.text import escape_markdown
from sessrec.ui.state import url
from sessrec.ui.state.id_lists import join_ids, split_clicks, split_ids

T = TypeVar("T")
MOST_CHARACTERS = 200
_NOTHING = ","  # An empty list, where an empty text would be the default.


def controlled_widget(
    widget: Callable[..., Any],
    label: str,
    name: str,
    value: Any,
    on_change: Callable[[Any], object],
    **kwargs: Any,
) -> None:
    """Draw a widget that shows the caller's value, whatever it held before.

    A value set in `st.session_state` reaches the browser in one message, which a page switch or an
    interrupted run loses. So `value` is the widget's default, which every run sends, and a widget
    that holds anything else gives way to a new one, under a new key.

    Args:
        widget: A Streamlit function, such as `st.selectbox`.
        label: Its label.
        name: Tells it from the page's other widgets.
        value: What it shows.
        on_change: Gets the value that the user gives it.
        **kwargs: Passed to `widget`.
    """
    keys: dict[tuple[str, str], str] = st.session_state.setdefault("_widget_keys", {})
    control = url.current_page(), name
    key = keys.get(control)
    if not key or key not in st.session_state or st.session_state[key] != value:
        key = keys[control] = f"{name}-{uuid4().hex}"

    def change() -> None:
        if keys[control] == key:  # The browser may still report one that has been replaced.
            on_change(st.session_state[key])

    parameters = signature(widget).parameters
    if "index" in parameters:
        kwargs["index"] = None if value is None else kwargs["options"].index(value)
    else:
        kwargs["default" if "default" in parameters else "value"] = value
    widget(label, key=key, on_change=change, **kwargs)


def _url_widget(
    widget: Callable[..., Any],
    label: str,
    key: str,
    value: T,
    to_text: Callable[[Any], str],
    on_change: Callable[[], object] = lambda: None,
    **kwargs: Any,
) -> T:
    def change(chosen: T) -> None:
        url.write(**{key: to_text(chosen)})
        on_change()

    controlled_widget(widget, label, key, value, change, **kwargs)
    return value


def select_one(
    label: str,
    options: Iterable[T],
    key: str,
    default: T | None = None,
    widget: Callable[..., Any] = st.selectbox,
    **kwargs: Any,
) -> T:
    """Choose one of several options.

    Args:
        label: The widget's label.
        options: What can be chosen. The URL holds an option's `str`.
        key: The parameter in the URL.
        default: The choice if the URL has none; otherwise the first option.
        widget: The Streamlit function that draws it.
        **kwargs: `on_change`, and arguments of `widget`.
    """
    by_text = {str(option): option for option in options}
    wanted = url.read(key)
    if wanted in by_text:
        value = by_text[wanted]
    else:
        url.write(**{key: ""})
        value = next(iter(by_text.values())) if default is None else default
    return _url_widget(widget, label, key, value, str, options=list(by_text.values()), **kwargs)


def tabs(label: str, options: Iterable[str], key: str) -> str:
    """Choose one of `options` from a row of tabs, kept under `key`. The `label` is hidden."""
    return select_one(
        label, options, key, None, st.segmented_control, required=True, label_visibility="collapsed"
    )


def select_many(
    label: str, options: list[str], key: str, default: list[str], **kwargs: Any
) -> list[str]:
    """A multiselect with this `label` and these `options`, kept in the URL under `key`.

    It begins at `default`. `kwargs` go to `st.multiselect`.
    """
    wanted = url.read(key)
    value = default
    if wanted:
        value = [name for name in dict.fromkeys(split_ids(wanted)) if name in options]
    return _url_widget(
        st.multiselect,
        label,
        key,
        value,
        lambda names: join_ids(names) or _NOTHING,
        options=options,
        **kwargs,
    )


def text_input(label: str, key: str, max_chars: int | None = MOST_CHARACTERS, **kwargs: Any) -> str:
    """A text box with this `label`, kept under `key` and cut to `max_chars`.

    `kwargs` go to `st.text_input`.
    """
    value = url.read(key)[:max_chars]
    return _url_widget(st.text_input, label, key, value, str, max_chars=max_chars, **kwargs)


def toggle(label: str, key: str, default: bool = False, **kwargs: Any) -> bool:
    """A switch with this `label`, kept under `key`, at first `default`.

    `kwargs` go to `st.toggle`.
    """
    value = {"true": True, "false": False}.get(url.read(key).lower(), default)
    return _url_widget(st.toggle, label, key, value, lambda flag: str(flag).lower(), **kwargs)


def number_input(
    label: str,
    key: str,
    default: T,
    minimum: T,
    maximum: T,
    widget: Callable[..., Any] = st.number_input,
    **kwargs: Any,
) -> T:
    """Enter a number. One in the URL that is out of range is reported and dropped.

    Args:
        label: The widget's label.
        key: The parameter in the URL.
        default: The value if the URL has none. Its type, int or float, is the result's.
        minimum: The lowest value allowed.
        maximum: The highest.
        widget: The Streamlit function that draws it.
        **kwargs: `on_change`, and arguments of `widget`.
    """
    kind: Any = type(default)
    value, wanted = default, url.read(key)
    with suppress(ValueError):
        if minimum <= kind(wanted) <= maximum:
            value, wanted = kind(wanted), ""
    if wanted:
        st.toast(
            f"{label} goes from {minimum:,.0f} to {maximum:,.0f}, so the link's value is not used."
        )
        url.write(**{key: ""})
    return _url_widget(
        widget, label, key, value, str, min_value=minimum, max_value=maximum, **kwargs
    )


def read_clicks(key: str) -> list[str]:
    """The item ids in the URL under `key`, which no widget shows.

    A list that is too long is dropped with a message, as nobody could shorten it.
    """
    try:
        return split_clicks(url.read(key))
    except SessrecError as error:
        st.error(escape_markdown(f"The link's clicks are left out. {error}"))
        url.write(**{key: ""})
        return []
