"""One log, saved in the many ways that people save it, gives one dataset."""

import bz2
import gzip
import hashlib
import io
import json
import lzma
import zipfile
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sessrec
from sessrec import SessrecError
from sessrec.data.catalogs import read_item_list
from sessrec.data.loading import load_log, load_sessions
from tests import logs
from tests.test_import import listed

IDS = ["007", "7", "NA", "Café €5", "a,b", 'say "hi"', "9007199254740993"]
RANDOM = np.random.default_rng(0)
LOG = pd.DataFrame(
    {
        "session_id": np.repeat([f"0{n}" for n in range(30)], 4),
        "item_id": RANDOM.choice(IDS, 120),
        "time": pd.Timestamp("2024-03-01") + pd.to_timedelta(np.arange(120) * 240, unit="min"),
    }
)
CSV = LOG.to_csv(index=False, lineterminator="\n")
SECONDS = (LOG["time"] - pd.Timestamp(0)).dt.total_seconds()
CLEAN = load_log(LOG)


def with_times(times, **options):
    return LOG.assign(time=times).to_csv(index=False, **options)


def spelled(pattern):
    return with_times(LOG["time"].dt.strftime(pattern))


def zipped(*texts):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for number, text in enumerate(texts):
            archive.writestr(f"{number}.csv", text)
    return packed.getvalue()


def workbook(**sheets):
    with pd.ExcelWriter(packed := io.BytesIO(), engine="openpyxl") as writer:
        for name, cells in sheets.items():
            cells.to_excel(writer, sheet_name=name, index=False, startrow=2)
            writer.sheets[name]["A1"] = "Weekly export"
    return packed.getvalue()


SAME = {
    "bom.csv": "\ufeff" + CSV,
    "crlf.csv": CSV.replace("\n", "\r\n"),
    "cr.csv": CSV.replace("\n", "\r"),
    "mixed-ends.csv": CSV.replace("\n", "\r\n", 9),
    "utf-16.txt": LOG.to_csv(index=False, sep="\t").encode("utf-16"),
    "utf-16-be.csv": CSV.encode("utf-16-be"),
    "windows.csv": CSV.encode("cp1252"),
    "decimal-commas.csv": with_times(SECONDS, sep=";", decimal=","),
    "pipes.csv": LOG.to_csv(index=False, sep="|"),
    "title.csv": "Clicks, as of March\n\n" + CSV,
    "padded-title.csv": "Clicks,,\nExported by,shop,\n,,\n" + CSV,
    "sep.csv": "sep=;\n" + LOG.to_csv(index=False, sep=";"),
    "empty-rows.csv": "\n" + CSV.replace("\n", "\n\n", 5).replace("\n01", "\n,,\n01") + "\n\n",
    "joined.csv": LOG[:50].to_csv(index=False) + LOG[50:].to_csv(index=False),
    "headers.csv": CSV.replace("session_id,item_id,time", " SESSION_ID , Item ID ,TIME"),
    "other-names.csv": CSV.replace("session_id,item_id,time", "VisitId,SKU,Timestamp"),
    "joined-boms.csv": "".join("\ufeff" + part.to_csv(index=False) for part in (LOG[:9], LOG[9:])),
    "spaces.csv": CSV.replace("\n", "\n  \n", 3),
    "two-lines.csv": LOG.assign(about="Large,\nand red").to_csv(index=False),
    "nulls.csv": CSV + "NULL,a,2024-01-01\nNULL,b,2024-01-01\n01,\\N,2024-01-01\n",
    "comma-milliseconds.csv": spelled("%Y-%m-%d %H:%M:%S,000"),
    "compact.csv": spelled("%Y%m%dT%H%M%SZ"),
    "compact-milliseconds.csv": spelled("%Y%m%d%H%M%S000"),
    "indexed.csv": LOG.to_csv(),
    "shuffled.csv": LOG.sample(frac=1, random_state=0).to_csv(index=False),
    "log.csv.gz": gzip.compress(CSV.encode()),
    "log.csv.bz2": bz2.compress(CSV.encode()),
    "log.csv.xz": lzma.compress(CSV.encode()),
    "log.csv.zst": pa.compress(CSV.encode(), "zstd", asbytes=True),
    "log.zip": zipped(CSV),
    "log.jsonl": LOG.to_json(orient="records", lines=True, date_format="iso"),
    "log.json": LOG.assign(time=SECONDS).to_json(orient="records"),
    "log.xlsx": workbook(notes=pd.DataFrame({"a": [1], "b": [2]}), clicks=LOG),
    "milliseconds.csv": with_times((1000 * SECONDS).astype(int)),
    "day-first.csv": spelled("%d/%m/%Y %H:%M"),
    "dots.csv": spelled("%d.%m.%Y %H:%M:%S"),
    "month-first.csv": spelled("%m/%d/%Y %I:%M %p"),
    "slashes.csv": spelled("%Y/%m/%d %I:%M:%S %p"),
    "words.csv": spelled("%B %d, %Y %H:%M"),
    "http.csv": spelled("%a, %d %b %Y %H:%M:%S GMT"),
    "ctime.csv": with_times([time.ctime() for time in LOG["time"]]),
    "tweets.csv": with_times(
        (LOG["time"] + pd.Timedelta("2h")).dt.strftime("%a %b %d %H:%M:%S +0200 %Y")
    ),
    "two-year-forms.csv": spelled("%d.%m.%Y %H:%M").replace(".2024 04", ".24 04"),
    "bare-midnights.csv": spelled("%m/%d/%Y %H:%M:%S").replace(" 00:00:00", ""),
    "LOG.CSV.GZ": gzip.compress(CSV.encode()),
    "apache.csv": with_times(
        (LOG["time"] + pd.Timedelta("2h")).dt.strftime("%d/%b/%Y:%H:%M:%S +0200")
    ),
    "date-and-clock.csv": LOG.assign(date=LOG["time"].dt.date, time=LOG["time"].dt.time).to_csv(
        index=False
    ),
}


