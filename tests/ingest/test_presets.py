"""The publishers' formats, on made-up rows, and the download on a loopback server."""

import functools
import gzip
import http.server
import io
import json
import tarfile
import threading
import time
from collections import Counter

import numpy as np
import pytest

import sessrec
from sessrec import SessrecError
from sessrec.ingest.loading import load_log, load_sessions
from tests import logs
from tests.logs import listed

DAY = 86_400
PATHS = (
    "# Comment; with a semicolon\n\n"
    "x\t1300000000\t60\tCaf%C3%A9;New_York;Rome;<;<;Oslo\tA\trestart\n"
    "x\t1300009000\t5\tOslo;Rome\tNULL\n"
)
SUBJECTS = "# Comment\n\nNew_York\tsubject.Everyday_life.Cities\nNew_York\tsubject.Other\n"


def sessions_by_day(count):
    random = np.random.default_rng(0)
    days = random.integers(0, 20, count)
    return [
        (int(day), [str(item) for item in random.zipf(1.3, random.integers(1, 6))]) for day in days
    ]


def as_papers(sessions, test_days):
    """The steps, one after the other. Sessions are (time, items)."""
    sessions = [(at, items) for at, items in sessions if len(items) > 1]
    counts = Counter(item for _, items in sessions for item in items)

    def only(wanted, some):
        thinned = [(at, [item for item in items if wanted(item)]) for at, items in some]
        return sorted([session for session in thinned if len(session[1]) > 1], key=lambda s: s[0])

    sessions = only(lambda item: counts[item] >= 5, sessions)
    cut = sessions[-1][0] - test_days
    train = [items for at, items in sessions if at < cut]
    seen = {item for items in train for item in items}
    return train, [
        items for _, items in only(seen.__contains__, [s for s in sessions if s[0] > cut])
    ]


def splits(dataset):
    return tuple(list(listed(dataset, part).values()) for part in (dataset.train, dataset.test))


@pytest.mark.parametrize("zone", ["UTC", "America/New_York"])
@pytest.mark.parametrize(
    "header",
    [
        "sessionId;userId;itemId;timeframe;eventdate",
        "session_id;user_id;item_id;timeframe;eventdate",
    ],
)
def test_diginetica(tmp_path, monkeypatch, header, zone):
    sessions, lines = sessions_by_day(300), [header]
    for number, (day, items) in enumerate(sessions):
        for place, item in reversed(list(enumerate(items))):
            # Only a session's last row dates it.
            date = np.datetime64("2016-03-01") + day + (place > 0)
            lines.append(f"{number};NA;{item};{90 * 4**place};{date}")
    (path := tmp_path / "train-item-views.csv").write_text("\n".join(lines))
    with monkeypatch.context() as patch:
        patch.setenv("TZ", zone)
        time.tzset()
        dataset = load_log(path, preset="diginetica")
    time.tzset()
    assert splits(dataset) == as_papers(sessions, 7)
    assert dataset.summary()["rows"] == len(lines) - 1
    unsorted = load_log(path, preset="diginetica-file-order")
    assert splits(unsorted) == as_papers([(day, items[::-1]) for day, items in sessions], 7)
    assert "file order" in unsorted.summary()["notices"][0]


def test_yoochoose_keeps_the_latest_sixty_fourth(tmp_path):
    sessions = [(day * DAY + n, items) for n, (day, items) in enumerate(sessions_by_day(3000))]
    rows = [
        f"{n},{np.datetime64(logs.START + at, 's')}.277Z,{item},S\n"
        for n, (at, items) in enumerate(sessions)
        for item in items
    ]
    (path := tmp_path / "yoochoose-clicks.dat").write_text("".join(rows))
    (train, test), (whole, expected) = (
        splits(load_log(path, preset="yoochoose")),
        as_papers(sessions, DAY),
    )
    assert test == expected and train == whole[-len(train) :]
    examples = [sum(len(items) - 1 for items in part) for part in (train[1:], whole, train)]
    assert examples[0] < examples[1] // 64 <= examples[2]
    path.write_text("".join(rows[:9]))
    with pytest.raises(SessrecError, match=r"Of 9 rows, filters dropped.*under 5 clicks"):
        load_log(path, preset="yoochoose")


def test_retailrocket(tmp_path):
    sessions = [(day * DAY + 60 * n, items) for n, (day, items) in enumerate(sessions_by_day(300))]
    rows = [
        f"{1000 * (logs.START + at)},{n % 50},{event},{item},\n"
        for n, (at, items) in enumerate(sessions)
        for item in items
        for event in ("view", "addtocart")
    ]
    (path := tmp_path / "events.csv").write_text(
        "timestamp,visitorid,event,itemid,transactionid\n" + "".join(rows)
    )
    assert splits(load_log(path, preset="retailrocket")) == as_papers(sessions, 7 * DAY)


def test_otto_recbole_and_session_rec(tmp_path):
    events = [
        {"aid": aid, "ts": 1659304800025 + aid, "type": kind}
        for aid, kind in [(1, "clicks"), (2, "carts"), (3, "clicks")]
    ]
    files = {
        "otto": json.dumps({"session": 7, "events": events}),
        "recbole": "user_id:token\titem_id:token\trating:float\ttimestamp:float\n"
        "7\t3\t4\t891717742\n7\t1\t5\t881250949\n",
        "session-rec": "SessionId\tItemId\tTime\n7\t1\t1396437466.94\n7\t3\t1396438212.318\n",
    }
    for preset, text in files.items():
        (path := tmp_path / ("train.jsonl" if preset == "otto" else "x_train_full.txt")).write_text(
            text
        )
        assert listed(load_log(path, preset=preset)) == {"7": ["1", "3"]}
    (test := tmp_path / "x_test.txt").write_text(text.replace("7\t", "8\t"))
    assert load_log([test, path], preset="session-rec").is_test.tolist() == [True, False]


