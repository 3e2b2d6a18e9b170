"""Text files as people save them: compressed, in any encoding, with a title above the header."""

import csv
import io
import itertools
import lzma
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, NamedTuple

import charset_normalizer
import pyarrow as pa

from sessrec.data.columns import count_known, is_item_header
from sessrec.errors import SessrecError

COMPRESSIONS = (".gz", ".bz2", ".zst", ".lz4", ".xz", ".zip")

_ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]
_SEPARATORS = ",;\t| "
_HEAD_BYTES, _HEAD_LINES, _LONGEST_LINE = 2**20, 100, 2**16


@contextmanager
def _opened(path: Path) -> Iterator[IO[bytes]]:
    if path.suffix.lower() != ".zip":
        with (lzma.open if path.suffix.lower() == ".xz" else pa.input_stream)(path) as stream:
            yield io.BufferedReader(stream)
        return
    with zipfile.ZipFile(path) as archive:
        names = [
            name for name in archive.namelist() if not name.endswith("/") and "__MACOSX" not in name
        ]
        if len(names) != 1:
            raise SessrecError(f"{path} holds {len(names)} files. Unpack it, and import the log.")
        with archive.open(names[0]) as member:
            yield member


def copy_as_utf8(path: Path, target: Path, encoding: str | None) -> tuple[str, int]:
    """Unpack and decode the file, with plain line ends. Returns its encoding, and its lines."""
    if not encoding:
        with _opened(path) as stream:
            head = stream.read(_HEAD_BYTES)
            rest = stream.readline(_LONGEST_LINE)  # So that no character is cut in two.
        head += rest[: len(rest) // 2 * 2]
        best = charset_normalizer.from_bytes(head, cp_isolation=_ENCODINGS, threshold=1).best()
        encoding = best.encoding.replace("ascii", "utf_8") if best else "utf_8"
    try:
        with _opened(path) as stream, target.open("w", encoding="utf-8", newline="\n") as copy:
            text = io.TextIOWrapper(stream, encoding)
            lines, block = 0, "\n"
            for block in iter(lambda: text.read(_HEAD_BYTES), ""):
                copy.write(block.replace("\ufeff", ""))  # Files that were joined have several.
                lines += block.count("\n")
    except (UnicodeError, LookupError) as error:
        raise SessrecError(
            f"Cannot read {path} as {encoding} text ({error}). "
            "Name its encoding with --encoding, such as cp1252, or save it as UTF-8."
        ) from error
    return encoding.replace("_", "-"), lines + (block[-1] != "\n")


def header_row(rows: Sequence[Sequence[Any]]) -> int:
    """The first row with two known names of columns; or else the first mostly filled one."""
    filled = [sum(bool(str(cell).strip()) for cell in row) for row in rows]
    full = [at for at, count in enumerate(filled) if count > max(filled) / 2]
    return next((at for at in full if count_known(rows[at]) > 1), full[0] if full else 0)


class Dialect(NamedTuple):
    separator: str
    header: list[str]
    lines_before_data: int


def dialect_of(path: Path) -> Dialect:
    """By the separator that gives a header with the items' column, or else the most equal rows."""
    with path.open(encoding="utf-8") as file:
        lines = list(itertools.islice(iter(lambda: file.readline(_LONGEST_LINE), ""), _HEAD_LINES))
    choices = []
    for separator in _SEPARATORS:
        reader = csv.reader(lines, delimiter=separator)
        rows, ends = zip(*[(row, reader.line_num) for row in reader] or [([], 0)], strict=True)
        header = rows[at := header_row(rows)]
        is_split = len(header) > 1
        has_items = any(map(is_item_header, header))
        fitting = sum(len(row) == len(header) for row in rows[at:])
        merit = (is_split and separator != " ", has_items, is_split, fitting, len(header))
        choices.append((merit, Dialect(separator, header, ends[at])))
    return max(choices, key=lambda choice: choice[0])[1]