@pytest.fixture
def saved(tmp_path):
    def save(content, name="log.csv"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return save


def test_the_clean_log_is_read_as_written():
    assert listed(CLEAN) == LOG.groupby("session_id", sort=False)["item_id"].agg(list).to_dict()
    assert CLEAN.sessions.times.tolist() == SECONDS.tolist()


@pytest.mark.parametrize("name", SAME)
def test_it_gives_the_same_dataset(saved, name):
    dataset = load_log(saved(SAME[name], name))
    assert dataset.fingerprint == CLEAN.fingerprint
    assert dataset.reading["rows"] == dataset.summary()["rows"]


@pytest.mark.parametrize(
    ("content", "message", "remedy"),
    [
        (spelled("%d/%m/%y %H:%M"), "day-first or year-first", {"time_format": "day-first"}),
        (with_times(SECONDS / 86400 + 25569), "Excel's days", {"time_format": "excel"}),
        (spelled("%j of %Y, %Hh"), "--time-format", {"time_format": "%j of %Y, %Hh"}),
        (
            LOG.assign(sku="x", product_id="y").rename(columns={"item_id": "article_id"}).to_csv(),
            "Choose one with --item",
            {"item": "Article ID"},
        ),
        (LOG.assign(position="1,234").to_csv(), "plain number", {"order": ""}),
        (LOG.assign(position=RANDOM.integers(9, size=120)).to_csv(), "back in time", {"order": ""}),
        (LOG.assign(ts=LOG["time"], time=5).to_csv(), "may be in 'ts'", {"time": "ts"}),
    ],
    ids=range(7),
)
def test_what_is_ambiguous_is_asked_for(saved, content, message, remedy):
    with pytest.raises(SessrecError, match=message):
        load_log(saved(content))
    assert load_log(saved(content), **remedy).fingerprint == CLEAN.fingerprint


def test_the_whole_column_settles_day_and_month(saved):
    rows = "session_id,item_id,time\n" + "s,a,02/01/2024\n" * 5000
    for last, first in (("13/01/2024", "2024-01-02"), ("02/13/2024", "2024-02-01")):
        times = load_sessions(saved(f"{rows}s,b,{last}\n")).sessions.times
        assert times[0] == pd.Timestamp(first).timestamp()
    with pytest.raises(SessrecError, match="does not settle"):
        load_sessions(saved(f"{rows}s,b,13/01/2024\ns,b,02/13/2024\n"))


def test_another_encoding_can_be_named(saved):
    path = saved("session_id,item_id\n1,Привет\n1,мир\n".encode("cp1251"))
    assert listed(load_sessions(path, encoding="cp1251")) == {"1": ["Привет", "мир"]}


@pytest.mark.parametrize("item", ["€5", "Ø", "½²"])
def test_valid_utf8_is_never_garbled(saved, item):
    assert listed(load_sessions(saved(f"session,item\n1,Ø\n1,{item}\n"))) == {"1": ["Ø", item]}


def test_positions_may_be_fractions(saved):
    path = saved("session,item,step\ns,c,900\ns,b,1.200\ns,a,0.5\n")
    assert listed(load_sessions(path)) == {"s": list("abc")}


def test_ids_that_differ_by_a_float_ending_get_a_notice():
    dataset = load_sessions(pd.DataFrame({"session": "s", "item": ["8.0", "7.0", "7"]}))
    assert "7.0 and 7 count as two items" in dataset.summary()["notices"][-1]


@given(st.lists(st.text('a", \\\x7f\né👟', min_size=1), min_size=2, max_size=9))
def test_the_fingerprint_hashes_ids_as_json(ids):
    own, expected = CLEAN.sessions, hashlib.sha256()
    for part in (own.items, own.times, own.offsets, CLEAN.is_test):
        expected.update(part.tobytes())
    for names in (ids, CLEAN.items.table["item_id"].tolist()):
        expected.update(json.dumps(names).encode())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("sessrec.data.dataset._IDS_AT_ONCE", 2)
        assert replace(CLEAN, session_ids=pd.Index(ids)).fingerprint == expected.hexdigest()


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("cut.csv.gz", gzip.compress(CSV.encode())[:-40], "Check that it is whole"),
        ("two.zip", zipped(CSV, CSV), "holds 2 files"),
        ("two.xlsx", workbook(a=LOG, b=LOG), r"2 sheets.*\(a, b\)"),
        ("fake.xlsx", CSV, "as a workbook"),
        ("fake.parquet", CSV, "Cannot read"),
        ("bad.jsonl", '{"session": 1, "item": 2}\n{"sess', "Cannot read"),
        ("picture.csv", bytes(range(256)) * 9, "picture.csv"),
        ("rounded.csv", with_times(SECONDS.map("{:.2E}".format)), "lost their last digits"),
        ("long.csv", CSV + "s," + "x" * 2001 + ",2024-01-01\n", "data row 121.*2,000 characters"),
        ("quote.csv", CSV.replace("\n01,", '\n"01,', 1), "line 6"),
        ("inches.csv", 'session,item,name\ns,a,"TV 55\ns,b,x\ns,c,TV 40"\ns,d,y\n', "later line"),
        ("ids.csv", "session,item\ns,4.00638E+12\ns,a\n", "rounded by a spreadsheet"),
        ("ids.xlsx", workbook(a=LOG.assign(item_id=1234567890123456789)), "rounded by a"),
        ("lists.jsonl", '{"session": 1, "item": ["a", "b"]}', "lists or records"),
        ("zone.csv", spelled("%Y-%m-%d %H:%M:%S BST"), "Write its offset"),
        ("date.csv", spelled("%a %b %d %H:%M:%S CET %Y"), "Write its offset"),
        ("blank.csv", CSV + "s,a,\n", "'time' is empty.*delete such rows.*--time ''"),
        ("spark.csv", CSV.replace('""hi""', r"\"hi\""), r"line \d+: A quote.*doubled quotes"),
        ("points.csv", "session;item;step\ns;a;900\ns;b;1.200\n", "'1.200'. Use a plain number"),
        ("empty.jsonl", "", "is empty"),
        ("locked.zip", zipped(CSV).replace(b"\x14\0\0\0", b"\x14\0\1\0"), "password.*Unpack it"),
        ("robot.csv", "session_id,item_id\n" + "s,a\n" * 100_001, "--max-session-length"),
    ],
    ids=lambda value: value[:12] if isinstance(value, str) else "bytes",
)
def test_damage_is_named_and_leaves_nothing(saved, home, name, content, message):
    with pytest.raises(SessrecError, match=message):
        sessrec.import_log(saved(content, name), name="log")
    assert not home.exists()


