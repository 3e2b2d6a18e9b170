"""Files whose publishers gave them a shape of their own, as tables with a row for each click."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from pathlib import Path
from urllib.parse import unquote

import pandas as pd

from sessrec.errors import SessrecError
from sessrec.ingest.catalogs import Files
from sessrec.ingest.columns import column_names
from sessrec.ingest.formats.opening import lines_of, opened
from sessrec.ingest.formats.sql import quoted
from sessrec.ingest.formats.tables import Source, Table

_SUBJECTS = "categories.tsv"  # Wikispeedia's catalog.
_RECBOLE_SESSIONS = ["session_id:token", "item_id:token", "timestamp:float"]


def yoochoose(source: Source, encoding: str | None) -> AbstractContextManager[Table]:
    """Open Yoochoose's `source`, which has no header, in this `encoding`."""
    return opened(source, encoding, ["session_id", "time", "item_id", "category"])


@contextmanager
def otto(source: Source, encoding: str | None) -> Iterator[Table]:
    """Open OTTO's `source`, which has a list of events for each session, in this `encoding`."""
    with opened(source, encoding) as table:
        if {"session", "events"} <= set(table.headers):  # Its Parquet release is flat already.
            session, events = (
                table.text(table.headers.index(key)) for key in ("session", "events")
            )
            shape = quoted('[{"aid": "VARCHAR", "ts": "VARCHAR", "type": "VARCHAR"}]')
            cells = f"unnest(json_transform({events}, {shape}), recursive := true)"
            flat = f"SELECT {session}, {cells} FROM {table.rows}"
            table.rows, table.types = f"({flat}) AS _(c0, c1, c2, c3)", {}
            table.headers, table.nested = ["session", "aid", "ts", "type"], set()
        yield table


@contextmanager
def recbole(source: Source, encoding: str | None) -> Iterator[Table]:
    """Open a RecBole `source` in this `encoding`. As there, a user's rows are one sequence."""
    with opened(source, encoding) as table:
        if any(header.startswith("item_id_list") for header in table.headers):
            raise SessrecError(
                f"{table.name} holds prefixes, not clicks. Import the file that they came from."
            )
        if not column_names.recognized(table.headers, "session"):
            users = column_names.recognized(table.headers, "user")
            table.session_column = table.headers[users[0]] if users else None
        elif (
            "diginetica" in Path(table.name).name.lower() and table.headers[:3] == _RECBOLE_SESSIONS
        ):
            _times_as_order(table)
        yield table


def _times_as_order(table: Table) -> None:
    """RecBole's Diginetica adds up to 1.2 million milliseconds to a day's seconds.

    So its times put a session's clicks in order, and sessions to within two weeks, but no more.
    """
    first_time = "min(TRY_CAST(c2 AS DOUBLE)) OVER (PARTITION BY c0)"
    table.rows = f"(SELECT c0, c1, c2 FROM {table.rows} ORDER BY {first_time}, c0, c2, c1)"
    table.headers = [*table.headers[:2], "position"]
    table.facts["times"] = (
        "none: its timestamps mix seconds and milliseconds, and give only an order"
    )


def _commented(source: Source, least_cells: int) -> Iterator[tuple[int, list[str]]]:
    """Wikispeedia's rows, with their line numbers."""
    for number, line in enumerate(lines_of(str(source)), 1):
        if line.strip() and not line.startswith("#"):
            if len(cells := line.split("\t")) < least_cells:
                raise SessrecError(
                    f"{source}, line {number}: too few cells. Give Wikispeedia's own files."
                )
            yield number, cells


@contextmanager
def wikispeedia(source: Source, encoding: str | None) -> Iterator[Table]:
    """Open Wikispeedia's `source`, whose `encoding` is always ASCII.

    A game is a session, timed by its end. A back click visits the page that it returns to.
    """
    rows = []
    for number, (_, start, seconds, path, *_) in _commented(source, 4):
        if not (start.isdecimal() and seconds.isdecimal()):
            raise SessrecError(
                f"{source}, line {number}: cells 2 and 3 are no seconds. Give the original file."
            )
        trail: list[str] = []
        for place, article in enumerate(path.split(";")):
            trail = trail[:-1] or trail if article == "<" else [*trail, article]
            session = f"{Path(str(source)).stem.removeprefix('paths_')}-{number}"
            rows.append((session, trail[-1] if trail else "", int(start) + int(seconds), place))
    with opened(pd.DataFrame(rows, columns=["session_id", "item_id", "time", "position"])) as table:
        table.name = str(source)
        yield table


def wikispeedia_or_table(source: Source, encoding: str | None) -> AbstractContextManager[Table]:
    """Open a later `source` in this `encoding`: more games, or an ordinary log."""
    is_games = not isinstance(source, pd.DataFrame) and Path(source).name.startswith("paths_")
    return (wikispeedia if is_games else opened)(source, encoding)


def wikispeedia_files(sources: list[Source], catalog: Source | None, encoding: str | None) -> Files:
    """The games among the `sources`, and their articles' names, whatever the `encoding`.

    The subjects are in the `catalog`, or else in the file beside the games.
    """
    paths = [Path(str(source)) for source in sources]
    beside = filter(Path.is_file, (path.with_name(_SUBJECTS) for path in paths))
    games: list[Source] = [path for path in paths if path.name != _SUBJECTS]
    return games, partial(_articles, next(beside, None) if catalog is None else catalog)


def _articles(categories: Source | None, articles: "pd.Index[str]") -> pd.DataFrame:
    """Readable names, and the top level of each article's first subject."""
    subjects: dict[str, str] = {}
    for _, (article, subject, *_) in _commented(categories, 2) if categories is not None else ():
        subjects.setdefault(
            article, subject.removeprefix("subject.").split(".")[0].replace("_", " ")
        )
    names = [unquote(article).replace("_", " ") for article in articles]
    return pd.DataFrame(
        {"item_id": articles, "name": names, "category": [subjects.get(a) for a in articles]}
    )
