"""Columns of ids and other labels, held as numbers and their distinct values."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from sessrec.data.arrays import Flags, Int32s, Ints
from sessrec.data.id_spellings import ROUNDED, without_point_zero
from sessrec.ingest.limits import LONGEST_ID

_MOST_DIGITS = 18


class EncodedIds(NamedTuple):
    """A whole column of ids, as each row's place among the distinct ones."""

    codes: Int32s  # [rows] places in `ids`
    ids: "pd.Index[str]"


class TextIds:
    """A batch's column. Questions are asked of its distinct values only, without their padding."""

    def __init__(self, column: pa.Array) -> None:
        encoded = column.dictionary_encode()
        self.codes: Int32s = encoded.indices.to_numpy()
        self.distinct = pc.utf8_trim_whitespace(encoded.dictionary)

    def _where(self, answers: pa.Array) -> Flags:
        flags: Flags = answers.to_numpy(zero_copy_only=False)
        return flags[self.codes] if flags.any() else np.zeros(len(self.codes), bool)

    def among(self, wanted: Sequence[str], any_case: bool = False) -> Flags:
        """[rows] whose id is one of the `wanted`, in `any_case` if so asked."""
        own = pc.utf8_lower(self.distinct) if any_case else self.distinct
        words = [str(word).strip().lower() if any_case else word for word in wanted]
        return self._where(pc.is_in(own, pa.array(words, own.type)))

    def damaged(self) -> Flags:
        """Too long for an id, or rounded by a spreadsheet to such as 4.00638E+12."""
        is_long = pc.greater(pc.utf8_length(self.distinct), LONGEST_ID)
        return self._where(pc.or_(is_long, pc.match_substring_regex(self.distinct, ROUNDED)))

    def counts(self, rows: Flags, most: int) -> Counter[str]:
        """How often the `most` frequent texts occur in these rows."""
        counts, counted = np.bincount(self.codes[rows]), Counter[str]()
        for code in np.argsort(-counts, kind="stable")[: min(most, np.count_nonzero(counts))]:
            counted[self.distinct[code].as_py()] += int(counts[code])
        return counted


class IntegerIds:
    """The same for ids that are all plain whole numbers, which are far quicker to tell apart."""

    def __init__(self, values: Ints) -> None:
        self.values = values

    def among(self, wanted: Sequence[str], any_case: bool = False) -> Flags:
        """[rows] whose id is one of the `wanted`, in `any_case` if so asked."""
        plain = [word for word in wanted if re.fullmatch("0|[1-9][0-9]{,17}", word)]
        return np.isin(self.values, [int(word) for word in plain])

    def damaged(self) -> Flags:
        return np.zeros(len(self.values), bool)


def ids_in(column: pa.Array) -> TextIds | IntegerIds:
    """A batch's `column`, as numbers if all are plain. 007 is not: it would come back as 7."""
    lengths = pc.binary_length(column)
    is_padded = pc.and_(pc.starts_with(column, "0"), pc.greater(lengths, 1))
    if (
        pc.all(pc.ascii_is_decimal(column)).as_py()
        and pc.max(lengths).as_py() <= _MOST_DIGITS
        and not pc.any(is_padded).as_py()
    ):
        return IntegerIds(column.cast(pa.int64()).to_numpy())
    return TextIds(column)


class Ids:
    """A column of ids, gathered batch by batch and then numbered."""

    def __init__(self) -> None:
        self._batches: list[TextIds | IntegerIds] = []

    def add(self, batch: TextIds | IntegerIds, keep: Flags) -> None:
        """Append the rows of a `batch` that are to `keep`."""
        if isinstance(batch, TextIds):
            batch.codes = batch.codes[keep]
        else:
            batch.values = batch.values[keep]
        self._batches.append(batch)

    def numbered(self) -> EncodedIds:
        batches, self._batches = self._batches, []
        numbers = [
            batch.values for batch in batches if isinstance(batch, IntegerIds) and len(batch.values)
        ]
        if all(isinstance(batch, IntegerIds) for batch in batches):
            codes, distinct = _number_numbers(numbers)
            return EncodedIds(codes, _as_index(distinct))
        texts = [
            b if isinstance(b, TextIds) else TextIds(pa.array(b.values).cast(pa.large_string()))
            for b in batches
        ]
        codes, distinct = _number_texts(texts)
        written = _as_index(distinct)
        if (ids := without_point_zero(written)) is written:
            return EncodedIds(codes, ids)
        merged = ids.unique()
        return EncodedIds(merged.get_indexer(ids).astype(np.int32)[codes], merged)


def _as_index(ids: pa.Array) -> "pd.Index[str]":
    index: pd.Index[str] = pd.Index(pd.array(ids.cast(pa.large_string()), "string[pyarrow]"))
    return index


def _number_numbers(batches: list[Ints]) -> tuple[Int32s, pa.Array]:
    low, high = min(map(np.min, batches)), max(map(np.max, batches))
    if high - low > sum(map(len, batches)):
        encoded = pa.chunked_array(batches).dictionary_encode()
        return _indices(encoded), encoded.chunks[-1].dictionary
    is_used = np.zeros(high - low + 1, bool)  # They lie close enough for a table.
    for values in batches:
        is_used[values - low] = True
    places = np.cumsum(is_used, dtype=np.int32) - 1
    return np.concatenate([places[values - low] for values in batches]), pa.array(
        np.flatnonzero(is_used) + low
    )


def _number_texts(batches: list[TextIds]) -> tuple[Int32s, pa.Array]:
    encoded = pa.chunked_array([batch.distinct for batch in batches]).dictionary_encode()
    places = np.split(_indices(encoded), np.cumsum([len(batch.distinct) for batch in batches]))
    codes = [own[batch.codes] for own, batch in zip(places, batches, strict=False)]
    return np.concatenate(codes), encoded.chunks[-1].dictionary


def _indices(encoded: pa.ChunkedArray) -> Int32s:
    return np.concatenate([chunk.indices.to_numpy() for chunk in encoded.chunks])
