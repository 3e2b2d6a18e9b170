"""HTML for `widgets.clickable_html`, as pure functions. All text from users is escaped."""

from collections.abc import Iterable, Mapping, Sequence
from html import escape

import pandas as pd

from sessrec.data.times import DAY, format_age
from sessrec.evaluation.ranks import LIST_LENGTH
from sessrec.inference.ranking import MISS

_CLICKS_SHOWN = 12
_PLAY_MILLISECONDS = 1500


def button(
    content: str,
    action: str,
    value: object = "",
    classes: str = "",
    attributes: str = "",
    disabled: bool = False,
) -> str:
    """A button that sends an action to the server.

    Args:
        content: Its HTML, already escaped.
        action: The name of the callback that `widgets.clickable_html` calls.
        value: What that callback gets, as text.
        classes: CSS classes from clickable_html.css.
        attributes: Any other HTML attributes, already escaped.
        disabled: Whether it is grayed out.
    """
    data = f'data-action="{action}" data-value="{escape(str(value))}"'
    if disabled:
        attributes += " disabled"
    return f'<button {data} class="{classes}" {attributes}>{content}</button>'


def box(parts: Iterable[str], classes: str = "", color: str = "gray") -> str:
    """A `div` around the HTML `parts`, with CSS `classes`. Bars and cards in it take `color`."""
    return f'<div class="{classes}" style="--model: {color}">{"".join(parts)}</div>'


def columns(parts: Iterable[str], color: str) -> str:
    """The HTML `parts` side by side, as far as there is room, in a model's `color`."""
    return box((f"<div>{part}</div>" for part in parts), "columns", color)


def heading(title: str, meaning: str = "") -> str:
    """A `title`, with its `meaning` in small print below."""
    return f'<h4>{escape(title)}</h4><p class="quiet">{escape(meaning)}</p>'


def _name(name: str, tag: str = "span") -> str:
    return f'<{tag} class="clipped" title="{escape(name)}">{escape(name)}</{tag}>'


