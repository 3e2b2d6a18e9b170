"""HTML for `widgets.surface`, as pure functions. Every text from a user passes through `escape`."""

from collections.abc import Iterable, Mapping, Sequence
from html import escape

import pandas as pd

from sessrec.data.times import DAY, format_age
from sessrec.evaluation.ranks import LIST_LENGTH
from sessrec.inference.ranking import MISS

_CLICKS_SHOWN = 12
_PLAY_MILLISECONDS = 1500


def button(content: str, action: str, value: object = "", style: str = "", more: str = "") -> str:
    data = f'data-action="{action}" data-value="{escape(str(value))}"'
    return f'<button {data} class="{style}" {more}>{content}</button>'


def box(parts: Iterable[str], style: str = "", color: str = "gray") -> str:
    return f'<div class="{style}" style="--model: {color}">{"".join(parts)}</div>'


def columns(parts: Iterable[str], color: str) -> str:
    """Side by side, as far as there is room."""
    return box((f"<div>{part}</div>" for part in parts), "columns", color)


def heading(title: str, meaning: str = "") -> str:
    return f'<h4>{escape(title)}</h4><p class="quiet">{escape(meaning)}</p>'


def _name(name: str, tag: str = "span") -> str:
    return f'<{tag} class="clipped" title="{escape(name)}">{escape(name)}</{tag}>'


