"""One session's recommendations and their explanation, as frames in the user's own ids."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import torch

from sessrec.data.arrays import Ints, Singles
from sessrec.data.dataset import Dataset
from sessrec.data.sessions import Prefixes
from sessrec.errors import SessrecError
from sessrec.evaluation.ranks import MISS, ranks_of, top_items
from sessrec.models.base import Recommender
from sessrec.models.config import Config
from sessrec.models.tensors import to_host
from sessrec.models.trace import Part, Trace


class Answer:
    """What a model makes of one session. Everything here comes from a single forward pass."""

    def __init__(
        self,
        model: Recommender[Any],
        dataset: Dataset,
        items: Sequence[str],
        time: float,
        settings: Config,
        top: int = 20,
    ) -> None:
        self._model, self._dataset, self._time, self._top = model, dataset, time, top
        numbers = dataset.items.numbers(items)
        known = numbers < model.item_count
        self.unknown_items = list(dict.fromkeys(np.array(items, object)[~known]))
        """Items that the model never saw in training. They were skipped."""
        self.is_fallback = not known.any()
        """True if no item was known, so that the recommendations are just the popular items."""
        self._too_early = settings.neighbor_count > 0 and time <= model.sessions.ended[0]
        self._trace: Callable[[int], Trace]
        if self.is_fallback:
            clicks = dataset.items.table["train_clicks"].to_numpy()[: model.item_count]
            shares = (clicks / clicks.sum()).astype(np.float32)
            self._scores = torch.from_numpy(shares)
            self._trace = lambda _: Trace([Part("popularity")], lambda items: shares[items, None])
        else:
            prediction = model.predict(Prefixes.single(numbers[known], time), settings)
            self._scores, self._trace = prediction.scores[0], prediction.trace

    @property
    def notice(self) -> str | None:
        """What to tell the user if the answer rests on less than they may think."""
        sentences = []
        if self.unknown_items:
            skipped = ", ".join(map(repr, self.unknown_items))
            sentences.append(f"Skipped, because no training session has them: {skipped}.")
        if self.is_fallback:
            sentences.append("No item of the session is known, so these are the popular items.")
        if self._too_early:
            sentences.append(
                "No indexed session ended before this time, so there are no neighbors."
            )
        return " ".join(sentences) or None

    @cached_property
    def trace(self) -> Trace:
        return self._trace(0)

    @cached_property
    def recommendations(self) -> pd.DataFrame:
        """`rank`, `item`, `name`, `category` and `score`, best first."""
        best = top_items(self._scores, self._top)
        return self._ranked(best, to_host(self._scores)[best])

    def rank_of(self, item: str) -> int | None:
        """The item's place in the whole catalog, or None if the model cannot recommend it."""
        rank = ranks_of(self._scores[None], self._dataset.items.numbers([item]))[0]
        return None if rank == MISS else int(rank)

    @cached_property
    def intent(self) -> pd.DataFrame:
        """The intent items, in the form of `recommendations`. Empty if the model has none."""
        intent = self.trace.intent
        if intent is None:
            return self.recommendations.iloc[:0]
        return self._ranked(intent.items, intent.scores)

    @cached_property
    def neighbors(self) -> pd.DataFrame:
        """One row for each neighbor, most similar first. Empty if there are none."""
        found = self.trace.neighbors
        if found is None:
            return pd.DataFrame(columns=["session", "items", "similarity", "age_seconds", "weight"])
        sessions = self._model.sessions[found.sessions]
        clicked = np.array(self._dataset.items.ids(sessions.items), object)
        firsts = sessions.offsets[:-1]
        lengths = sessions.lengths if found.prefix_lengths is None else found.prefix_lengths
        columns = {
            "session": self._dataset.session_ids.take(sessions.numbers),
            "items": [list(clicked[at : at + n]) for at, n in zip(firsts, lengths, strict=True)],
            "next_item": None if found.prefix_lengths is None else clicked[firsts + lengths],
            "similarity": found.similarity,
            "age_seconds": self._time - sessions.ended if self._dataset.timed else np.nan,
            "weight": found.weight,
            "content_weight": found.content_weight,
            "time_weight": found.time_weight,
            "found_by": None
            if found.is_filler is None
            else np.where(found.is_filler, "recent filler", "intent match"),
        }
        return pd.DataFrame({key: value for key, value in columns.items() if value is not None})

    def parts(self, items: Sequence[str]) -> pd.DataFrame:
        """The terms that sum to each item's score: `item`, `label`, `value`, `kind`, `neighbor`.

        `neighbor` is a row of `neighbors`, or -1 for a term that comes from none of them.
        """
        numbers = self._dataset.items.numbers(items)
        if (unknown := numbers >= self._model.item_count).any():
            item = items[int(unknown.argmax())]
            raise SessrecError(
                f"No training session has {item!r}, so it has no score. Try another."
            )
        parts, sessions = self.trace.parts, self.neighbors["session"].tolist()
        labels = [
            part.label if part.neighbor is None else _neighbor_label(part, sessions[part.neighbor])
            for part in parts
        ]
        return pd.DataFrame(
            {
                "item": np.repeat(np.array(items, object), len(parts)),
                "label": labels * len(items),
                "value": self.trace.values(numbers).ravel().astype(np.float64),
                "kind": [part.label for part in parts] * len(items),
                "neighbor": [-1 if at is None else at for _, at in parts] * len(items),
            }
        )

    def _ranked(self, items: Ints, scores: Singles) -> pd.DataFrame:
        frame = self._dataset.items.describe(items).assign(score=scores.astype(np.float64))
        frame.insert(0, "rank", np.arange(1, len(items) + 1))
        return frame


def _neighbor_label(part: Part, session: str) -> str:
    # Two prefixes of one session can both be neighbors, so the place is part of the name.
    assert part.neighbor is not None
    name = f"neighbor {part.neighbor + 1} (session {session})"
    return f"{name}: {part.label}" if part.label else name


def largest_parts(parts: pd.DataFrame, count: int) -> pd.DataFrame:
    """One item's parts, with all but its `count` most telling neighbors summed by kind."""
    borrowed = parts[parts["neighbor"] >= 0]
    sizes = borrowed["value"].abs().groupby(borrowed["neighbor"]).sum()
    largest = sizes.nlargest(count).index
    shown = borrowed.set_index("neighbor").loc[largest].reset_index()
    rest = (
        borrowed[~borrowed["neighbor"].isin(largest)].groupby("kind", as_index=False)["value"].sum()
    )
    others = f"{len(sizes) - len(largest)} other neighbors"
    rest["label"] = [f"{others}: {kind}" if kind else others for kind in rest["kind"]]
    kept = [parts[parts["neighbor"] < 0], shown, rest.assign(neighbor=len(sizes))]
    return pd.concat(kept, ignore_index=True)[["label", "value", "kind", "neighbor"]]
