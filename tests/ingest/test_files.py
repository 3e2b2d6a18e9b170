"""One log, saved in the many ways that people save it, gives one dataset."""

import bz2
import gzip
import hashlib
import io
import json
import lzma
import pickle
import zipfile
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sessrec
from sessrec import SessrecError
from sessrec.ingest.catalogs import read_item_list
from sessrec.ingest.loading import load_log, load_sessions
from tests import logs
from tests.logs import listed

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
    "utf-32.csv": CSV.encode("utf-32"),
    "quoted.tsv": LOG.assign(about="Large,\tand\nred").to_csv(index=False, sep="\t"),
    "raw.tsv": "".join(f"{s}\t{i}\t{t}\n" for s, i, t in [LOG.columns, *LOG.to_numpy()]),
    "javascript.csv": with_times(
        (LOG["time"] + pd.Timedelta("1h")).dt.strftime("%a %b %d %Y %H:%M:%S GMT+0100 (CET)")
    ),
    "hours.csv": spelled("%Y%m%d%H"),
    "spaced-offset.csv": spelled("%Y-%m-%d %H:%M:%S +00:00"),
    "zone-name.csv": with_times(
        (LOG["time"] + pd.Timedelta("9h")).dt.strftime("%Y-%m-%d %H:%M:%S Asia/Tokyo")
    ),
    "sent-twice.csv": pd.concat([LOG, LOG[40:70]]).to_csv(index=False),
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
        (CSV.encode("cp1252"), "--encoding: cp1252", {"encoding": "cp1252"}),
        (spelled("%y%m%d%H%M"), "are in 2046", {"time_format": "%y%m%d%H%M"}),
        (spelled("%y%m%d%H%M%S"), "are in 1977", {"time_format": "%y%m%d%H%M%S"}),
        (CSV.replace(",time", ",viewedAt"), "may hold the clicks' times", {"time": "viewedAt"}),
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
    ids=range(11),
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
    with pytest.raises(SessrecError, match="--encoding"):
        load_sessions(path)
    assert listed(load_sessions(path, encoding="cp1251")) == {"1": ["Привет", "мир"]}


@pytest.mark.parametrize("item", ["€5", "Ø", "½²"])
def test_valid_utf8_is_never_garbled(saved, item):
    assert listed(load_sessions(saved(f"session,item\n1,Ø\n1,{item}\n"))) == {"1": ["Ø", item]}


def test_positions_may_be_fractions(saved):
    path = saved("session,item,step\ns,c,900\ns,b,1.200\ns,a,0.5\n")
    assert listed(load_sessions(path)) == {"s": list("abc")}


def test_a_pattern_takes_no_zones_letters(saved):
    options = {"time_format": "%d %m %Y %H:%M %Z"}
    path = saved("session,item,time\ns,a,01 06 2024 12:00 Europe/London\n")
    assert load_sessions(path, **options).sessions.times.tolist() == [1717239600]
    with pytest.raises(SessrecError, match="Write its offset"):
        load_sessions(saved("session,item,time\ns,a,01 06 2024 12:00 BST\n"), **options)


@given(
    st.lists(st.datetimes(datetime(1990, 1, 1), datetime(2025, 1, 1)), min_size=1, max_size=9),
    st.sampled_from(
        [
            ("%d.%m.%Y %H:%M:%S,%f", "day-first"),
            ("%m/%d/%y %I:%M:%S.%f %p", "month-first"),
            ("%y-%m-%d %H:%M:%S.%f", "year-first"),
            ("%A, %d %B %Y %H:%M:%S.%f", None),
            ("%Y.%m.%d %H:%M:%S.%f", None),
        ]
    ),
)
def test_written_dates_come_back_as_they_were(moments, form):
    texts = [moment.strftime(form[0]) for moment in moments]
    log = pd.DataFrame({"session": "s", "item": range(len(texts)), "time": texts})
    expected = sorted(moment.replace(tzinfo=UTC).timestamp() for moment in moments)
    times = load_sessions(log, time_format=form[1]).sessions.times
    assert times.tolist() == pytest.approx(expected, abs=1e-5, rel=0)


