"""Importing: order, times, ids, splits, and refusals."""

import gzip
import os
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import sessrec
from sessrec import SessrecError
from sessrec.ingest.formats.sql import database
from sessrec.ingest.loading import load_sessions
from sessrec.workspace.datasets import load_dataset
from tests import logs
from tests.logs import listed

HEADER = "session_id,item_id,time,split\n"


@pytest.fixture
def imported(tmp_path):
    def run(content, name="log", file="log.csv", **options):
        (tmp_path / file).write_bytes(content if isinstance(content, bytes) else content.encode())
        sessrec.import_log(tmp_path / file, name=name, **options)
        return load_dataset(name)

    return run


def test_positions_compare_as_numbers_and_ties_keep_file_order(imported):
    rows = "s,B,1000\ns,A,90\ns,D,20000\ns,C,20000\n".replace("\n", ",2016-01-01,train\n")
    assert listed(imported("session_id,item_id,position,time,split\n" + rows)) == {
        "s": list("ABDC")
    }


def test_times_keep_their_seconds(imported):
    dataset = imported(HEADER + "s,B,1700000030,train\ns,A,1700000001,train\n")
    assert listed(dataset) == {"s": ["A", "B"]}
    assert dataset.sessions.times.tolist() == [1700000001, 1700000030]


@pytest.mark.parametrize(
    "spelled",
    [
        ("1709251200", "1709337600"),
        ("1709251200000", "1709337600000"),
        ("1709251200000000000", "1709337600000000000"),
        ("2024-03-01", "2024-03-02"),
        ("20240301", "20240302"),
        ("202403010000", "20240302000000"),
        ("2024-03-01 00:00:00", "2024-03-02T00:00:00.000Z"),
        ("2024-03-01T01:00:00+01:00", "2024-03-01T19:00:00-05:00"),
    ],
)
def test_spellings_of_one_time_agree(imported, spelled):
    dataset = imported(HEADER + "s,A,{},train\ns,B,{},train\n".format(*spelled))
    assert dataset.sessions.times.tolist() == [1709251200, 1709337600]


def test_ids_stay_text(imported):
    ids = ["007", "7", "NA", "1e3", "9007199254740992", "9007199254740993", "Null", "#1"]
    dataset = imported(HEADER + "".join(f"01,{item},1,train\n" for item in ids))
    assert listed(dataset) == {"01": ids}


def test_of_sessions_that_end_together_the_later_in_the_file_is_more_recent(imported):
    rows = [("z", 5), ("z", 5), ("late", 9), ("late", 1), ("a", 5), ("a", 5)]
    dataset = imported(HEADER + "".join(f"{session},x,{at},train\n" for session, at in rows))
    assert list(listed(dataset)) == ["z", "a", "late"]


