"""Adding sessions to a trained run's index."""

import functools
import shutil

import pandas as pd
import pytest

import sessrec
from sessrec import SessrecError
from tests import logs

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
        ("icm-sr", NEWS, "use intent-vote, sknn or stan"),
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