def timeline_places(clicks: int, step: int) -> range:
    """The clicks around a step that the timeline has room for, from 0."""
    first = max(0, min(step - _CLICKS_SHOWN // 2, clicks - _CLICKS_SHOWN))
    return range(first, min(first + _CLICKS_SHOWN, clicks))


def timeline(
    names: Sequence[str], ranks: Mapping[int, int], step: int, steps: int, playing: bool
) -> str:
    """Back, play and next, above the clicks. `ranks` has the rank of each click, by its place."""
    is_last = "disabled" * (step == steps)
    timer = f'data-after="{_PLAY_MILLISECONDS}"' * playing
    controls = [
        button("← Back", "move", -1, more="disabled" * (step == 1)),
        button("Pause" if playing else "Play", "play", more="disabled" * (steps == 1)),
        button("Next →", "move", 1, "primary", is_last or timer),
        f'<span class="quiet">After click <b>{step}</b> of {len(names)}. '
        "Pick any click to see how it was predicted.</span>",
    ]
    shown, clicks = timeline_places(len(names), step), []
    first = shown.start
    for place in shown:
        mark, style = (
            ("", "seen") if place < step else ("★", "next") if place == step else ("", "later")
        )
        rank = (
            "first click"
            if not place
            else "no rank"
            if ranks[place] == MISS
            else f"rank {ranks[place]:,}"
        )
        clicks.append(
            button(
                f"{_name(names[place])}<small>{place + 1}. {rank} {mark}</small>",
                "go",
                max(place, 1),
                style,
            )
        )
    before = button("…", "go", max(first - 1, 1), more='aria-label="Earlier clicks"') * (first > 0)
    after = button("…", "go", shown.stop, more='aria-label="Later clicks"') * (
        shown.stop < len(names)
    )
    return box(controls, "row") + box([before, *clicks, after], "row timeline")


def verdict(true_next: str | None, rank: int | None, best: str, before: str = "") -> str:
    """The answer to "was it right?" in one sentence."""
    if true_next is None:
        return f'<p class="verdict">The best guess is <b>{escape(best)}</b>.</p>'
    outcome = "The model cannot recommend it: a miss"
    if rank is not None:
        hit = f"a hit in the top {LIST_LENGTH}" if rank <= LIST_LENGTH else "a miss"
        outcome = f"The model ranks it <b>{rank:,}</b>{escape(before)}: {hit}"
    return f'<p class="verdict">Next came <b>★ {escape(true_next)}</b>. {outcome}.</p>'


def item_list(
    items: pd.DataFrame,
    seen: Sequence[str],
    true_next: str | None,
    before: Mapping[str, int] | None = None,
) -> str:
    """Ranked items with bars from the list's lowest score to its highest; moves from `before`."""
    scores, rows = items["score"].tolist(), []
    low, span = min(scores), max(scores) - min(scores)
    for rank, (item, name, score) in enumerate(
        zip(items["item"].tolist(), items["name"].tolist(), scores, strict=True), 1
    ):
        note = "★ next" if item == true_next else "● seen" if item in seen else ""
        if before is not None and (was := before.get(item)) != rank:
            note += " new" if was is None else f" {'▲' if was > rank else '▼'}{abs(was - rank)}"
        bar = 8 + 92 * (score - low) / span if span else 8
        rows.append(
            f'<li class="{"next" * (item == true_next)}" style="--bar: {bar:.0f}%">'
            f"<small>{rank}</small>{_name(name)}<small>{note}</small><small>{score:#.4g}</small></li>"
        )
    return f"<ol>{''.join(rows)}</ol>"


def neighbor_list(neighbors: pd.DataFrame, most: int, opens: bool = True) -> str:
    """The heaviest neighbors."""
    weights, numbers, clicks = (neighbors[name].tolist() for name in ("weight", "number", "items"))
    ages = neighbors["age"].tolist() if "age" in neighbors else None
    rows = []
    for row in sorted(range(len(weights)), key=weights.__getitem__, reverse=True)[:most]:
        age = f" · {format_age(DAY * ages[row])} old" if ages else ""
        about = f"<small>No. {numbers[row]} · weight {weights[row]:.1f}%{age}</small>"
        content = about + _name(", ".join(clicks[row]))
        rows.append(
            button(content, "open", numbers[row], "neighbor")
            if opens
            else box([content], "neighbor")
        )
    return "".join(rows)


def chips(names: Iterable[str], lead: str = "") -> str:
    """Clicks in order. Those marked ● stand out."""
    shown = [
        f'<span class="chip {"seen" * name.startswith("●")}">{escape(name)}</span>'
        for name in names
    ]
    return box([f"<b>{escape(lead)}</b>" * bool(lead), "<span>→</span>".join(shown)], "row")


def editable_clicks(names: Sequence[str]) -> str:
    def control(sign: str, action: str, place: int, label: str, is_off: bool) -> str:
        return button(
            sign, action, place, more=f'aria-label="{label}" title="{label}" {"disabled" * is_off}'
        )

    clicks = [
        control("←", "swap", at - 1, f"Move click {at + 1} earlier", at == 0)
        + escape(name)
        + control("→", "swap", at, f"Move click {at + 1} later", at == len(names) - 1)
        + control("✕", "remove", at, f"Remove click {at + 1}", len(names) == 1)
        for at, name in enumerate(names)
    ]
    return box([f'<span class="chip seen">{click}</span>' for click in clicks], "row")


def cards(items: pd.DataFrame, across: int, reasons: Sequence[str] | None = None) -> str:
    """Products, each of which is a click on it."""
    fields = (items[name].tolist() for name in ("item", "name", "category"))
    shown = [
        button(
            f"<b>{escape(name)}</b><small>{escape(category)}</small>"
            + (f'<span class="reason">{escape(reasons[at])}</span>' if reasons else ""),
            "add",
            item,
            "card",
        )
        for at, (item, name, category) in enumerate(zip(*fields, strict=True))
    ]
    return f'<div class="cards" style="--across: {across}">{"".join(shown)}</div>'


def note(words: str) -> str:
    return f'<p class="note">{escape(words)}</p>' * bool(words)


def swatch(title: str, color: str) -> str:
    return f'<h4><span style="color: {color}">■</span> {escape(title)}</h4>'


def pager(first: int, size: int, total: int) -> str:
    place = f"<small>{first + 1:,} to {min(first + size, total):,} of {total:,}</small>"
    back = button(
        "←",
        "turn",
        max(first - size, 0),
        more='aria-label="Previous products" ' + "disabled" * (first == 0),
    )
    forth = button(
        "→",
        "turn",
        first + size,
        more='aria-label="More products" ' + "disabled" * (first + size >= total),
    )
    return box([back, forth, place], "row pager")


def shopping_controls(has_clicks: bool) -> str:
    labels = {"undo": "Undo", "reset": "Reset", "explore": "Open in the explorer"}
    return box(
        [
            button(label, action, more="disabled" * (not has_clicks))
            for action, label in labels.items()
        ],
        "row controls",
    )


def edits(described: Sequence[str]) -> str:
    """A reminder that what follows is not the original."""
    undo = button("Back to the original", "reset")
    return (
        f'<p class="note"><b>What if:</b> {escape(", ".join(described))} &nbsp; {undo}</p>'
        * bool(described)
    )
