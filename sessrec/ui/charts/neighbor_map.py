"""A scatter plot of neighbors' similarity against their age, as SVG.

It changes at every click. Streamlit builds a Plotly chart anew each time, which blinks, and takes
as long as all the rest of the step.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd

from sessrec.data.arrays import Floats
from sessrec.ui.charts.base import GRAY, age_unit

_TOP, _FOOT = 30, 46  # Pixels above and below the plot. Across, places are percentages.
_LEFT, _RIGHT = 19, 95


def _scale(values: Floats, start: float, end: float) -> tuple[Callable[[Floats], Floats], Floats]:
    """A linear map of the values onto `start` to `end`, with margins, and round ticks.

    >>> _scale(np.array([0.12, 0.93]), 0, 1)[1].round(2).tolist()
    [0.2, 0.4, 0.6, 0.8]
    """
    room = max(0.08 * np.ptp(values), 0.02 * abs(values).max()) or 1
    low, high = values.min() - room, values.max() + room
    unit = 10 ** np.floor(np.log10((high - low) / 5))
    step = next(unit * factor for factor in (1, 2, 5, 10) if (high - low) / (unit * factor) <= 5)
    ticks = step * np.arange(np.ceil(low / step), high / step) + 0.0
    return lambda found: start + (found - low) / (high - low) * (end - start), ticks


def _label(words: object, x: str, y: float, anchor: str = "middle") -> str:
    return f'<text x="{x}" y="{y:.0f}" text-anchor="{anchor}">{words}</text>'


def _circle(x: float, y: float, radius: float, attributes: str, about: str = "") -> str:
    place = f'cx="{x:.1f}%" cy="{y:.1f}" r="{radius:.1f}"'
    return f"<circle {place} {attributes}><title>{about}</title></circle>"


def neighbor_map(
    neighbors: pd.DataFrame, color: str, height: int = 290, opened: int = 0, clickable: bool = True
) -> str:
    """Draw a mark for each neighbor, with an area in proportion to its weight.

    Args:
        neighbors: Rows of `readable_neighbors`. Recent filler is drawn hollow.
        color: The marks' color.
        height: In pixels.
        opened: The number of a neighbor to ring, from 1, or 0 for none.
        clickable: Whether a click on a mark sends the action "open" with its number.
    """
    if neighbors.empty:
        return ""
    title, factor = age_unit(neighbors["age"]) if "age" in neighbors else ("Neighbor", 1)
    x_values = factor * neighbors["age" if "age" in neighbors else "number"].to_numpy(float)
    similarity, weights = (neighbors[name].to_numpy(float) for name in ("similarity", "weight"))
    to_x, x_ticks = _scale(x_values, _LEFT, _RIGHT)
    to_y, y_ticks = _scale(similarity, height - _FOOT, _TOP)
    xs, ys = to_x(x_values), to_y(similarity)
    largest = 10 if weights.max() > 3 * weights.mean() or len(weights) <= 50 else 5
    radii = (largest * np.sqrt(weights / (weights.max() or 1))).clip(min=2)
    is_filler = (
        (neighbors["found_by"] == "recent filler").tolist() if "found_by" in neighbors else None
    )

    grid = [
        f'<line x1="{_LEFT}%" x2="{_RIGHT}%" y1="{y:.0f}" y2="{y:.0f}"/>' for y in to_y(y_ticks)
    ]
    labels = [
        *(
            _label(f"{t:g}", f"{_LEFT - 2}%", y + 4, "end")
            for t, y in zip(y_ticks, to_y(y_ticks), strict=True)
        ),
        *(
            _label(f"{t:g}", f"{x:.1f}%", height - _FOOT + 18)
            for t, x in zip(x_ticks, to_x(x_ticks), strict=True)
        ),
        _label("Similarity", "0", 14, "start"),
        _label(title, f"{(_LEFT + _RIGHT) / 2}%", height - 8),
        _label(
            "● intent match\u2003○ filler" if is_filler else "Area: weight", f"{_RIGHT}%", 14, "end"
        ),
    ]
    marks = []
    for at in np.argsort(-weights).tolist():  # Small ones on top, where they can be clicked.
        look = f'fill-opacity="0" stroke="{GRAY}"' if is_filler and is_filler[at] else ""
        action = f'data-action="open" data-value="{at + 1}"' if clickable else ""
        about = f"No. {at + 1}: weight {weights[at]:.2f}%, similarity {similarity[at]:.3f}"
        marks.append(_circle(xs[at], ys[at], radii[at], f"{look} {action}", about))
    if opened:
        x, y, radius = xs[opened - 1], ys[opened - 1], radii[opened - 1] + 4
        marks.append(_circle(x, y, radius, 'fill="none" stroke="currentColor" stroke-width="2"'))
        labels.append(_label(f"No. {opened}", f"{x:.1f}%", y - radius - 4))
    return (
        f'<figure><svg width="100%" height="{height}" font-family="sans-serif" font-size="12" '
        f'role="img" aria-label="Similarity of {len(weights)} neighbors">'
        f'<g stroke="{GRAY}" stroke-opacity="0.3">{"".join(grid)}</g>'
        f'<g fill="{color}" fill-opacity="0.65">{"".join(marks)}</g>'
        f'<g fill="currentColor" fill-opacity="0.8">{"".join(labels)}</g>'
        '</svg><button class="save" title="Download as an image">↓ SVG</button></figure>'
    )