@pytest.mark.parametrize("date", ["2024-03-01", "01 Mar 2024", "03/01/2024"])
@pytest.mark.parametrize(
    "clock",
    [
        *("07:00:09 GMT -0500", "14:00:09 UTC +02:00", "07:00:09 EST-0500", "13:00:09 CET+01:00"),
        *("17:30:09 UTC+05:30", "12:00:09 +0000 UTC", "07:00:09 -0500 EST", "01:00:09 PM GMT+1"),
        *("12:00:09 GMT", "12:00:09Z"),
    ],
)
def test_an_offset_counts_whatever_letters_stand_beside_it(date, clock):
    log = pd.DataFrame({"session": "s", "item": ["a"], "time": f"{date} {clock}"})
    dataset = load_sessions(log, time_format="month-first" if "/" in date else None)
    assert dataset.sessions.times.tolist() == [datetime(2024, 3, 1, 12, 0, 9, 0, UTC).timestamp()]


def test_a_named_encoding_leaves_unicode_files_alone(saved):
    halves = [LOG[:60].to_csv(index=False).encode("cp1252"), LOG[60:].to_csv(index=False)]
    files = [saved(half, f"{number}.csv") for number, half in enumerate(halves)]
    dataset = load_log(files, encoding="cp1252")
    assert dataset.fingerprint == CLEAN.fingerprint
    assert listed(load_sessions(files, dataset)) == listed(CLEAN)


def test_quotes_in_raw_tsv_are_characters(saved):
    items = ['"Weird Al" live', '"12 inch', "plain", 'TV 40"']
    path = saved("session\titem\n" + "".join(f"s\t{item}\n" for item in items))
    assert listed(load_sessions(path)) == {"s": items}


def test_json_keys_count_however_sparse_or_late(saved):
    pings = [{"session": "s", f"flag{n % 300}": 1} for n in range(30_000)]
    clicks = [{"session": "s", "about": {"sku": item}, "ts": logs.START - item} for item in (1, 2)]
    path = saved("\n".join(map(json.dumps, pings + clicks)), "log.jsonl")
    dataset = load_sessions(path)
    assert listed(dataset) == {"s": ["2", "1"]}
    assert dataset.dropped == {"no session or item id": 30_000}


@pytest.mark.parametrize("kind", ["frame", "parquet", "jsonl"])
def test_a_nested_field_has_a_dotted_name(tmp_path, kind):
    about = [{"shown": {"code": item}, "position": 5 - at} for at, item in enumerate("ab")]
    log = pd.DataFrame({"session": "s", "about": about})
    log.to_parquet(tmp_path / "log.parquet")
    log.to_json(tmp_path / "log.jsonl", orient="records", lines=True)
    source = log if kind == "frame" else tmp_path / f"log.{kind}"
    assert listed(load_sessions(source, item="about.shown.code")) == {"s": ["a", "b"]}


def test_a_long_line_is_read_whole_or_refused(saved):
    rows = ["session,item," + "x" * 200_000, *(f"s,{n},y" for n in range(200))]
    assert len(load_sessions(saved("\n".join(rows))).sessions.items) == 200
    rows[150] = 's,a,"' + ("y" * 999 + "\n") * 40_000 + '"'
    with pytest.raises(SessrecError, match=r"log\.csv"):
        load_sessions(saved("\n".join(rows)))


def test_a_small_file_may_not_unpack_without_end(saved, monkeypatch):
    monkeypatch.setattr("sessrec.ingest.limits._ALWAYS_UNPACKED", 10**6)
    text = "session,item\n" + "s,a\n" * 2_000_000
    pd.DataFrame({"session": [1] * 2_000_000, "item": 2}).to_parquet(table := saved("", "a.pq"))
    for path in (
        saved(gzip.compress(text.encode()), "a.gz"),
        saved(lzma.compress(text.encode()), "a.xz"),
        table,
    ):
        with pytest.raises(SessrecError, match="unpacks to over 200 times"):
            load_log(path)


