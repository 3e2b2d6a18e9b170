"""Why an item is recommended, in a few words that quote the largest parts of its score."""

import numpy as np

from sessrec.data.arrays import Ints
from sessrec.modeling.trace import Trace

_LEAST_SHARE = 0.02  # Of the largest part, for another to be worth a mention.


def reasons(trace: Trace, items: Ints) -> list[str]:
    """For each item its two largest positive sources, with all neighbors as one."""
    values = trace.values(items)
    voters = np.zeros((len(items), len(trace.neighbors.sessions) if trace.neighbors else 0))
    own: dict[str, np.ndarray] = {}
    for (_, neighbor, words), column in zip(trace.parts, values.T, strict=True):
        if neighbor is not None:
            voters[:, neighbor] += column
        elif words:
            own[words] = own.get(words, 0) + column
    found = []
    for row, votes in enumerate(voters):
        backers = int((votes > 0).sum())
        sources = {words: column[row] for words, column in own.items()}
        sources[f"{backers} similar session{'s' * (backers != 1)}"] = votes.sum()
        largest = sorted(sources.items(), key=lambda source: -source[1])[:2]
        shown = [
            f"{words} (+{value:.2g})"
            for words, value in largest
            if value > max(0, _LEAST_SHARE * largest[0][1])
        ]
        found.append("\n".join(shown) or "Nothing speaks for it: it fills the list")
    return found
