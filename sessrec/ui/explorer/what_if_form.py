"""The sidebar's what-if controls: a run's scoring settings, and the time of the query."""

from typing import Any

import streamlit as st

from sessrec.experiments.ablations import VALUES, value_order
from sessrec.modeling.config import MOST_NEIGHBORS
from sessrec.ui import terms
from sessrec.ui.components import url_widgets
from sessrec.ui.explorer.what_if import UNCHANGED, WhatIf
from sessrec.ui.server import access
from sessrec.ui.state import resets, url
from sessrec.workspace.runs import Run

_MOST_DAYS = 36_500.0
_MOST_SHARED_MEMORY = 2_000_000  # Clicks of a log that a read-only visitor may have encoded whole.


def setting_key(run: str, setting: str) -> str:
    """The URL parameter for a `setting` of a `run`. Each run has its own."""
    return f"{setting}-{run}"


def pick_what_if(run: Run) -> WhatIf:
    """Show the controls that suit the `run`, and return the edits that hold at all steps."""
    config = run.config
    if not config.neighbor_count:
        st.caption("This run has no neighbors to change. The What if tab edits its clicks.")
        return UNCHANGED
    chosen: dict[str, Any] = {}
    for setting in terms.SETTINGS:
        if setting not in config.SCORING:
            continue
        own, key = getattr(config, setting), setting_key(run.name, setting)
        label, meaning = terms.SETTINGS[setting]
        shared: dict[str, Any] = {
            "help": meaning,
            "on_change": lambda: resets.drop_session_found_by(resets.FLIPS),
        }
        if setting == "memory":
            sizes = sorted({own, *_memory_sizes(run)}, key=value_order)
            chosen[setting] = url_widgets.select_one(
                label, sizes, key, own, st.select_slider, **shared
            )
        else:
            rules = type(config).model_fields[setting].metadata
            least = max(getattr(rule, "ge", 0) for rule in rules)
            most = min(max(200, 2 * own), MOST_NEIGHBORS)
            chosen[setting] = url_widgets.number_input(
                label, key, own, least, most, st.slider, **shared
            )
    settings = {key: value for key, value in chosen.items() if value != getattr(config, key)}
    if not run.dataset.timed:
        return WhatIf(settings)
    days = url_widgets.number_input(
        "Move the time by days",
        "days",
        0.0,
        -_MOST_DAYS,
        _MOST_DAYS,
        step=1.0,
        format="%g",
        help=terms.AS_OF,
    )
    return WhatIf(
        settings,
        days,
        url_widgets.toggle("All neighbors the same age", "equal_ages", help=terms.EQUAL_AGES),
    )


def _memory_sizes(run: Run) -> list[int | str]:
    is_allowed = access.can_write() or len(run.dataset.sessions.items) <= _MOST_SHARED_MEMORY
    return [size for size in VALUES["memory"] if size != "all" or is_allowed]


def reset_what_if(run: str) -> None:
    """Undo every edit: of the clicks, the neighbors, the time and this `run`'s settings."""
    settings = [setting_key(run, setting) for setting in terms.SETTINGS]
    url.write(**dict.fromkeys(["edit", "without", "neighbor", "days", "equal_ages", *settings], ""))
