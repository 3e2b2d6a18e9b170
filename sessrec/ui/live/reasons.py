"""Why an item is recommended, in a few words that quote the largest parts of its score."""

import numpy as np

from sessrec.data.arrays import Ints
from sessrec.modeling.trace import Trace
from sessrec.plurals import counted

_LEAST_SHARE = 0.02  # Of the largest part, for another to be worth a mention.


def reasons(trace: Trace, items: Ints) -> list[str]:
    """For each of the `items`, the two largest positive parts of its score in the `trace`.

    All neighbors count as one part.
    """
    neighbor_count = len(trace.neighbors.sessions) if trace.neighbors else 0
    by_neighbor = np.zeros((len(items), neighbor_count))
    by_reason: dict[str, np.ndarray] = {}
    for part, values in zip(trace.parts, trace.values(items).T, strict=True):
        if part.neighbor is not None:
            by_neighbor[:, part.neighbor] += values
        elif part.reason:
            by_reason[part.reason] = by_reason.get(part.reason, 0) + values
    found = []
    for row, votes in enumerate(by_neighbor):
        contributions = {reason: values[row] for reason, values in by_reason.items()}
        contributions[counted(int((votes > 0).sum()), "similar session")] = votes.sum()
        largest = sorted(contributions.items(), key=lambda pair: -pair[1])[:2]
        threshold = max(0, _LEAST_SHARE * largest[0][1])
        shown = [f"{reason} (+{value:.2g})" for reason, value in largest if value > threshold]
        found.append("\n".join(shown) or "Nothing speaks for it: it fills the list")
    return found