@pytest.mark.parametrize("zone", ["UTC", "America/New_York"])
def test_the_split_keeps_the_boundary_day_in_any_time_zone(imported, zone, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", zone)
        time.tzset()
        rows = "".join(
            f"{day},{item},2024-03-{day}\n" for day in ("01", "08", "15") for item in "AB"
        )
        dataset = imported("session_id,item_id,time\n" + rows, test_days=7)
    time.tzset()
    assert list(listed(dataset, dataset.train)) == ["01", "08"]
    assert list(listed(dataset, dataset.test)) == ["15"]


@pytest.mark.parametrize(("gap", "tested"), [(60, 800), (1000, 646), (0, 800), (30_000, 500)])
def test_the_default_test_set_is_the_latest_tenth_or_a_week_with_enough_sessions(gap, tested):
    times = np.repeat(10**9 + gap * np.arange(8000), 2)
    log = pd.DataFrame(
        {"session": np.arange(16_000) // 2, "item": ["a", "b"] * 8000, "time": times}
    )
    dataset = sessrec.import_log(log, name="log")
    assert dataset.is_test.tolist() == [False] * (8000 - tested) + [True] * tested


def test_one_late_session_is_no_test_set():
    times = [day * 86_400 for day in range(10) for _ in range(20)] + [9 * 86_400 + 5]
    log = logs.frame([(logs.START + time, "ab") for time in times]).drop(columns="split")
    assert sessrec.import_log(log, name="log").is_test.sum() == 21


def test_every_dropped_row_has_a_reason():
    day = 86_400
    sessions = [(0, "aab"), (1, "abr"), (2, "a"), (3, "sb"), (9 * day, "abrr")]
    log = logs.frame(sessions).drop(columns="split")
    log.loc[len(log)] = ["train0", None, 0]
    summary = sessrec.import_log(log, name="log", test_days=1, min_item_count=2).summary()
    # r is common only if the test session's clicks are counted.
    assert summary["dropped"] == {
        "no session or item id": 1,
        "session of one click": 2,
        "item with under 2 training clicks": 4,
    }
    assert (summary["clicks"], summary["items"]) == (7, 2)
    assert summary["train"] == {"sessions": 2, "examples": 3}


def test_a_prepared_log_is_not_filtered():
    summary = sessrec.import_log(logs.frame([(1, "ab"), (2, "c")], [(3, "az")]), name="x").summary()
    assert (summary["clicks"], summary["items"], summary["dropped"]) == (5, 4, {})


CLEAN = HEADER + "s,é,1,train\ns,b,2,train\nt,b,3,test\nt,é,4,test\n"


@pytest.mark.parametrize(
    ("file", "content"),
    [
        ("log.csv.gz", gzip.compress(CLEAN.encode())),
        ("log.tsv", CLEAN.replace(",", "\t")),
        ("log [1]*'.csv", CLEAN.replace(",", ";")),
        ("excel.csv", "\ufeff" + CLEAN.replace("\n", "\r\n")),
        ("spaced.csv", CLEAN.replace(",", ", ") + "\n,,,\n"),
        ("upper.csv", CLEAN.replace("item_id", "Item_ID").replace("train", "Train")),
    ],
    ids=lambda value: value[:10] if isinstance(value, str) else "bytes",
)
def test_files_as_people_save_them(imported, file, content):
    assert imported(content, file=file).fingerprint == imported(CLEAN, "clean").fingerprint


def test_frames_parquet_and_several_files_agree(tmp_path):
    log = logs.frame(*logs.ring(20))
    dated = log.assign(time=pd.to_datetime(log["time"], unit="s", utc=True))
    dated.to_parquet(tmp_path / "log.parquet")
    halves = [tmp_path / "a.csv", tmp_path / "b.csv"]
    log[:31].to_csv(halves[0], index=False)
    log[31:].iloc[:, ::-1].to_csv(halves[1], index=False)
    sources = [log, dated, tmp_path / "log.parquet", halves]
    hashes = {sessrec.import_log(s, name=f"d{n}").fingerprint for n, s in enumerate(sources)}
    assert len(hashes) == 1


def test_a_missing_value_does_not_turn_ids_into_floats(tmp_path):
    log = pd.DataFrame({"session_id": 1, "item_id": [101, 102, None], "split": "train"})
    (folder := tmp_path / "split=v2").mkdir()
    log.to_parquet(folder / "log.parquet")
    for number, source in enumerate([log, folder / "log.parquet"]):
        assert listed(sessrec.import_log(source, name=f"d{number}")) == {"1": ["101", "102"]}


def test_floats_that_have_lost_digits_are_refused():
    log = logs.frame([(logs.START, "ab")]).astype({"time": "float32"})
    with pytest.raises(SessrecError, match="lost their last digits"):
        sessrec.import_log(log, name="log")


def test_test_sessions_listed_first_still_have_neighbors_or_a_notice():
    log = logs.frame([(5, "ab")], [(5, "ab")])[::-1]
    assert sessrec.import_log(log.drop(columns="time"), name="a").is_test.tolist() == [False, True]
    assert "can have no neighbors" in sessrec.import_log(log, name="b").summary()["notices"][0]


def test_one_click_changes_the_hash():
    log = logs.frame(*logs.ring(20))
    other = log.assign(item_id=log["item_id"].mask(log.index == 7, log["item_id"][0]))
    first, second = sessrec.import_log(log, name="a"), sessrec.import_log(other, name="b")
    assert first.fingerprint != second.fingerprint


def test_catalog_gives_names_and_ids_fill_its_gaps(imported):
    catalog = pd.DataFrame(
        {"item_id": ["b", "unsold"], "name": ["Boots", "?"], "category": "Shoes"}
    )
    table = imported(CLEAN, catalog=catalog).items.table
    assert table.iloc[:, :3].to_numpy().tolist() == [["b", "Boots", "Shoes"], ["é", "é", ""]]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "log.csv"),
        (HEADER, {}, "has no clicks"),
        ("trip,item_id\n1,a\n", {}, "no column 'session_id'.*--session"),
        (CLEAN, {"time": "when"}, "no column 'when'"),
        (CLEAN.replace(",3,", ",soon,"), {}, "data row 3: column 'time' holds 'soon'"),
        (CLEAN.replace("b,3,test", "b,3"), {}, "line 4"),
        (CLEAN.replace("b,3,test", "b,3,test,x"), {}, "line 4"),
        (HEADER + "s,a,2024-01-01,train\ns,b,9999-12-31,train\n", {}, "data row 2"),
        (HEADER + "s,a,20240101,train\n" * 2 + "s,b,0,train\n", {}, "data row 3"),
        (HEADER + "s,a,1700000000000,train\n" * 2 + "s,b,1700000000,train\n", {}, "data row 3"),
        (CLEAN.replace(",3,", ",,"), {}, "data row 3: column 'time' is empty"),
        (HEADER + "s,a,01/02/2024,train\n", {}, "--time-format day-first or month-first"),
        (CLEAN.replace("4,test", "4,dev"), {}, "data row 4.*'train' or 'test'"),
        (CLEAN.replace("4,test", "4,train"), {}, "'t' has rows in both"),
        (CLEAN.replace("train", "test"), {}, "No training session"),
        (CLEAN, {"test_days": 1}, "taken as prepared"),
        (CLEAN.encode("cp1252"), {"encoding": "utf-8"}, "--encoding"),
        (CLEAN, {"catalog": pd.DataFrame({"item_id": ["q"], "name": "Q"})}, "none of the log's"),
        (
            CLEAN,
            {"catalog": pd.DataFrame({"item_id": "b", "name": ["B", "C"]})},
            "one row for each",
        ),
        ("session_id,item_id\n1,a\n2,a\n", {}, "No session has two clicks"),
    ],
)
def test_bad_input_is_named_and_leaves_nothing(imported, home, content, options, message):
    with pytest.raises(SessrecError, match=message):
        imported(content, **options)
    assert not home.exists()


