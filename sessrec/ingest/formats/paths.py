"""What paths say about a log: a folder's files, their partition columns, and their split."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from urllib.parse import unquote

import pandas as pd

from sessrec.errors import SessrecError
from sessrec.ingest.columns import column_names
from sessrec.ingest.formats.tables import Source, Table

_SPLIT_WORD = re.compile(r"(?<![a-z])(train|val|test)(?:ing|id|idation)?(?![a-z])")


def files_in(sources: Iterable[Source]) -> list[Source]:
    """The sources, with each folder's files in its place."""
    files: list[Source] = []
    for source in sources:
        if isinstance(source, pd.DataFrame) or not Path(source).is_dir():
            files.append(source)
        else:
            files += sorted(_data_files(Path(source)))
    paths = Counter(Path(file).resolve() for file in files if not isinstance(file, pd.DataFrame))
    if twice := [path for path, count in paths.items() if count > 1]:
        raise SessrecError(f"{twice[0]} is given twice. Give each file once.")
    if not files:
        raise SessrecError("There is nothing to import. Give a file, or a folder that has some.")
    return files


def _data_files(folder: Path) -> list[Path]:
    """Spark and Hive begin the names of their other files with _ or a dot."""
    return [
        path
        for path in folder.rglob("*")
        if path.is_file()
        and path.stem.upper() not in ("README", "LICENSE")
        and not any(part[0] in "_." for part in path.relative_to(folder).parts)
    ]


def add_path_columns(table: Table, source: Source, split: str | None) -> None:
    """Give a `table` the partition columns of its `source` and a `split`, unless it has them."""
    for header, value in (_partitions(source) | ({"split": split} if split else {})).items():
        if column_names.place_of(table.headers, header) is None:
            table.add_column(header, value)


def _partitions(source: Source) -> dict[str, str]:
    """The columns that a file leaves to its folders' names. Their split is for `splits_of`.

    >>> _partitions("log/event=add%20to%20cart/split=test/part-0.csv")
    {'event': 'add to cart'}
    """
    found: dict[str, str] = {}
    for folder in [] if isinstance(source, pd.DataFrame) else Path(source).absolute().parents:
        if not (match := re.fullmatch(r"(\w+)=(.*)", folder.name)):
            break
        if match[1].lower() != "split":
            found.setdefault(match[1], unquote(match[2]))
    return found


def splits_of(files: Sequence[Source], one_is_enough: bool = False) -> list[str] | None:
    """Whether each file is `train` or `test`, if their names or folders tell them apart so.

    Validation files are the test set if there is no other, and otherwise training data.
    With `one_is_enough`, names count even if they are all of one side.
    """
    paths = [Path(file).absolute() for file in files if not isinstance(file, pd.DataFrame)]
    if len(paths) < len(files) or len({path.anchor for path in paths}) > 1:
        return None
    root = os.path.commonpath([path.parent for path in paths])
    found = [_SPLIT_WORD.findall(str(path.relative_to(root)).lower()) for path in paths]
    sides = [words[-1] if words else None for words in found]
    if len(set(sides) - {None}) < 2 and not (one_is_enough and all(sides)):
        return None
    if None in sides:
        raise SessrecError(
            f"The files' names say which are train and test, but not {paths[sides.index(None)]}. "
            "Rename it, or split by time with --split ''."
        )
    held_out = "test" if "test" in sides or "train" not in sides else "val"
    return ["test" if side == held_out else "train" for side in sides]
