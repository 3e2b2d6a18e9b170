"""Keep a log's popularity filter from telling a model the future.

Where items with under 5 clicks in all were removed, an item with 4 so far is sure to be clicked
again. A mixer would learn that: it would gain on a benchmark, and lose on fresh sessions.
"""

import numpy as np

from sessrec.data.arrays import Ints, offsets_of
from sessrec.data.sessions import Sessions

_LARGEST_THRESHOLD = 10  # A cliff further up is as likely a catalog of evenly clicked items.
_LEAST_RISE, _LEAST_DEVIATIONS = 1.3, 3.0


def threshold(sessions: Sessions) -> int:
    """The fewest clicks that items seem to have needed to stay in the `sessions`, or 1.

    Unfiltered, there are ever fewer items with ever more clicks. A filter leaves a cliff.
    """
    items = np.bincount(np.bincount(sessions.items), minlength=3)[1 : _LARGEST_THRESHOLD + 1]
    below, at = items[:-1], items[1:]
    deviations = (at - below) / np.sqrt(at + below + 1) * (at >= _LEAST_RISE * below)
    return int(deviations.argmax()) + 2 if deviations.max() >= _LEAST_DEVIATIONS else 1


def reached(sessions: Sessions, item_count: int, clicks: int) -> Ints:
    """[item_count] after how many `sessions` an item has so many `clicks`.

    It is `len(sessions) + 1` for one that never does.
    """
    counts = np.bincount(sessions.items, minlength=item_count)
    owners = sessions.owners[np.argsort(sessions.items, kind="stable")]
    places = np.minimum(offsets_of(counts)[:-1] + clicks - 1, len(owners) - 1)
    return np.where(counts >= clicks, owners[places], len(sessions)) + 1
