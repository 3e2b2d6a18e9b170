"""Adding sessions to a trained run's index."""

import functools
import shutil
from dataclasses import replace

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sessrec
from sessrec import SessrecError
from sessrec.data.account import describe
from sessrec.ingest.extending import extended
from sessrec.ingest.loading import load_log, load_sessions
from sessrec.workspace.datasets import load_dataset, save_dataset
from tests import logs
from tests.logs import listed

TRAIN, TEST = logs.ring()
LOG = logs.frame(TRAIN, TEST)
LATER = logs.START + 10**5
both_models = pytest.mark.parametrize("model", ["intent-vote", "sknn"])


@pytest.fixture(scope="module")
def workspaces(tmp_path_factory):
    """A workspace with the model's run on LOG, trained only once."""

    @functools.cache
    def of(model):
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("SESSREC_HOME", str(folder := tmp_path_factory.mktemp(model)))
            logs.trained(LOG, model)
        return folder

    return of


@pytest.fixture
def trained(workspaces, home):
    def copied(model):
        shutil.copytree(workspaces(model), home)
        return sessrec.load("run", device="cpu")

    return copied


def new_log(sessions):
    log = logs.frame(sessions).drop(columns="split")
    return log.assign(session_id="new-" + log["session_id"])


NEWS = new_log([(LATER + n, ["i3", "novel", "other novel"]) for n in range(30)])


@both_models
def test_new_items_are_recommended_through_votes_and_repeats(trained, model):
    old = trained(model)
    before = logs.all_scores(old, ["i3"])
    catalog = pd.DataFrame({"item_id": ["novel"], "name": ["A novel"]})
    sessrec.extend("run", NEWS, name="more", catalog=catalog)
    answer = sessrec.explain("more", ["i3"], top=10)
    best = answer.recommendations.set_index("item")
    assert best.loc["novel", "name"] == "A novel"
    parts = answer.parts(["novel"])
    assert parts["value"].sum() == pytest.approx(best.loc["novel", "score"], abs=1e-3)
    voters = answer.neighbors["session"][
        parts.loc[parts["value"] != 0, "neighbor"].clip(lower=0).unique()[1:]
    ]
    assert len(voters) > 20 and voters.str.startswith("new-").all()

    only_new = sessrec.explain("more", ["novel"], top=3)
    assert not only_new.unknown_items and "other novel" in set(only_new.recommendations["item"])
    assert logs.all_scores("run", ["i3"]).equals(before)


def test_a_new_item_in_the_session_needs_no_votes(trained):
    sessrec.extend(trained("intent-vote"), NEWS, name="more")
    scores = [
        logs.all_scores("more", [first, "i20"], settings={"k": 0})
        for first in ("novel", "other novel")
    ]
    assert scores[0]["novel"] > scores[1]["novel"] + 1


@both_models
def test_sessions_from_the_future_change_no_earlier_score(trained, model):
    old = trained(model)
    many = new_log([(LATER + n, ["i3", f"novel {n}"]) for n in range(300)])
    more = sessrec.extend(old, many, name="more")
    before, after = (logs.all_scores(run, ["i3", "i4"], at=LATER) for run in (old, more))
    pd.testing.assert_series_equal(after[before.index], before, atol=1e-4)
    assert "extends run" in more.describe() and more.info.data_hash != old.info.data_hash


def test_an_extended_sknn_is_one_trained_on_both_logs():
    more = sessrec.extend(logs.trained(LOG, "sknn"), NEWS, name="more")
    whole = logs.trained(pd.concat([LOG, NEWS.assign(split="train")]), "sknn", "whole")
    assert more.dataset.fingerprint == whole.dataset.fingerprint


def test_known_sessions_count_once_and_indexed_ones_leave_the_test_set():
    old = logs.trained(LOG, "sknn")
    overlap = LOG[LOG["session_id"].isin(["train0", "test0"])].drop(columns="split")
    more = sessrec.extend(old, overlap, name="more").dataset
    assert (len(more.train), len(more.test)) == (len(TRAIN) + 1, len(TEST) - 1)


