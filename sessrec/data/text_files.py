"""A text file, compressed or not and in any encoding, as plain UTF-8."""

import io
import lzma
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import charset_normalizer
import pyarrow as pa

from sessrec.errors import SessrecError

_CODECS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd", ".lz4": "lz4"}
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]
_BLOCK = 2**20


def format_suffix(path: Path) -> str:
    """
    >>> format_suffix(Path("log.JSONL.gz"))
    '.jsonl'
    """
    is_packed = path.suffix.lower() in (*_CODECS, ".xz", ".zip")
    return (path.with_suffix("") if is_packed else path).suffix.lower()


@contextmanager
def _unpacked(path: Path) -> Iterator[IO[bytes]]:
    suffix = path.suffix.lower()
    with path.open("rb") as file:
        if suffix in _CODECS:
            yield io.BufferedReader(pa.input_stream(file, _CODECS[suffix]))
        elif suffix == ".xz":
            with lzma.open(file) as stream:
                yield stream
        elif suffix == ".zip":
            yield _only_member(zipfile.ZipFile(file), path)
        else:
            yield file


def _only_member(archive: zipfile.ZipFile, path: Path) -> IO[bytes]:
    names = [name for name in archive.namelist() if name[-1] != "/" and "__MACOSX" not in name]
    if len(names) != 1:
        raise SessrecError(f"{path} holds {len(names)} files. Unpack it, and import the log.")
    try:
        return archive.open(names[0])
    except RuntimeError as error:  # A password, or a compression that Python lacks.
        raise SessrecError(f"Cannot open {path} ({error}). Unpack it first.") from error


def _encoding_of(path: Path) -> str:
    with _unpacked(path) as stream:
        head, rest = stream.read(_BLOCK), stream.readline(_BLOCK)
    head += rest[: len(rest) // 2 * 2]  # So that no character is cut in two.
    matches = charset_normalizer.from_bytes(head, cp_isolation=_ENCODINGS, threshold=1)
    names = [name for match in matches for name in match.could_be_from_charset] or ["utf_8"]
    # The library may find the garbled reading of valid UTF-8 the more natural text.
    return "utf_8" if names[0] == "cp1252" and "utf_8" in names else names[0]


def copy_as_utf8(path: Path, target: Path, encoding: str | None) -> tuple[str, int]:
    """Unpack and decode the file, with plain line ends. Returns its encoding, and its lines."""
    encoding = encoding or _encoding_of(path)
    try:
        with _unpacked(path) as stream, target.open("w", encoding="utf-8", newline="\n") as copy:
            text = io.TextIOWrapper(stream, encoding)
            lines, block = 0, "\n"
            for block in iter(lambda: text.read(_BLOCK), ""):
                copy.write(block.replace("\ufeff", ""))  # Files that were joined have several.
                lines += block.count("\n")
    except (UnicodeError, LookupError) as error:
        raise SessrecError(
            f"Cannot read {path} as {encoding} text ({error}). "
            "Name its encoding with --encoding, such as cp1252, or save it as UTF-8."
        ) from error
    return encoding.replace("_", "-"), lines + (block[-1] != "\n")
