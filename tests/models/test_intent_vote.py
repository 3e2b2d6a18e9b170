"""IntentVote against its equations, and what it should learn from logs of known structure."""

import numpy as np
import pytest
import torch

import sessrec
from sessrec.inference.lists import top_lists
from sessrec.inference.ranking import ranks_from_prediction, ranks_from_scores
from sessrec.ingest.loading import load_log
from sessrec.models.intent_vote import rare_items
from sessrec.models.intent_vote.features import COLUMNS
from sessrec.models.intent_vote.model import IntentVote, IntentVoteConfig
from tests import logs
from tests.vote_transcription import VoteTranscription


@pytest.fixture(scope="module")
def data():
    random = np.random.default_rng(0)
    walks = [
        (
            logs.START + 100 * n + 45 * np.arange(length),
            (n * 7 + random.integers(6, size=length)) % 30,
        )
        for n, length in enumerate(random.integers(2, 9, 70))
    ]
    return load_log(logs.frame(walks[:60], walks[60:]))


@pytest.fixture
def model(data):
    """Every weight is random, and two items are new to the encoder."""
    model = IntentVote(
        IntentVoteConfig(dim=8, k=9, intent_items=6, extra_items=7), data.items.known, True
    )
    torch.manual_seed(1)
    for values in model.state_dict().values():
        values.normal_(std=0.3)
    model.mixer.centers[COLUMNS["repeat"].start :] = 0
    model.horizons.copy_(torch.tensor([40, 20, 8, 3]))
    model.time_curve.copy_(torch.tensor([900, 0.2]))
    model.embedding.weight.data[[2, 11]] = 0
    return model.indexed(data.train)


def test_scores_neighbors_and_parts_equal_the_equations(data, model):
    plain, train = VoteTranscription(model), data.train
    log = [(train.ended[row], list(train.items[train.clicks_of(row)])) for row in range(len(train))]
    prefixes = data.sessions.examples().prefixes[::3]
    prediction, counts = model.predict(prefixes), set()
    for row in range(len(prefixes)):
        session = list(prefixes.items[prefixes.starts[row] : prefixes.stops[row]])
        scores, intent, neighbors, votes = plain.intent_vote(session, prefixes.times[row], log)
        trace = prediction.trace(row)
        parts = trace.values(np.arange(len(scores)))
        assert trace.intent.items.tolist() == intent
        for field, values in neighbors.items():
            np.testing.assert_allclose(getattr(trace.neighbors, field), values, atol=1e-4)
        np.testing.assert_allclose(prediction.scores[row], scores, atol=5e-4)
        np.testing.assert_allclose(parts.sum(1), scores, atol=5e-4)
        for item, (_, repeat, popularity, bias, *by_neighbor) in enumerate(parts):
            if item not in votes:
                assert not np.any([repeat, popularity, bias, *by_neighbor])
                continue
            assert bool(repeat) == (item in session)
            assert (np.abs(by_neighbor) > 1e-7).tolist() == votes[item].any(1).tolist()
        counts.add(len(neighbors["sessions"]))
    assert {0, 9} < counts, "the queries should have no, some and k neighbors"


def test_the_shortlist_gives_the_ranks_of_the_whole_catalog(data, model):
    prefixes = data.test.examples().prefixes
    prediction = model.predict(prefixes)
    for item in range(data.items.known + 1):
        targets = np.full(len(prefixes), item)
        np.testing.assert_array_equal(
            ranks_from_prediction(prediction, targets),
            ranks_from_scores(prediction.scores, targets),
        )
    for count in (1, 3, 30):
        expected = prediction.scores[0].argsort(descending=True, stable=True)[:count]
        assert top_lists(prediction, count)[0][0].tolist() == expected.tolist()


def test_a_later_date_changes_nothing_once_every_session_has_ended():
    run = logs.trained(logs.frame(*logs.ring()), "intent-vote")
    assert logs.all_scores(run, ["i3"]).equals(logs.all_scores(run, ["i3"], at="2090-01-01"))