def test_a_catalog_names_old_items_too_and_keeps_what_it_leaves_out():
    run = logs.trained(LOG, "sknn")
    for number, about in enumerate([{"name": "Tent"}, {"category": "Camping"}]):
        catalog = pd.DataFrame({"item_id": ["i3"], **about})
        run = sessrec.extend(run, NEWS[3 * number :][:3], name=f"r{number}", catalog=catalog)
    best = sessrec.recommend(run, ["i3"], top=1)
    assert best.loc[0, ["item", "name", "category"]].tolist() == ["i3", "Tent", "Camping"]


def test_without_times_new_sessions_are_the_latest():
    old = logs.trained(logs.frame([(0, "ab"), (0, "ac")]).drop(columns="time"), "sknn")
    more = sessrec.extend(old, new_log([(0, "ad")]).drop(columns="time"), name="more")
    assert sessrec.explain(more, ["a"]).neighbors["session"].tolist() == [
        "new-train0",
        "train1",
        "train0",
    ]


@pytest.mark.parametrize(
    ("model", "log", "message"),
    [
        ("icm-sr", NEWS, "cannot take new sessions"),
        ("narm", NEWS, "no index"),
        ("sknn", NEWS.drop(columns="time"), "--time"),
        ("sknn", NEWS.assign(session_id="train1"), "already has a session 'train1'"),
        ("sknn", LOG.assign(time=LOG["time"] + 1), "other clicks or times"),
        ("sknn", LOG, "Give it new ones"),
    ],
)
def test_mistakes_store_nothing(home, model, log, message):
    logs.trained(LOG, model, **({"epochs": 1} if logs.is_neural(model) else {}))
    with pytest.raises(SessrecError, match=message):
        sessrec.extend("run", log, name="more")
    assert [folder.name for folder in (home / "runs").iterdir()] == ["run"]


@given(
    st.lists(
        st.tuples(st.sampled_from("uv"), st.sampled_from("abc"), st.sampled_from([7, 61, 2000])),
        min_size=3,
        max_size=12,
    ),
    st.data(),
    st.sampled_from(["session_id", "user_id"]),
    st.booleans(),
)
def test_a_log_in_two_windows_is_the_log_read_at_once(rows, data, visitor, collapse):
    log = pd.DataFrame(rows, columns=[visitor, "item_id", "time"])
    log["time"] = logs.START + log["time"].cumsum()
    # A last visitor, so that the second window always brings something.
    log.loc[len(log)] = ["w", "a", log["time"].max() + 1]
    stop = data.draw(st.integers(1, len(rows)))
    first = load_sessions(log[:stop], collapse_repeats=collapse)
    second = load_sessions(log[data.draw(st.integers(0, stop)) :], first)
    both, at_once = extended(first, second, None), load_sessions(log, collapse_repeats=collapse)
    assert listed(both) == listed(at_once)
    assert both.fingerprint == at_once.fingerprint


SHOP = pd.DataFrame(
    [
        ("inv1", "c1", "view", "a", "13/03/2024 10:00:01"),
        ("inv1", "c1", "sort", "Price", "13/03/2024 10:00:02"),
        ("inv1", "c1", "view", "b", "13/03/2024 10:00:03"),
        ("inv1", "c1", "view", "b", "13/03/2024 10:00:04"),
        ("inv2", "c1", "view", "b", "13/03/2024 10:01:01"),
        ("inv2", "c1", "view", "a", "13/03/2024 10:01:02"),
    ],
    columns=["invoice", "customer_id", "kind", "code", "when"],
).assign(product_id="other", position=[9, 8, 7, 6, 5, 4])
TONIGHT = SHOP.assign(
    invoice=SHOP["invoice"] + "x", when=SHOP["when"].str.replace("13/03", "01/04")
).replace({"code": {"a": "new"}})
SHOP_OPTIONS = {"session": "invoice", "item": "code", "time": "when", "order": "", "event": "kind"}


@pytest.fixture
def shop():
    catalog = pd.DataFrame({"item_id": ["a", "new", "newer"], "name": ["A", "New", "Newer"]})
    options = {**SHOP_OPTIONS, "events": ["view"], "collapse_repeats": True}
    sessrec.import_log(SHOP, name="shop", catalog=catalog, **options)
    return sessrec.train("shop", name="run", model="sknn")