@pytest.mark.parametrize(
    "spell", [int, lambda at: 1000 * at, lambda at: str(np.datetime64(at, "s"))]
)
def test_an_idle_gap_cuts_a_users_clicks_in_any_unit(spell):
    times = [spell(logs.START + 60 * minutes) for minutes in (50, 0, 10)]
    log = pd.DataFrame({"user_id": "u", "item_id": list("cab"), "time": times})
    expected = {"u@1700000000": ["a", "b"], "u@1700003000": ["c"]}
    assert listed(load_sessions(log, user="user_id", gap="30m")) == expected
    assert list(listed(load_sessions(log, gap="40m")).values()) == [list("abc")]


@given(
    st.lists(st.tuples(st.sampled_from("stu"), st.integers(0, 3), st.integers(0, 2)), min_size=1)
)
def test_order_equals_a_plain_sort(rows):
    log = pd.DataFrame(rows, columns=["session_id", "time", "position"]).reset_index(
        names="item_id"
    )
    by_session = {
        name: [(p, t, row) for row, (s, t, p) in enumerate(rows) if s == name]
        for name, _, _ in rows
    }
    by_end = sorted(
        by_session, key=lambda s: (max(t for _, t, _ in by_session[s]), by_session[s][-1][2])
    )
    expected = [(name, [str(row) for *_, row in sorted(by_session[name])]) for name in by_end]
    assert list(listed(load_sessions(log, order="position")).items()) == expected


