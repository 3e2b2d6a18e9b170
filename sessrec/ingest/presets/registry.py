"""How to read each public dataset, and whether to filter it as the papers do."""

from collections.abc import Callable
from typing import Any, NamedTuple

from sessrec.errors import SessrecError
from sessrec.ingest.catalogs import Files, given_files
from sessrec.ingest.formats.opening import opened
from sessrec.ingest.formats.tables import Source
from sessrec.ingest.presets import publishers
from sessrec.ingest.reading import Opener


class Preset(NamedTuple):
    """How one public dataset is read and filtered."""

    options: dict[str, Any]  # The user's own go before these.
    opener: Opener = opened
    latest_share: float | None = None  # Of the training examples, under the papers' filters.
    one_time: bool = False
    is_always_split: bool = False  # Whether even a single file has its side in its name.
    later_opener: Opener | None = None  # For later logs, if the first takes no ordinary one.
    notice: str | None = None
    files: Callable[[list[Source], Source | None, str | None], Files] = given_files


_DIGINETICA = {"time": "eventdate", "split": "", "user": ""}

PRESETS = {
    "diginetica": Preset({**_DIGINETICA, "order": "timeframe"}, latest_share=1, one_time=True),
    "diginetica-file-order": Preset(
        {**_DIGINETICA, "order": ""},
        latest_share=1,
        one_time=True,
        notice="Clicks are in file order, which is not the order in which they happened. "
        "Results are inflated, and serve only to test figures published that way.",
    ),
    "yoochoose": Preset({"test_days": 1, "split": ""}, publishers.yoochoose, 1 / 64),
    "retailrocket": Preset({"user": "visitorid", "events": ["view"], "split": ""}, latest_share=1),
    "otto": Preset({"events": ["clicks"]}, publishers.otto),
    "recbole": Preset({}, publishers.recbole),
    "session-rec": Preset({}, is_always_split=True),
    "wikispeedia": Preset(
        {},
        publishers.wikispeedia,
        later_opener=publishers.wikispeedia_or_table,
        files=publishers.wikispeedia_files,
    ),
}


def preset_of(name: str | None) -> Preset:
    """The preset of this `name`. None gives one that changes nothing."""
    if name and name not in PRESETS:
        raise SessrecError(f"There is no preset {name!r}. Choose one of: {', '.join(PRESETS)}.")
    return PRESETS[name] if name else Preset({})
