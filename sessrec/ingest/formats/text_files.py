"""A text file, compressed or not and in any encoding, as plain UTF-8."""

import io
import json
import lzma
import re
import zipfile
from pathlib import Path
from typing import IO, NamedTuple

import pyarrow as pa

from sessrec.errors import SessrecError
from sessrec.ingest.limits import check_unpacked_size

_CODECS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd", ".lz4": "lz4"}
_BLOCK = 2**20
_PICKLE = re.compile(rb"\x80[\x02-\x05]|\(+[ld]p\d")


class Utf8Copy(NamedTuple):
    """A UTF-8 copy, and what was learned while writing it."""

    path: Path
    encoding: str  # Of the original.
    lines: int
    longest_line: int  # Exact where it is longer than a block.
    has_quotes: bool


def format_suffix(path: Path) -> str:
    """The suffix that tells the format of the file at `path`, under any compression.

    >>> format_suffix(Path("log.JSONL.gz"))
    '.jsonl'
    """
    is_packed = path.suffix.lower() in (*_CODECS, ".xz", ".zip")
    return (path.with_suffix("") if is_packed else path).suffix.lower()


def _unpacked(file: IO[bytes], path: Path) -> io.BufferedReader:
    suffix, stream = path.suffix.lower(), file
    if suffix in _CODECS:
        stream = pa.input_stream(file, _CODECS[suffix])
    elif suffix == ".xz":
        stream = lzma.open(file)  # noqa: SIM115 (the caller closes it)
    elif suffix == ".zip":
        stream = _only_member(zipfile.ZipFile(file), path)
    return io.BufferedReader(stream)  # type: ignore[arg-type]


def _only_member(archive: zipfile.ZipFile, path: Path) -> IO[bytes]:
    names = [name for name in archive.namelist() if name[-1] != "/" and "__MACOSX" not in name]
    if len(names) != 1:
        raise SessrecError(f"{path} holds {len(names)} files. Unpack it, and import the log.")
    try:
        return archive.open(names[0])
    except RuntimeError as error:  # A password, or a compression that Python lacks.
        raise SessrecError(f"Cannot open {path} ({error}). Unpack it first.") from error


def copy_as_utf8(path: Path, target: Path, encoding: str | None) -> Utf8Copy:
    """Unpack and decode the file at `path` into the `target`, with plain line ends.

    The `encoding` is for a file that is not Unicode: a log's files and its catalog often come
    from different systems.
    """
    for attempt in [None, encoding] if encoding else [None]:
        try:
            return _copy(path, target, attempt)
        except (UnicodeError, LookupError) as error:
            cause = error
    raise SessrecError(
        f"Cannot read {path} as {encoding or 'Unicode'} text ({cause}). Save it as UTF-8, or name "
        "its encoding with --encoding: cp1252 in Western Europe and the Americas, or such as "
        "cp1250, cp1251, gbk or shift_jis."
    ) from cause


def _copy(path: Path, target: Path, encoding: str | None) -> Utf8Copy:
    with (
        path.open("rb") as file,
        _unpacked(file, path) as stream,
        target.open("w", encoding="utf-8", newline="\n") as copy,
    ):
        if _PICKLE.match(head := stream.peek(8)):
            raise SessrecError(
                f"{path} is a Python pickle, and opening one can run any code. If you trust it, "
                "load it yourself and save a table with one row for each click."
            )
        encoding = encoding or json.detect_encoding(head)
        lines = longest = unfinished = size = 0
        has_quotes = False
        text = io.TextIOWrapper(stream, encoding)
        while block := text.read(_BLOCK):
            size += copy.write(block.replace("\ufeff", ""))  # Joined files have several.
            check_unpacked_size(path, file.tell(), size)
            lines += block.count("\n")
            has_quotes = has_quotes or '"' in block
            end_of_line, line_break, _ = block.partition("\n")
            unfinished += len(end_of_line)
            longest = max(longest, unfinished)
            if line_break:
                unfinished = len(block) - block.rindex("\n") - 1
    return Utf8Copy(target, encoding, lines + bool(unfinished), longest, has_quotes)