@pytest.mark.parametrize(
    ("names", "tested"),
    [
        (["x_train_tr.0.txt", "x_train_valid.0.txt"], [False, True]),
        (["x_train_valid.txt", "x_train_tr.txt", "x_test.txt"], [False, False, True]),
        (["x_train_full.txt"], [False]),
    ],
)
def test_session_recs_names_give_the_split(tmp_path, names, tested):
    for number, name in enumerate(names):
        rows = "".join(f"{number}\t{n}\t{logs.START + 9 * number + n}\n" for n in (1, 2))
        (tmp_path / name).write_text("SessionId\tItemId\tTime\n" + rows)
    dataset = load_log([tmp_path / name for name in names], preset="session-rec")
    assert dataset.is_test.tolist() == tested


@pytest.mark.parametrize("prefix", ["", "otto-recsys-"])
def test_ottos_own_files_are_its_split(tmp_path, prefix):
    for side, sessions in {"train": range(20), "test": range(20, 30)}.items():
        events = [{"aid": 1, "ts": 1659304800025, "type": "clicks"}] * 2
        records = (json.dumps({"session": number, "events": events}) for number in sessions)
        (tmp_path / f"{prefix}{side}.jsonl").write_text("\n".join(records))
    dataset = load_log(tmp_path, preset="otto")
    assert (dataset.train.example_count, dataset.test.example_count) == (20, 10)
    assert len(load_log(tmp_path / f"{prefix}train.jsonl", preset="otto").test) == 2
    assert len(load_sessions(tmp_path / f"{prefix}test.jsonl", dataset).train) == 10


def test_recboles_diginetica_gives_an_order_and_no_times(tmp_path):
    # The day's seconds, plus the milliseconds since the session began; sorted by item.
    clicks = [(1, "a", 40, 900_000), (1, "b", 40, 5000), (2, "a", 0, 7000), (2, "c", 0, 1_100_000)]
    rows = "".join(f"{s}\t{item}\t{1451606400 + day * DAY + ms}\n" for s, item, day, ms in clicks)
    path = tmp_path / "diginetica.inter"
    path.write_text("session_id:token\titem_id:token\ttimestamp:float\n" + rows)
    dataset = load_log(path, preset="recbole")
    assert list(listed(dataset).items()) == [("2", ["a", "c"]), ("1", ["b", "a"])]
    assert not dataset.timed


def test_recboles_retailrocket_and_item_files(tmp_path):
    rows = "".join(f"{1433221332117 + day * DAY * 1000}\t7\t{day}\n" for day in (1, 9))
    rows += "1434221332117\t8\t1\n1434221332118\t8\t9\n"
    (path := tmp_path / "retailrocket-view.inter").write_text(
        "timestamp:float\tvisitor_id:token\titem_id:token\n" + rows
    )
    (items := tmp_path / "x.item").write_text(
        'item_id:token\tmovie_title:token_seq\tclass:token_seq\n1\t"Toys" II\tFamily Comedy\n'
    )
    dataset = load_log(path, items, preset="recbole")
    assert listed(dataset) == {"7": ["1", "9"], "8": ["1", "9"]}
    assert dataset.items.table.iloc[0, :3].tolist() == ["1", '"Toys" II', "Family Comedy"]


@pytest.fixture
def mirror(tmp_path):
    with tarfile.open(tmp_path / "all.tar.gz", "w:gz") as archive:
        for name, text in {"a/paths_unfinished.tsv": PATHS, "../categories.tsv": SUBJECTS}.items():
            (entry := tarfile.TarInfo(name)).size = len(text)
            archive.addfile(entry, io.BytesIO(text.encode()))
    whole = (tmp_path / "all.tar.gz").read_bytes()
    (tmp_path / "cut.tar.gz").write_bytes(whole[:99])
    (tmp_path / "tailless.tar.gz").write_bytes(whole[:-8])
    # Uncompressed, so that only the checksum can tell.
    stored = gzip.compress(gzip.decompress(whole), compresslevel=0)
    (tmp_path / "altered.tar.gz").write_bytes(stored.replace(b"Oslo", b"Osle"))
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_download_wikispeedia(mirror, home, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    for broken in ("missing", "cut.tar.gz", "tailless.tar.gz", "altered.tar.gz"):
        with pytest.raises(SessrecError, match="Cannot download"):
            sessrec.download("wikispeedia", url=f"{mirror}/{broken}")
    assert not home.exists()
    reports = []
    dataset = sessrec.download(
        "wikispeedia", url=f"{mirror}/all.tar.gz", progress=lambda *report: reports.append(report)
    )
    assert reports[-1][1] == reports[-1][2] > 0
    names = [dataset.items.names[item] for item in listed(dataset)["unfinished-3"]]
    assert names == ["Café", "New York", "Rome", "New York", "Café", "Oslo"]
    assert dataset.sessions.ended.tolist() == [1300000060, 1300009005]
    assert set(dataset.items.table["category"]) == {"Everyday life", ""}
    with pytest.raises(SessrecError, match="already a dataset"):
        sessrec.download("wikispeedia", url=f"{mirror}/all.tar.gz")