def test_it_learns_a_habit_that_no_item_predicts():
    """Visitors go round three items of 120, drawn at random, again and again: too many for
    vectors of four numbers to tell apart."""
    random = np.random.default_rng(0)
    walks = [(at, [*random.choice(120, 3, replace=False)] * 3) for at in range(600)]
    log = logs.frame(walks[:550], walks[550:])
    mixed, bare = (
        sessrec.evaluate(logs.trained(log, "intent-vote", f"k{k}", k=k, dim=4), by="length")[
            "mrr@20"
        ][3:]
        for k in (200, 0)
    )
    assert mixed.min() > 0.97 and mixed.mean() > bare.mean() + 0.05


@pytest.mark.parametrize("unit", [60, 86_400])
def test_the_half_life_comes_from_the_log(unit):
    """What follows each of five items changes every 50 sessions."""
    walks = [(logs.START + unit * n, [f"a{n % 5}", f"b{n % 5}-{n // 50 % 9}"]) for n in range(900)]
    run = logs.trained(logs.frame(walks), "intent-vote")
    half_life, floor = run.model().time_curve.tolist()
    assert unit < half_life < 100 * unit and floor < 0.5
    by_age = sessrec.explain(run, ["a1"]).neighbors.sort_values("age_seconds")["time_weight"]
    assert by_age.is_monotonic_decreasing and by_age.iloc[0] > 2 * by_age.iloc[-1]


def test_it_does_no_harm_where_most_items_are_seen_once():
    random = np.random.default_rng(0)
    walks = [(at, [at % 7, *random.integers(7, 3000, 2), at % 7 + 1]) for at in range(700)]
    log = logs.frame(walks[:600], walks[600:])
    mixed, bare = (logs.trained(log, "intent-vote", f"k{k}", k=k) for k in (200, 0))
    assert torch.equal(mixed.model().table, bare.model().table)
    assert (
        sessrec.evaluate(mixed)["recall@20"].item()
        >= sessrec.evaluate(bare)["recall@20"].item() - 0.01
    )


def filtered_log(least):
    """Sessions of two clicks, then the papers' filter. The second click is pure chance."""
    random = np.random.default_rng(0)
    log = logs.frame([(at, [f"a{at % 3}", random.integers(900)]) for at in range(3600)])
    log.loc[log["time"] >= 3240, "split"] = "test"
    return log[log.groupby("item_id")["item_id"].transform("size") >= least]


def test_a_popularity_filter_is_found_where_there_is_one():
    draws = np.random.default_rng(0).zipf(1.3, 60_000) % 20_000
    for least in (1, 3, 5, 10):
        kept = draws[np.bincount(draws)[draws] >= least]
        sessions = load_log(logs.frame([(0, kept)], [(1, "ab")])).train
        assert rare_items.threshold(sessions) == least


def test_items_that_a_filter_promises_more_clicks_get_no_boost(monkeypatch):
    def boost(name):
        run = logs.trained(filtered_log(5), "intent-vote", name, intent_items=2000)
        items = run.dataset.items.table.query("0 < train_clicks < 20").set_index("item_id")
        parts = sessrec.explain(run, ["a0"]).parts(list(items.index))
        scores = parts.groupby("item")["value"].sum()[items.index]
        return scores[items["train_clicks"] < 5].mean() - scores[items["train_clicks"] >= 5].mean()

    guarded = boost("guarded")
    monkeypatch.setattr(rare_items, "threshold", lambda _: 1)
    assert guarded < 0.2 and boost("unguarded") > 0.5


def test_without_refit_the_encoder_never_learns_the_validation_sessions():
    train, _ = logs.ring(100)
    turned = train[:-9] + [(times, items[::-1]) for times, items in train[-9:]]
    for refit in (True, False):
        first, second = (
            logs.trained(logs.frame(log), "intent-vote", f"{name}{refit}", refit=refit)
            .model()
            .table
            for name, log in [("a", train), ("b", turned)]
        )
        assert torch.equal(first, second) != refit