AWKWARD = """=a'); --"?*[1]\\{}$1"""
posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX file names")
WRITERS = {
    "csv": lambda log, file: log.to_csv(file, index=False),
    "jsonl": lambda log, file: log.to_json(file, orient="records", lines=True),
    "parquet": lambda log, file: file.write(log.to_parquet()),
}


@posix
@pytest.mark.parametrize("kind", WRITERS)
def test_names_and_values_stay_text_in_sql(tmp_path, monkeypatch, kind):
    rows = [(AWKWARD, item, f"{AWKWARD} 2024-03-01", AWKWARD) for item in (AWKWARD, "?", "*")]
    names = {role: role + AWKWARD for role in ("session", "item", "time", "event")}
    log = pd.DataFrame([*rows, (*rows[0][:3], "%")], columns=list(names.values()))
    (folder := tmp_path / AWKWARD).mkdir()
    (scratch := tmp_path / "it's [a]=*").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    with (path := folder / f"{AWKWARD}.{kind}").open("wb") as file:
        WRITERS[kind](log, file)
    dataset = load_sessions(path, events=[AWKWARD], time_format=f"{AWKWARD} %Y-%m-%d", **names)
    assert listed(dataset) == {AWKWARD: [AWKWARD, "?", "*"]}
    assert dataset.sessions.ended.tolist() == [1709251200]


@posix
@pytest.mark.parametrize("kind", ["csv", "parquet"])
@pytest.mark.parametrize("name", ["l*g", "l?g", "[l]og", "~/log", "file://folder/log"])
def test_a_path_is_no_pattern_and_no_url(tmp_path, monkeypatch, kind, name):
    monkeypatch.chdir(tmp_path)
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    for stem in ("log", name):
        with Path(f"{stem}.{kind}").open("wb") as file:
            WRITERS[kind](pd.DataFrame({"session": ["s"], "item": [stem]}), file)
    assert listed(load_sessions(f"{name}.{kind}")) == {"s": [name]}


def test_duckdb_fetches_no_extension():
    settings = "SELECT value FROM duckdb_settings() WHERE name LIKE 'auto%_known_extensions'"
    assert database().sql(settings).fetchall() == [("false",), ("false",)]


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    """The temporary folder, which is to be empty again after the test."""
    (folder := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    yield folder
    assert list(folder.iterdir()) == []


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_temporary_folder_is_named(imported, home, scratch, monkeypatch):
    def on_a_full_disk(path, *arguments, **options):
        return plain(Path("/dev/full") if scratch in path.parents else path, *arguments, **options)

    plain = Path.open
    monkeypatch.setattr(Path, "open", on_a_full_disk)
    with pytest.raises(SessrecError, match=r"temporary folder has no room.*TMPDIR"):
        imported(CLEAN)
    assert not home.exists()


@pytest.mark.parametrize("sign", [KeyboardInterrupt(), RuntimeError("Query interrupted")])
def test_ctrl_c_stays_itself_and_leaves_nothing(imported, home, scratch, monkeypatch, sign):
    def interrupted(column):
        assert list(scratch.glob("*/*"))
        raise sign

    monkeypatch.setattr("sessrec.ingest.reading.ids_in", interrupted)
    with pytest.raises(KeyboardInterrupt):
        imported(CLEAN)
    assert not home.exists()
