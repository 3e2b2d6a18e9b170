"""What exports do to a log's content: each gives the clean log's dataset, or a question."""

from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sessrec
from sessrec import SessrecError
from sessrec.data.account import describe
from sessrec.ingest.loading import load_log, load_sessions
from tests import logs
from tests.logs import listed

DAY = 86_400
TRAIN, TEST = logs.ring(200)
LOG = logs.frame(TRAIN + TEST).drop(columns="split")
CLEAN = load_log(LOG)
ZERO_UUID = "00000000-0000-0000-0000-000000000000"


def table(header, *rows):
    """Rows of words. A time is in seconds from the start."""
    frame = pd.DataFrame([row.split() for row in rows], columns=header.split())
    return frame.assign(time=frame["time"].astype(int) + logs.START) if "time" in frame else frame


def clicked(log, **options):
    return sorted("".join(items) for items in listed(load_sessions(log, **options)).values())


# Rows sent twice


@given(st.integers(0, len(LOG)), st.integers(0, len(LOG)), st.booleans())
def test_exports_that_overlap_give_the_whole_log_once(first, second, is_joined):
    start, stop = sorted((first, second))
    parts = [LOG[:stop], LOG[start:]]
    dataset = load_log(pd.concat(parts) if is_joined else parts)
    assert dataset.fingerprint == CLEAN.fingerprint
    assert dataset.dropped == ({"row sent twice": stop - start} if stop > start else {})


