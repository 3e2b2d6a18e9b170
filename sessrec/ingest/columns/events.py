"""Which types of event are clicks."""

import re
from collections import Counter
from collections.abc import Collection

from sessrec.errors import SessrecError

MOST_TYPES = 100  # A column with more holds something else.

# Someone chose the item...
_CHOSEN = re.compile(
    "view|click|tap|open|visit|detail|select|read|watch|play|listen|like|fav|wish|"
    "cart|basket|bag|checkout|order|purchase|buy|transaction|^pv$"
)
# ...unless it was only shown to them, or they took it back.
_NOT_CHOSEN = re.compile(
    "impression|(?<!wish)(?<!wish.)list(?!en)|remov|delet|refund|return|cancel|dislike|unlike|"
    "unfav|skip|hover|scroll|sort|filter|search|promo|viewable|in.?view|display|view.?cart"
)


def check_types(column: str, counts: Counter[str], accepted: Collection[str] = ()) -> None:
    """Ask which types are clicks, unless they plainly are, or there is only one that may be.

    Args:
        column: The name of the event column.
        counts: Its rows by type.
        accepted: The types that were clicks in the log that this one is added to.
    """
    types = {kind.lower() for kind in [*counts, *accepted] if kind}
    new = [kind for kind, _ in counts.most_common() if kind and kind not in accepted]
    doubtful = [kind for kind in new if _NOT_CHOSEN.search(kind.lower())]
    if len(types) > 1:
        doubtful += [kind for kind in new if not _CHOSEN.search(kind.lower())]
    if doubtful:
        raise SessrecError(
            f"Column {column!r} has events that may be no clicks on an item, such as "
            f"{doubtful[0]!r}. Its types are: {_listed(counts)}. Choose the clicks with "
            "--events TYPE,TYPE, or count every row with --event ''."
        )


def check_present(wanted: Collection[str], counts: Counter[str]) -> None:
    """Refuse a `wanted` type that the `counts` lack, as it is probably misspelled."""
    present = {kind.lower() for kind in counts}
    absent = [kind for kind in wanted if str(kind).strip().lower() not in present]
    if absent and 0 < len(present) < MOST_TYPES:
        raise SessrecError(
            f"No click has the event {absent[0]!r}. The log's event types are: {_listed(counts)}."
        )


def _listed(counts: Counter[str]) -> str:
    """The most frequent types, for a message."""
    return ", ".join(kind[:40] for kind, _ in counts.most_common(20))