def test_a_stray_far_cell_changes_nothing_or_is_named(tmp_path):
    def with_stray(cell):
        with pd.ExcelWriter(tmp_path / "log.xlsx", engine="openpyxl") as writer:
            LOG.to_excel(writer, sheet_name="log", index=False)
            writer.sheets["log"][cell] = "x"
        return tmp_path / "log.xlsx"

    for cell in ("XFD1", "F200000"):
        assert load_log(with_stray(cell)).fingerprint == CLEAN.fingerprint
    with pytest.raises(SessrecError, match="stray cell"):
        load_log(with_stray("XFD1048576"))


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
        ("lists.jsonl", '{"session": 1, "item": ["a", "b"]}', "a list in each row"),
        ("zone.csv", spelled("%Y-%m-%d %H:%M:%S BST"), "Write its offset"),
        ("date.csv", spelled("%a %b %d %H:%M:%S CET %Y"), "Write its offset"),
        ("blank.csv", CSV + "s,a,\n", "'time' is empty.*delete such rows.*--time ''"),
        ("spark.csv", CSV.replace('""hi""', r"\"hi\""), r"line \d+: A quote.*doubled quotes"),
        ("points.csv", "session;item;step\ns;a;900\ns;b;1.200\n", "'1.200'. Use a plain number"),
        ("late-zone.csv", CSV * 20 + "s,a,2024-06-01 12:00:00 bst\n", "row 2420.*Write its offset"),
        ("headless.csv", CSV.partition("\n")[2], "has no header"),
        ("train.txt", pickle.dumps(([[1, 2]], [3])), "pickle"),
        ("lists.csv", 'session,item\ns,"[1, 2]"\nt,"[2, 3]"\n', "a list in each row"),
        ("items.jsonl", '{"session": 1, "items": [1, 2]}', "'items' seems to hold a list"),
        ("wide.csv", "session,item\ns,a\ns," + "x" * 3_000_000, "a row has over 2 MB"),
        ("letters.csv", "session,item\ns,a\ns," + "я" * 1_500_000, "line 3: a row has over 2 MB"),
        ("round.csv", "session,item\ns,4E+12\ns,a\n", "rounded by a"),
        ("floats.csv", "session,item\ns,1.2345678901234568e+17\ns,a\n", "rounded by a"),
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
        patch.setattr("sessrec.ingest.reading._ROWS_PER_BATCH", 2)
        dataset = load_sessions(pd.DataFrame({"session_id": "1", "item_id": ids}))
    assert listed(dataset) == {"1": [item.strip() for item in ids]}
    assert dataset.items.table["item_id"].is_unique


def test_frames_of_odd_types():
    log = pd.DataFrame({"session": pd.Categorical([1.0, 1.0, 1.0]), "time": [3, 2, 1]})
    log = log.assign(item=pd.Series([7, 7.0, 8], dtype=object)).set_index("time")
    assert listed(load_sessions(log)) == {"1": ["8", "7", "7"]}


def test_lists_of_items_lose_none(saved):
    ids = ["Red shoe", "007", "item", "a,b"]
    assert list(read_item_list(saved("\n".join(ids)))) == ids
    assert list(read_item_list(saved("SKU\n007\nproduct\n"))) == ["007", "product"]
    assert list(read_item_list(pd.Series([1, 2, None]))) == ["1", "2"]
    assert list(read_item_list(saved('"a"\n7.0\n'))) == ["a", "7"]
    assert list(read_item_list(saved("[1, 2]", "list.json"))) == ["1", "2"]
    pd.DataFrame([7, 8]).to_excel(sheet := saved("", "list.xlsx"), header=False, index=False)
    assert list(read_item_list(sheet)) == ["7", "8"]


def test_batches_join_up(saved, monkeypatch):
    monkeypatch.setattr("sessrec.ingest.reading._ROWS_PER_BATCH", 7)
    monkeypatch.setattr("sessrec.ingest.sessions.ordering._CLICKS_AT_ONCE", 9)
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