@pytest.mark.parametrize("times", ["a session", "a day", "none"])
@pytest.mark.parametrize("is_joined", [False, True])
def test_without_exact_times_a_repeat_stays_and_a_resent_session_does_not(times, is_joined):
    ends = LOG.groupby("session_id")["time"].transform("max")
    log = LOG.assign(time=ends if times == "a session" else ends // DAY * DAY)
    log = log.drop(columns="time") if times == "none" else log
    alone = load_log(log)
    assert len(alone.sessions.items) == len(LOG) and LOG.duplicated(["session_id", "item_id"]).any()
    parts = [log, log[log["session_id"].isin(["train7", "train150"])]]
    assert load_log(pd.concat(parts) if is_joined else parts).fingerprint == alone.fingerprint


@pytest.mark.parametrize("is_interleaved", [False, True])
def test_a_log_of_days_that_is_joined_to_itself_counts_once(is_interleaved):
    log = LOG.assign(day=(LOG["session_id"].str[5:].astype(int) // 20 + 19_000) * DAY)
    log = log.sort_values(["day", "time"], kind="stable") if is_interleaved else log
    log = log.assign(time=log.pop("day"))
    assert load_log(pd.concat([log] * 3)).fingerprint == load_log(log).fingerprint


def test_a_session_cut_between_files_keeps_its_repeats():
    log = table("session item time", "s a 0", "s b 0", "s a 0", "s c 0")
    assert clicked([log[:2], log[2:]]) == clicked([log[:3], log]) == ["abac"]
    assert clicked([log[:2], log[2:3]]) == ["aba"]


def test_another_event_or_position_is_another_click():
    log = table("session item time event", "s a 0 view", "s a 0 cart", "s a 0 cart", "s b 9 view")
    assert clicked(log) == ["aab"]
    assert clicked(log.assign(step=range(4))) == ["aaab"]


# Placeholders and spellings of ids


@pytest.mark.parametrize("nothing", ["null", "NULL", "None", "undefined", "NaN", ZERO_UUID])
@pytest.mark.parametrize("column", ["session_id", "user_id", "item_id"])
def test_a_placeholder_is_no_id(nothing, column):
    log = LOG.rename(columns={"session_id": "user_id"}) if column == "user_id" else LOG
    dataset = load_log(pd.concat([log, log[:9].assign(**{column: nothing})]))
    assert dataset.fingerprint == load_log(log).fingerprint
    assert dataset.dropped == {"no session or item id": 9}


def test_a_user_0_is_the_guests_only_if_it_is_everywhere():
    log = LOG.assign(user_id=LOG["session_id"].str.removeprefix("train")).drop(columns="session_id")
    assert not load_log(log).dropped
    guests = log.assign(user_id=np.where(log.index % 5, log["user_id"], "0"))
    assert load_log(guests).dropped["no session or item id"] == (guests["user_id"] == "0").sum()
    tonight = table("user_id item_id time", "0 a 0", "0 b 1", "7 c 2")
    assert list(listed(load_sessions(tonight, load_log(guests))).values()) == [["c"]]


@pytest.mark.parametrize("spell", [float, "{}.0".format, "{},00".format, "{}.00".format])
def test_a_whole_number_is_one_id_by_every_route(spell, tmp_path):
    log = pd.DataFrame({"session": [1, 1, 2, 2], "item": [101, 20, 101, 3], "split": "train"})
    decimals = log.assign(item=[Decimal(item).quantize(Decimal("0.01")) for item in log["item"]])
    decimals[3:].to_parquet(tmp_path / "last.parquet")
    written = log.assign(session=log["session"].map(spell), item=log["item"].map(spell))
    catalog = pd.DataFrame({"item_id": [spell(101)], "name": "Tent"})
    run = logs.trained([written[:1], log[1:3], tmp_path / "last.parquet"], "sknn")
    assert listed(run.dataset) == {"1": ["101", "20"], "2": ["101", "3"]}
    assert load_log(log, catalog).items.names["101"] == "Tent"
    best = sessrec.recommend(run, [101.0], exclude=[spell(20)])
    assert best["item"].tolist() == ["101", "3"]


def test_ids_with_true_decimals_stay_as_written():
    ids = ["1.0", "1.1", "1.10", "1"]
    assert listed(load_sessions(pd.DataFrame({"session": "s", "item": ids}))) == {"s": ids}


PADDED = logs.frame([(n, ["0101", "0102", "0103", "1234"]) for n in range(3)])


def test_lost_leading_zeros_are_matched_in_catalogs_lists_and_later_logs(tmp_path):
    catalog = pd.DataFrame({"item_id": [101, 102, 1234, 55], "name": list("ABCD")})
    dataset = sessrec.import_log(PADDED, name="log", catalog=catalog)
    assert dataset.items.table["name"].tolist() == ["A", "B", "0103", "C"]
    assert "the catalog describes 3 of 4 items" in describe(dataset.summary())
    run = sessrec.train("log", name="run", model="sknn")
    (tmp_path / "sold-out.txt").write_text("101\n1234\n")
    best = sessrec.recommend(run, ["0103"], exclude=tmp_path / "sold-out.txt")
    assert best["item"].tolist() == ["0102", "0103"]
    later = pd.DataFrame({"session_id": "s", "item_id": [101, 103], "time": 9})
    assert listed(sessrec.extend(run, later, name="more").dataset)["s"] == ["0101", "0103"]
    with pytest.raises(SessrecError, match="lost its leading zeros"):
        load_log([PADDED, later.assign(split="train")])


def test_a_list_that_may_mean_other_items_is_refused():
    run = logs.trained(logs.frame([(1, ["007", "07", "Tent", "a"])]), "sknn")
    assert len(sessrec.recommend(run, ["a"], exclude=["0007", "a"])) == 3
    for ids, message in [(["7", "a"], "'007' or '07'"), (["TENT", "a"], "other capitals")]:
        with pytest.raises(SessrecError, match=message):
            sessrec.recommend(run, ["a"], exclude=ids)


@pytest.mark.parametrize("content", ["", "\n", "item_id\n"])
def test_an_empty_list_excludes_nothing_and_allows_nothing(tmp_path, content):
    run = logs.trained(PADDED, "sknn")
    (path := tmp_path / "list.txt").write_text(content)
    assert len(sessrec.recommend(run, ["0101"], exclude=path)) == 4
    with pytest.raises(SessrecError, match="no trained item"):
        sessrec.recommend(run, ["0101"], allow=path)


def test_a_typed_session_has_a_limit():
    run = logs.trained(PADDED, "sknn")
    assert len(sessrec.recommend(run, ["0101"] * 1000)) == 4
    with pytest.raises(SessrecError, match="limit is 1,000"):
        sessrec.recommend(run, ["0101"] * 1001)


def test_files_with_different_kinds_of_id_are_refused():
    other = LOG[-9:].rename(columns={"item_id": "sku"})
    assert load_log([LOG[:-9], other]).fingerprint == CLEAN.fingerprint
    with pytest.raises(SessrecError, match="no item in common"):
        load_log([LOG[:-9], other.assign(sku="S" + other["sku"])])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1251"])
def test_a_catalog_has_the_logs_encoding_unless_it_is_unicode(tmp_path, encoding):
    LOG.assign(city="Тверь").to_csv(tmp_path / "log.csv", encoding="cp1251")
    (tmp_path / "items.csv").write_text("item_id,name\ni1,Чайник\n", encoding)
    dataset = load_log(tmp_path / "log.csv", tmp_path / "items.csv", encoding="cp1251")
    assert dataset.items.names["i1"] == "Чайник"


# Strangers in one session


@pytest.mark.parametrize(
    "options", [{}, {"session": "session"}, {"session": "session", "user": "user"}]
)
def test_strangers_under_one_session_id_are_told_apart(options):
    rows = ["1 u a", "1 v x", "1 u b", "1 v y", "1 null z", "2 null c", "2 w d", "NULL w e"]
    dataset = load_sessions(table("session user item", *rows), **options)
    assert listed(dataset) == {"u/1": ["a", "b"], "v/1": ["x", "y"], "w/2": ["c", "d"]}
    assert dataset.dropped == {"no session or item id": 2}


def test_one_shared_id_among_many_renames_no_other():
    log = LOG.assign(user_id=LOG["session_id"])
    stranger = table("session_id user_id item_id time", "train3 v x 300", "train3 v y 301")
    found = listed(load_sessions(pd.concat([log, stranger])))
    assert found == {**listed(CLEAN), "v/train3": ["x", "y"]}
    assert len(listed(load_sessions(pd.concat([log, stranger]), user=""))) == len(CLEAN.sessions)


def test_a_login_does_not_split_a_session():
    assert clicked(table("session user_id device_id item", "s u d a", "s v d b")) == ["ab"]
    log = table("session distinct_id item", "s anon-17 a", "s customer9 b")
    with pytest.raises(SessrecError, match="If that is a login"):
        load_sessions(log)
    assert clicked(log, user="") == ["ab"]


def test_a_google_analytics_session_is_always_its_users():
    first = table("ga_session_id user_pseudo_id item time", "1 u a 0", "1 u b 1")
    tonight = load_sessions(first.assign(user_pseudo_id="v"), load_sessions(first))
    assert list(listed(tonight)) == ["v/1"]


def test_ids_that_are_used_again_every_day_are_asked_about():
    twice = pd.concat([LOG, LOG.assign(time=LOG["time"] + DAY)])
    with pytest.raises(SessrecError, match="--gap 30m"):
        load_log(twice)
    assert len(load_log(twice, gap="30m").sessions) == 2 * len(CLEAN.sessions)
    assert len(load_log(twice, session="session_id").sessions) == len(CLEAN.sessions)


# Columns that could be passed over


def test_a_better_column_of_visitors_is_asked_about():
    log = table("user_id anonymous_id item time", "null k a 0", "null k b 1", "u m c 2", "u m d 3")
    with pytest.raises(SessrecError, match=r"2 rows have no 'user_id'.*--user anonymous_id"):
        load_sessions(log)
    assert clicked(log, user="anonymous_id") == ["ab", "cd"]
    log = log.drop(columns="anonymous_id").assign(user_id="u", web_session_key=[1, 1, 2, 2])
    with pytest.raises(SessrecError, match="--session web_session_key"):
        load_sessions(log)
    assert clicked(log.rename(columns={"web_session_key": "user_session_id"})) == ["ab", "cd"]


@pytest.mark.parametrize("header", ["day", "time"])
def test_small_numbers_are_not_taken_for_times(header):
    log = LOG.drop(columns="time").assign(year=2008, month=4, **{header: 1 + LOG.index // 99})
    with pytest.raises(SessrecError, match="in 1970"):
        load_log(log)
    if header == "day":
        assert load_log(log, time="day").summary()["period"]["train"][0] == "2008-04-01T00:00:00Z"


@pytest.mark.parametrize("other", ["impression", "remove_from_cart", "view_item_list", "sort", "3"])
def test_events_that_may_be_no_clicks_are_asked_about(other):
    clicks = LOG.assign(action_type=np.where(LOG.index % 2, "Product Viewed", "add_to_wishlist"))
    pages = LOG[:5].assign(action_type="scroll", item_id=None)
    assert load_log(pd.concat([clicks, pages])).fingerprint == CLEAN.fingerprint
    log = pd.concat([clicks, LOG[:5].assign(action_type=other, item_id="x")])
    log.insert(0, "type", "track")
    with pytest.raises(SessrecError, match=f"such as '{other}'"):
        load_log(log)
    assert load_log(log, events="product viewed,add_to_wishlist").fingerprint == CLEAN.fingerprint
    assert len(load_log(log, event="").sessions.items) == len(log)


# Wrong clocks and robots


def odd(days, name="odd", items="ab"):
    return pd.DataFrame(
        {"session_id": name, "item_id": list(items), "time": logs.START + days * DAY}
    )


@pytest.mark.parametrize("options", [{}, {"test_days": 0.05}])
@pytest.mark.parametrize(
    "days", [[20], [700], [40, 400, 9000], range(500, 509), range(4000, 4060), [-8000]]
)
def test_wrong_clocks_move_neither_the_split_nor_the_present(days, options):
    dataset = load_log(pd.concat([LOG, *(odd(day, f"odd{day}") for day in days)]), **options)
    assert dataset.fingerprint == load_log(LOG, **options).fingerprint
    assert list(dataset.dropped.values()) == [2 * len(days)]


def test_sessions_that_are_only_days_late_stay_but_are_not_the_whole_test_set():
    log = pd.concat([LOG, odd(4)])
    assert not load_log(log).dropped
    with pytest.raises(SessrecError, match="only 1 sessions"):
        load_log(log, test_days=2)
    assert load_log(log, test_days=2, trust_clocks=True).is_test.sum() == 1
    assert not load_log(pd.concat([LOG, odd(700)]), trust_clocks=True).dropped


def test_a_log_of_the_future_is_asked_about():
    log = LOG.assign(time=pd.to_datetime(LOG["time"], unit="s") + pd.DateOffset(years=90))
    with pytest.raises(SessrecError, match="are in 2113"):
        load_log(log)
    assert listed(load_log(log, trust_clocks=True)) == listed(CLEAN)


def test_a_log_may_go_on_after_a_pause_and_a_given_test_set_may_lie_ahead():
    later = logs.frame([(times + 90 * DAY, items) for times, items in TEST]).drop(columns="split")
    later["session_id"] += " later"
    assert not load_log(pd.concat([LOG, later])).dropped
    given = pd.concat([LOG.assign(split="train"), odd(90).assign(split="test")])
    assert not load_log(given).dropped
    assert load_log(pd.concat([given, odd(700, "odder").assign(split="train")])).dropped


def test_a_robot_may_not_be_the_test_set():
    robot = odd(0.25, "robot", "ab" * 400).assign(time=lambda log: log["time"] + log.index)
    with pytest.raises(SessrecError, match=r"'robot' with 800.*--max-session-length 100"):
        load_log(log := pd.concat([LOG, robot]))
    assert load_log(log, max_session_length=100).fingerprint == CLEAN.fingerprint
    assert not load_log(log, max_session_length=800).dropped


# Folders


def test_a_folder_of_parts_is_one_log_with_one_line_in_the_account(tmp_path):
    (folder := tmp_path / "log").mkdir()
    for number, rows in enumerate(np.array_split(LOG.index, 12)):
        LOG.loc[rows].to_csv(folder / f"part-{number:02}.csv", index=False)
    for name, content in {
        "_SUCCESS": "",
        ".part-00.csv.crc": "x",
        "part-99.csv": "",
        "README.md": "A log",
    }.items():
        (folder / name).write_text(content)
    dataset = load_log(folder)
    assert dataset.fingerprint == load_log(sorted(folder.glob("[_p]*"))).fingerprint
    assert dataset.fingerprint == CLEAN.fingerprint
    (line,) = [line for line in describe(dataset.summary()) if "part-" in line]
    assert line.startswith("part-00.csv and 11 more: ")


@pytest.mark.parametrize(
    "names",
    [
        ("split=train/event=view/0.parquet", "split=test/event=view/0.parquet"),
        ("train/0.parquet", "test/0.parquet"),
        ("clicks_training.parquet", "clicks_valid.parquet"),
    ],
)
def test_paths_give_the_split_and_partition_columns(tmp_path, names):
    is_test = LOG["session_id"].isin(["train5", "train199"])
    for name, rows in zip(names, (LOG[~is_test], LOG[is_test]), strict=True):
        (tmp_path / "log" / name).parent.mkdir(parents=True, exist_ok=True)
        rows.to_parquet(tmp_path / "log" / name)
    files = [tmp_path / "log" / name for name in names]
    for source in (tmp_path / "log", files):
        dataset = load_log(source)
        assert list(listed(dataset, dataset.test)) == ["train5", "train199"]
        assert ("events" in dataset.reading) == ("event=" in names[0])
    assert load_log(files, split="").fingerprint == CLEAN.fingerprint
    assert load_log(files[0]).is_test.any()
