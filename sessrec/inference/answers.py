"""One session's recommendations and their explanation, as frames in the user's own ids."""

import copy
import itertools
from collections.abc import Callable, Collection, Sequence
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
import torch
from pandas.api.extensions import ExtensionArray

from sessrec.data.arrays import Float32s, Ints
from sessrec.data.dataset import Dataset
from sessrec.data.sessions import Prefixes
from sessrec.errors import SessrecError
from sessrec.inference.lists import ListOptions
from sessrec.inference.ranking import MISS, ranks_from_prediction
from sessrec.modeling.config import Config
from sessrec.modeling.evidence import Evidence
from sessrec.modeling.prediction import Prediction, by_popularity
from sessrec.modeling.recommender import Recommender
from sessrec.modeling.trace import Trace
from sessrec.once import cached_once
from sessrec.plurals import counted

_TEXT = pd.StringDtype(na_value=np.nan)


class Answer:
    """What a model makes of one session. Everything here comes from a single forward pass.

    Args:
        model: An indexed model.
        dataset: The one that it was trained on, for ids and names.
        items: The session's ids, oldest first.
        time: The query's time, before which neighbors must have ended.
        settings: What the model retrieves with.
        list_options: How long the list is, and what it may hold.
    """

    def __init__(
        self,
        model: Recommender[Any, Any],
        dataset: Dataset,
        items: Sequence[str],
        time: float,
        settings: Config,
        list_options: ListOptions,
    ) -> None:
        self._model, self._dataset, self._time, self._list_options = (
            model,
            dataset,
            time,
            list_options,
        )
        numbers = dataset.items.numbers(items)
        known = numbers < model.item_count
        self.unknown_items = list(dict.fromkeys(itertools.compress(items, ~known)))
        """Items that the model never saw in training. They were skipped."""
        self.is_fallback = not known.any()
        """True if no item was known, so that the recommendations are just the popular items."""
        self._too_early = settings.neighbor_count > 0 and time <= model.sessions.ended[0]
        self._prefix = Prefixes.single(numbers[known], time)
        self._evidence: Evidence | None = None
        if not self.is_fallback:
            with torch.inference_mode():
                self._evidence = model.retrieve(self._prefix, settings)

    def _rerun(self, edit: Callable[[Evidence], Evidence]) -> "Answer":
        twin = copy.copy(self)
        for name, member in vars(Answer).items():
            if isinstance(member, cached_once):
                vars(twin).pop(name, None)
        twin._evidence = self._evidence and edit(self._evidence)
        return twin

    def without(self, neighbors: Collection[int]) -> "Answer":
        """A real rerun without these rows of `neighbors`. No others take their place.

        Rows count from 0, so the part labeled "neighbor 1" is that of row 0.
        """
        if not all(isinstance(row, Integral) and int(row) >= 0 for row in neighbors):
            raise SessrecError("Give the neighbors by their rows in `neighbors`, such as [0, 2].")
        return self._rerun(lambda evidence: evidence.without(neighbors))

    def with_equal_ages(self) -> "Answer":
        """A real rerun with the same neighbors, which the model takes all to be equally old."""
        return self._rerun(lambda evidence: evidence.with_equal_ages())

    @cached_once
    @torch.inference_mode()
    def _prediction(self) -> Prediction:
        if self._evidence:
            return self._model.score(self._evidence)
        return by_popularity(self._dataset.items.train_clicks)

    @cached_once
    def _best(self) -> tuple[Ints, Float32s]:
        items, scores = self._list_options.lists(self._prediction, self._prefix)
        return items[scores > -np.inf], scores[scores > -np.inf]

    @property
    def filler_count(self) -> int:
        """How many items at the list's end have no vote, and are there for their popularity."""
        return int((self._best[1] <= self._prediction.threshold).sum())

    @property
    def notice(self) -> str | None:
        """What to tell the user if the answer rests on less than they may think."""
        sentences = []
        if self.unknown_items:
            skipped = ", ".join(map(repr, self.unknown_items))
            sentences.append(f"Skipped, because no training session has them: {skipped}.")
        if self.is_fallback:
            sentences.append("No item of the session is known, so these are the popular items.")
        if self.filler_count:
            sentences.append(
                f"The list ends with {counted(self.filler_count, 'item')} without a vote. Such "
                "popular items only fill the list, and never count as hits."
            )
        if self._too_early:
            sentences.append(
                "No indexed session ended before this time, so there are no neighbors."
            )
        return " ".join(sentences) or None

    @cached_once
    def trace(self) -> Trace:
        """What the model shows of its forward pass, in item and session numbers."""
        return self._prediction.trace(0)

    @cached_once
    def recommendations(self) -> pd.DataFrame:
        """`rank`, `item`, `name`, `category` and `score`, best first."""
        return self._ranked(*self._best)

    def rank_of(self, item: str) -> int | None:
        """The item's place among all, excluded ones too; None if the model cannot recommend it."""
        rank = ranks_from_prediction(self._prediction, self._dataset.items.numbers([item]))[0]
        return None if rank == MISS else int(rank)

    @cached_once
    def intent(self) -> pd.DataFrame:
        """The intent items, in the form of `recommendations`. Empty if the model has none."""
        intent = self.trace.intent
        if intent is None:
            return self._ranked(np.empty(0, np.int64), np.empty(0, np.float32))
        return self._ranked(intent.items, intent.scores)

    @cached_once
    def neighbors(self) -> pd.DataFrame:
        """One row for each neighbor, in the order of the search. Empty if there are none."""
        found = self.trace.neighbors
        if found is None:
            return pd.DataFrame(columns=["session", "items", "similarity", "age_seconds", "weight"])
        sessions = self._model.sessions[found.sessions]
        clicked = self._dataset.items.ids(sessions.items)
        lengths = sessions.lengths if found.prefix_lengths is None else found.prefix_lengths
        firsts, stops = sessions.offsets[:-1].tolist(), (sessions.offsets[:-1] + lengths).tolist()
        histories = (clicked[first:stop] for first, stop in zip(firsts, stops, strict=True))
        next_items = found_by = None
        if found.prefix_lengths is not None:
            next_items = _texts([clicked[at] for at in stops])
        if found.is_filler is not None:
            found_by = _texts(["intent match", "recent filler"]).take(found.is_filler.astype(int))
        ages = self._time - sessions.ended if self._dataset.timed else np.full(len(firsts), np.nan)
        columns: dict[str, Any] = {
            "session": self._session_ids,
            "items": np.fromiter(histories, object, len(firsts)),
            "next_item": next_items,
            "similarity": found.similarity,
            "age_seconds": ages,
            "weight": found.weight,
            "content_weight": found.content_weight,
            "time_weight": found.time_weight,
            "found_by": found_by,
        }
        return pd.DataFrame(
            {key: value.copy() for key, value in columns.items() if value is not None}, copy=False
        )

    def parts(self, items: Sequence[str]) -> pd.DataFrame:
        """The terms that sum to the score of each of the `items`.

        The columns are `item`, `label`, `value`, `kind` and `neighbor`, which is a row of
        `neighbors`, or -1 for a term that comes from none of them.
        """
        if isinstance(items, str):
            raise SessrecError(f"Give the items as a list, such as [{items!r}].")
        numbers = self._dataset.items.numbers(items)
        if (unknown := numbers >= self._model.item_count).any():
            item = items[int(unknown.argmax())]
            raise SessrecError(
                f"No training session has {item!r}, so it has no score. Try another."
            )
        kinds = [part.label for part in self.trace.parts]
        places = np.array(
            [-1 if part.neighbor is None else part.neighbor for part in self.trace.parts]
        )
        # Two prefixes of one session can both be neighbors, so the place is part of the name.
        names = [
            f"neighbor {at} (session {name})"
            for at, name in enumerate(self._session_ids.to_numpy(), 1)
        ]
        labels = []
        for kind, place, _ in self.trace.parts:
            if place is None:
                labels.append(kind)
            else:
                labels.append(f"{names[place]}: {kind}" if kind else names[place])
        item_of, part_of = np.divmod(np.arange(len(items) * len(kinds)), len(kinds))
        columns = {
            "item": _texts(items).take(item_of),
            "label": _texts(labels).take(part_of),
            "value": self.trace.values(numbers).ravel().astype(np.float64),
            "kind": _texts(kinds).take(part_of),
            "neighbor": places[part_of],
        }
        return pd.DataFrame(columns, copy=False)

    @cached_once
    def _session_ids(self) -> ExtensionArray:
        found = self.trace.neighbors
        numbers = self._model.sessions.numbers[found.sessions if found else []]
        return self._dataset.session_ids.array.take(numbers)

    def _ranked(self, items: Ints, scores: Float32s) -> pd.DataFrame:
        ranks, about = np.arange(1, len(items) + 1), self._dataset.items.describe(items)
        return pd.DataFrame(
            {"rank": ranks, **about, "score": scores.astype(np.float64)}, copy=False
        )


def _texts(values: Sequence[str]) -> ExtensionArray:
    return pd.array(values, _TEXT)


def largest_parts(parts: pd.DataFrame, count: int) -> pd.DataFrame:
    """One item's parts, with all but its `count` most telling neighbors summed by kind.

    Neighbors that add nothing to it are left out.
    """
    of_neighbors = parts[(parts["neighbor"] >= 0) & (parts["value"] != 0)]
    sizes = of_neighbors["value"].abs().groupby(of_neighbors["neighbor"]).sum()
    largest = sizes.nlargest(count).index
    shown = of_neighbors.set_index("neighbor").loc[largest].reset_index()
    rest = (
        of_neighbors[~of_neighbors["neighbor"].isin(largest)]
        .groupby("kind", as_index=False)["value"]
        .sum()
    )
    others = f"{len(sizes) - len(largest)} other neighbors"
    rest["label"] = [f"{others}: {kind}" if kind else others for kind in rest["kind"]]
    kept = [parts[parts["neighbor"] < 0], shown, rest.assign(neighbor=len(sizes))]
    return pd.concat(kept, ignore_index=True)[["label", "value", "kind", "neighbor"]]
