"""The baselines against hand-worked cases and plain transcriptions of their papers."""

from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import sessrec
from sessrec.data.sessions import Prefixes
from sessrec.ingest.loading import load_log
from sessrec.modeling.nn.item_table import ItemTable
from sessrec.models.baselines.stan import Stan, StanConfig
from sessrec.training.loss import bpr
from tests import logs
from tests.transcriptions import (
    Transcription,
    cosine,
    nearest_sessions,
    random_model,
    sigmoid,
    softmax,
)

DATA = load_log(logs.frame(*logs.ring(sessions=70, items=15)))
LOG = [(end, list(DATA.train[[row]].items)) for row, end in enumerate(DATA.train.ended)]
SMALL = logs.frame([(1, "aab"), (2, "bc"), (3, "abd"), (4, "e")], [(5, "ce"), (6, "cb")])
sessions = st.lists(st.integers(0, 5), min_size=1, max_size=9)
times = st.sampled_from([LOG[0][0], LOG[5][0], LOG[-1][0] + 1])


def test_pop_is_the_share_of_clicks():
    scores = logs.all_scores(logs.trained(SMALL, "pop"), ["e"])
    assert scores.tolist() == pytest.approx(np.array([3, 3, 1, 1, 1]) / 9)


def test_s_pop_counts_the_session_and_then_goes_by_popularity():
    best = sessrec.recommend(logs.trained(SMALL, "s-pop"), list("edcd"))
    assert list(zip(best["item"], best["score"], strict=True)) == [
        ("d", 2), ("c", 1), ("e", 1), ("a", 0), ("b", 0)
    ]  # fmt: skip


def test_item_knn_is_the_shrunk_cosine_with_the_last_click():
    scores = logs.all_scores(logs.trained(SMALL, "item-knn", shrinkage=1), ["c", "a"])
    assert scores.tolist() == pytest.approx([2 / 3, 2 / 12**0.5, 0, 1 / 6**0.5, 0])


@pytest.mark.parametrize("model", ["item-knn", "sknn", "stan"])
def test_an_item_without_a_vote_fills_the_list_but_is_no_hit(model):
    run = logs.trained(SMALL, model)
    answer = sessrec.explain(run, ["c"])
    assert answer.recommendations["item"].tolist()[2:] == ["a", "d", "e"]
    assert (answer.filler_count, answer.rank_of("e")) == (3, None)
    assert "ends with 3 items without a vote" in answer.notice
    result = sessrec.evaluate(run).iloc[0]
    assert (result["recall@20"], result["coverage@20"]) == (0.5, 2 / 5)


def check(model, equations, session, time=LOG[-1][0] + 1):
    """Every prefix in one batch, since they share work."""
    stops = np.arange(1, len(session) + 1)
    prefixes = Prefixes(np.array(session), 0 * stops, stops, np.full(len(stops), time))
    prediction = model.predict(prefixes)
    for row, stop in enumerate(stops):
        expected = equations(session[:stop])
        np.testing.assert_allclose(prediction.scores[row], expected, atol=2e-4)
        parts = prediction.trace(row).values(np.arange(len(expected)))
        np.testing.assert_allclose(parts.sum(1), expected, atol=2e-4)


@given(sessions, times)
def test_stan(session, time):
    config = StanConfig(k=6, click_decay=1.5, age_decay_days=0.03, distance_decay=2)

    def equations(own):
        weight = {item: np.exp((at + 1 - len(own)) / 1.5) for at, item in enumerate(own)}
        norm, found = np.linalg.norm(list(weight.values())), []
        for ended, items in LOG:
            if ended < time and (shared := set(own) & set(items)):
                similarity = sum(map(weight.get, shared)) / norm / len(set(items)) ** 0.5
                recency = np.exp((ended - time) / (0.03 * 86400))
                found.append((similarity * recency, recency, items, max(shared, key=weight.get)))
        scores, found = np.zeros(DATA.items.known), sorted(found, reverse=True)[:6]
        for vote, _, items, anchor in found:
            place = {item: at for at, item in enumerate(items)}
            for item, at in place.items():
                scores[item] += vote * np.exp(-abs(at - place[anchor]) / 2)
        return scores / found[0][1] if found else scores

    check(Stan(config, DATA.items.known, True).indexed(DATA.train), equations, session, time)