def timeline_positions(clicks: int, step: int) -> range:
    """The positions, from 0, that the timeline shows around `step` of so many `clicks`."""
    first = max(0, min(step - _CLICKS_SHOWN // 2, clicks - _CLICKS_SHOWN))
    return range(first, min(first + _CLICKS_SHOWN, clicks))


def timeline(
    names: Sequence[str], ranks: Mapping[int, int], step: int, steps: int, playing: bool
) -> str:
    """The buttons Back, Play and Next, above a session's clicks.

    Args:
        names: The name of each clicked item.
        ranks: The rank at which each shown click was predicted, by its position.
        step: How many clicks the model has seen.
        steps: The last step that there is.
        playing: Whether Next presses itself after a moment.
    """
    is_last = step == steps
    timer = f'data-after="{_PLAY_MILLISECONDS}"' if playing and not is_last else ""
    controls = [
        button("← Back", "move", -1, disabled=step == 1),
        button("Pause" if playing else "Play", "play", disabled=steps == 1),
        button("Next →", "move", 1, "primary", timer, disabled=is_last),
        f'<span class="quiet">After click <b>{step}</b> of {len(names)}. '
        "Pick any click to see how it was predicted.</span>",
    ]
    shown = timeline_positions(len(names), step)
    clicks = [_timeline_click(names[position], position, ranks, step) for position in shown]
    if shown.start > 0:
        earlier = max(shown.start - 1, 1)
        clicks.insert(0, button("…", "go", earlier, attributes='aria-label="Earlier clicks"'))
    if shown.stop < len(names):
        clicks.append(button("…", "go", shown.stop, attributes='aria-label="Later clicks"'))
    return box(controls, "row") + box(clicks, "row timeline")


def _timeline_click(name: str, position: int, ranks: Mapping[int, int], step: int) -> str:
    if position < step:
        mark, classes = "", "seen"
    elif position == step:
        mark, classes = "★", "next"
    else:
        mark, classes = "", "later"
    if position == 0:
        rank = "first click"
    elif ranks[position] == MISS:
        rank = "no rank"
    else:
        rank = f"rank {ranks[position]:,}"
    content = f"{_name(name)}<small>{position + 1}. {rank} {mark}</small>"
    return button(content, "go", max(position, 1), classes)


def verdict(true_next: str | None, rank: int | None, best: str, before: str = "") -> str:
    """Say in one sentence whether the prediction was right.

    Args:
        true_next: The name of the item that came next, if any did.
        rank: Its rank, or None if the model cannot recommend it.
        best: The name of the top item, shown if nothing came next.
        before: A remark on its rank before a what-if.
    """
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
    """A ranked list, with bars that run from its lowest score to its highest.

    Args:
        items: Rows with `item`, `name` and `score`, best first.
        seen: The ids to mark as clicked already.
        true_next: The id to mark as the next click.
        before: Ranks by id in another list, to show how far each item moved.
    """
    scores, rows = items["score"].tolist(), []
    low, span = min(scores), max(scores) - min(scores)
    for rank, (item, name, score) in enumerate(
        zip(items["item"].tolist(), items["name"].tolist(), scores, strict=True), 1
    ):
        note, classes = "", ""
        if item == true_next:
            note, classes = "★ next", "next"
        elif item in seen:
            note = "● seen"
        if before is not None:
            note += _movement(before.get(item), rank)
        bar = 8 + 92 * (score - low) / span if span else 8
        rows.append(
            f'<li class="{classes}" style="--bar: {bar:.0f}%"><small>{rank}</small>'
            f"{_name(name)}<small>{note}</small><small>{score:#.4g}</small></li>"
        )
    return f"<ol>{''.join(rows)}</ol>"


def _movement(old_rank: int | None, rank: int) -> str:
    if old_rank is None:
        return " new"
    if old_rank == rank:
        return ""
    return f" ▲{old_rank - rank}" if old_rank > rank else f" ▼{rank - old_rank}"


def neighbor_list(neighbors: pd.DataFrame, most: int, clickable: bool = True) -> str:
    """The `most` heaviest `neighbors`. If `clickable`, each sends the action "open"."""
    weights, numbers, clicks = (neighbors[name].tolist() for name in ("weight", "number", "items"))
    ages = neighbors["age"].tolist() if "age" in neighbors else None
    rows = []
    for row in sorted(range(len(weights)), key=weights.__getitem__, reverse=True)[:most]:
        age = f" · {format_age(DAY * ages[row])} old" if ages else ""
        about = f"<small>No. {numbers[row]} · weight {weights[row]:.1f}%{age}</small>"
        content = about + _name(", ".join(clicks[row]))
        rows.append(
            button(content, "open", numbers[row], "neighbor")
            if clickable
            else box([content], "neighbor")
        )
    return "".join(rows)


def chips(names: Iterable[str], lead: str = "") -> str:
    """Item `names` in order, after the words `lead`. Those that begin with ● stand out."""
    shown = []
    for name in names:
        classes = "chip seen" if name.startswith("●") else "chip"
        shown.append(f'<span class="{classes}">{escape(name)}</span>')
    title = f"<b>{escape(lead)}</b>" if lead else ""
    return box([title, "<span>→</span>".join(shown)], "row")


def editable_clicks(names: Sequence[str]) -> str:
    """Item `names`, with buttons that send "swap" and "remove" with a position."""

    def control(sign: str, action: str, position: int, label: str, disabled: bool) -> str:
        attributes = f'aria-label="{label}" title="{label}"'
        return button(sign, action, position, attributes=attributes, disabled=disabled)

    clicks = [
        control("←", "swap", at - 1, f"Move click {at + 1} earlier", at == 0)
        + escape(name)
        + control("→", "swap", at, f"Move click {at + 1} later", at == len(names) - 1)
        + control("✕", "remove", at, f"Remove click {at + 1}", len(names) == 1)
        for at, name in enumerate(names)
    ]
    return box([f'<span class="chip seen">{click}</span>' for click in clicks], "row")


def cards(items: pd.DataFrame, per_row: int, reasons: Sequence[str] | None = None) -> str:
    """A grid of `items`, `per_row` wide, with any `reasons`. Each sends "add" with its id."""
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
    return f'<div class="cards" style="--across: {per_row}">{"".join(shown)}</div>'


def note(words: str) -> str:
    """The `words` in a yellow box, or nothing if there are none."""
    return f'<p class="note">{escape(words)}</p>' if words else ""


def color_heading(title: str, color: str) -> str:
    """A `title` after a square in a model's `color`."""
    return f'<h4><span style="color: {color}">■</span> {escape(title)}</h4>'


def pager(first: int, size: int, total: int) -> str:
    """Buttons that page through `total` rows, `size` at a time, from the row `first`."""
    position = f"<small>{first + 1:,} to {min(first + size, total):,} of {total:,}</small>"
    back = button(
        "←",
        "turn",
        max(first - size, 0),
        attributes='aria-label="Previous products"',
        disabled=first == 0,
    )
    forth = button(
        "→",
        "turn",
        first + size,
        attributes='aria-label="More products"',
        disabled=first + size >= total,
    )
    return box([back, forth, position], "row pager")


def shopping_controls(has_clicks: bool) -> str:
    """Undo, Reset and Open in the explorer, disabled unless the visitor `has_clicks`."""
    labels = {"undo": "Undo", "reset": "Reset", "explore": "Open in the explorer"}
    return box(
        [button(label, action, disabled=not has_clicks) for action, label in labels.items()],
        "row controls",
    )


def what_if_note(described: Sequence[str]) -> str:
    """A reminder of the edits `described`, with a button that undoes them."""
    if not described:
        return ""
    undo = button("Back to the original", "reset")
    return f'<p class="note"><b>What if:</b> {escape(", ".join(described))} &nbsp; {undo}</p>'