def test_later_files_are_read_as_the_import_was(shop):
    more = sessrec.extend("run", TONIGHT, name="more").dataset
    assert listed(more)["inv1x"] == ["new", "b"] and listed(more)["inv2x"] == ["b", "new"]
    assert more.summary()["period"]["train"][1] == "2024-04-01T10:01:02Z"
    assert describe(more.summary())[0] == "6 rows read = 4 kept + 2 dropped"
    asked = sessrec.recommend_all("more", TONIGHT, exclude_seen=True)
    assert asked[["session_id", "item"]].to_numpy().tolist() == [["inv1x", "a"], ["inv2x", "a"]]

    told = sessrec.extend(shop, TONIGHT, name="told", events="view,sort", collapse_repeats=False)
    assert listed(told.dataset)["inv1x"] == ["new", "Price", "b", "b"]
    plain = pd.DataFrame({"session_id": ["s"], "item_id": "a"})
    assert len(sessrec.recommend_all(shop, plain))
    with pytest.raises(SessrecError, match="no column 'invoice'"):
        sessrec.extend(shop, TONIGHT.drop(columns="invoice"), name="other")


def test_the_catalog_names_items_that_come_nights_later(shop):
    sessrec.extend("run", TONIGHT, name="more")
    later = TONIGHT.assign(invoice=TONIGHT["invoice"] + "y").replace({"code": {"new": "newer"}})
    names = sessrec.extend("more", later, name="most").dataset.items.names
    assert [names[item] for item in ("a", "new", "newer")] == ["A", "New", "Newer"]


def test_a_dataset_of_the_first_release_gives_what_its_account_holds(shop):
    reading = {key: value for key, value in shop.dataset.reading.items() if key != "options"}
    reading["files"][0]["columns"].pop("user")  # It read users only if they were named.
    save_dataset(replace(shop.dataset, reading=reading), "old")
    with pytest.raises(SessrecError, match="Name them with --events"):
        load_sessions(TONIGHT, load_dataset("old"))
    found = load_sessions(TONIGHT.drop(columns="position"), load_dataset("old"), events="view")
    assert listed(found) == {"inv1x": ["new", "b"], "inv2x": ["b", "new"]}


def test_sessions_that_the_first_release_stored_as_floats_are_found_again():
    dataset = load_log(LOG.assign(session_id=LOG["session_id"].factorize()[0]))
    dataset = replace(dataset, session_ids=dataset.session_ids + ".0")
    tonight = LOG.assign(session_id=LOG["session_id"].factorize()[0] * 1.0).drop(columns="split")
    assert len(extended(dataset, load_sessions(tonight, dataset), None).sessions.items) == len(LOG)


def test_seconds_are_not_read_in_the_imports_milliseconds():
    dataset = load_log(LOG.assign(time=1000 * LOG["time"]), time_format="ms")
    assert load_sessions(NEWS, dataset).sessions.ended[0] == LATER


def test_a_new_kind_of_event_is_asked_about():
    dataset = load_log(LOG.assign(event="view"))
    with pytest.raises(SessrecError, match="such as 'impression'"):
        load_sessions(NEWS.assign(event="impression"), dataset)


def test_a_wrong_clock_does_not_move_the_runs_present():
    old = logs.trained(LOG, "stan")
    odd = new_log([(LATER + 700 * 86_400, ["i3", "odd"])]).assign(session_id="odd")
    clean = sessrec.extend(old, NEWS, name="clean")
    with_odd = sessrec.extend(old, pd.concat([NEWS, odd]), name="with-odd")
    assert with_odd.dataset.fingerprint == clean.dataset.fingerprint

    sessrec.extend(clean, odd, name="odd-alone")
    before, after = (logs.all_scores(run, ["i3"]) for run in (clean, "odd-alone"))
    pd.testing.assert_series_equal(after[before.index], before)
    next_week = odd.assign(session_id="next week", time=LATER + 7 * 86_400)
    assert sessrec.extend("odd-alone", next_week, name="next").now() == LATER + 7 * 86_400 + 1