@given(
    st.lists(
        st.sampled_from(
            ["0", "7", "007", "12", " 7", "-7", "0x7", "\u0667", str(10**17), str(10**19)]
        ),
        min_size=1,
    )
)
def test_ids_that_look_like_numbers_come_back_as_written(ids):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("sessrec.data.reading._ROWS_PER_BATCH", 2)
        dataset = load_sessions(pd.DataFrame({"session_id": "1", "item_id": ids}))
    assert listed(dataset) == {"1": [item.strip() for item in ids]}
    assert dataset.items.table["item_id"].is_unique


def test_visits_counted_for_each_user_need_both_columns():
    log = pd.DataFrame({"user": list("uuvvww"), "session": 1, "item": list("abcdef")})
    with pytest.raises(SessrecError, match="--session session --user user"):
        load_sessions(log)
    assert listed(load_sessions(log, session="session", user="user"))["v/1"] == ["c", "d"]


def test_frames_of_odd_types():
    log = pd.DataFrame({"session": pd.Categorical([1.0, 1.0, 1.0]), "time": [3, 2, 1]})
    log = log.assign(item=pd.Series([7, 7.0, 8], dtype=object)).set_index("time")
    assert listed(load_sessions(log)) == {"1": ["8", "7", "7"]}


def test_lists_of_items_lose_none(saved):
    ids = ["Red shoe", "007", "item", "a,b"]
    assert read_item_list(saved("\n".join(ids))) == ids
    assert read_item_list(saved("SKU\n007\nproduct\n")) == ["007", "product"]
    assert read_item_list(pd.Series([1, 2, None])) == ["1", "2"]


def test_batches_join_up(saved, monkeypatch):
    monkeypatch.setattr("sessrec.data.reading._ROWS_PER_BATCH", 7)
    monkeypatch.setattr("sessrec.data.ordering._CLICKS_AT_ONCE", 9)
    monkeypatch.setattr("sessrec.data.dataset._IDS_AT_ONCE", 4)
    assert load_log(saved(SAME["shuffled.csv"])).fingerprint == CLEAN.fingerprint
    with pytest.raises(SessrecError, match="data row 121"):
        load_log(saved(CSV + "s,a,soon\n"))


def test_filters_account_for_every_row():
    clicks = {"a": "xxyz", "b": "xxx", "c": "xyxyxy", "d": "xyzz", "e": "xy", "f": "zzyq"}
    log = logs.frame(
        [(day * 86_400 + logs.START, items) for day, items in enumerate(clicks.values())]
    )
    log = log.drop(columns="split").assign(event="View")
    log.loc[len(log)] = ["train0", "w", logs.START, "cart"]
    options = {"min_session_length": 3, "max_session_length": 5, "collapse_repeats": True}
    summary = load_log(log, events=["view"], test_days=1, **options).summary()
    assert summary["dropped"] == {
        "other event type": 1,
        "same item as the click before": 5,
        "session of under 3 clicks": 3,
        "session of over 5 clicks": 6,
    }
    assert (summary["rows"], summary["clicks"]) == (len(log), 9)
    assert (summary["tied_times"], summary["unseen_targets"]) == (1, 0.5)
    assert "Every event counts" in " ".join(load_log(log).summary()["notices"])
    with pytest.raises(SessrecError, match="event types are: View, cart"):
        load_log(log, events=["click"])