def test_stan_answers_the_same_years_later():
    run = logs.trained(logs.frame(*logs.ring()), "stan", age_decay_days=0.1)
    assert logs.all_scores(run, ["i3"], at="2100-01-01").equals(logs.all_scores(run, ["i3"]))


@pytest.mark.parametrize("recipe", ["paper", "fast"])
@given(session=sessions)
def test_sr_gnn(recipe, session):
    model = random_model("sr-gnn", recipe, {}, DATA)
    plain = Transcription(model, "narm")
    w = {key.removeprefix("encoder.update."): value for key, value in plain.w.items()}

    def equations(own):
        edges = np.zeros((DATA.items.known,) * 2)
        for edge, count in Counter(pairwise(own)).items():
            edges[edge] = count
        nodes = {}
        for item in set(own):
            message = [
                plain.linear(f"encoder.{name}", row / max(row.sum(), 1) @ plain.inputs)
                for name, row in (("incoming", edges[:, item]), ("outgoing", edges[item]))
            ]
            ar, az, an = np.split(w["weight_ih"] @ np.concatenate(message) + w["bias_ih"], 3)
            vr, vz, vn = np.split(w["weight_hh"] @ plain.inputs[item] + w["bias_hh"], 3)
            keep = sigmoid(az + vz)
            new = np.tanh(an + sigmoid(ar + vr) * vn)
            nodes[item] = keep * plain.inputs[item] + (1 - keep) * new
        last = nodes[own[-1]]
        whole = plain.attend(plain.linear("encoder.query", last), map(nodes.get, own))
        return plain.scores(plain.linear("readout", np.concatenate([last, whole])))

    check(model, equations, session)


@given(sessions)
def test_fpmc(session):
    model = random_model("fpmc", "paper", {}, DATA)
    w = Transcription(model, "narm").w
    check(model, lambda own: w["embedding.weight"] @ w["as_last.weight"][own[-1]], session)


def test_bpr_by_hand():
    torch.manual_seed(0)
    table = ItemTable(2, 1, unit_length=False, is_sparse=False)
    table.weight.data = torch.tensor([[3.0], [1.0]])
    loss = bpr(table, torch.ones(20_000, 1), torch.zeros(20_000, dtype=torch.long))
    assert loss.item() == pytest.approx(-np.log([0.5, sigmoid(2)]).mean(), abs=0.01)


@given(sessions, times)
def test_rnn_knn(session, time):
    model = random_model("rnn-knn", "paper", {"k": 4, "knn_share": 0.3}, DATA)
    plain = Transcription(model, "narm")

    def equations(own):
        scores = 0.7 * softmax(plain.scores(plain.linear("readout", plain.gru_states(own)[-1])))
        nearest, cosines = nearest_sessions(own, time, LOG, 4)
        for number, similarity in zip(nearest, cosines, strict=True):
            scores[list(set(LOG[number][1]))] += 0.3 * similarity / sum(cosines)
        return scores

    check(model, equations, session, time)


@pytest.mark.parametrize("time", [LOG[0][0], LOG[1][0], LOG[-1][0] + 1])
def test_csrm(time):
    model = random_model("csrm", "paper", {"k": 7, "memory": 40}, DATA)
    plain = Transcription(model, "narm")
    past = [items[:n] for ended, items in LOG if ended < time for n in range(1, len(items))]
    memory = [plain.narm(prefix)[1] for prefix in past[-40:]]

    def equations(own):
        whole, local = plain.narm(own)
        if not memory:
            return plain.scores(plain.current(own))
        nearest = sorted(memory, key=lambda stored: -cosine(local, stored))[:7]
        outer = softmax(np.array([cosine(local, stored) for stored in nearest])) @ nearest
        gate = sigmoid(plain.linear("head", np.concatenate([whole, local, outer])))
        mixed = gate * np.concatenate([whole, local]) + (1 - gate) * np.tile(outer, 2)
        return plain.scores(plain.linear("readout", mixed))

    check(model, equations, [3, 1, 3, 7], time)
