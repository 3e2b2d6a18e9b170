"""The indexes, against hand-worked cases and brute force."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sessrec
from sessrec.data.arrays import offsets_of
from sessrec.data.sessions import Prefixes, Sessions
from sessrec.models.intent_vote.index import WeightedQueries, WeightedSessionIndex
from sessrec.neighbors.prefix_index import EncodedEntries, PrefixIndex, VectorQueries
from sessrec.neighbors.session_index import SessionIndex
from tests import logs
from tests.transcriptions import nearest_sessions

clicks = st.lists(st.integers(0, 5), min_size=1, max_size=6)


def as_sessions(log):
    ended = np.array([time for time, _ in log], float)
    lengths = np.array([len(items) for _, items in log])
    items = np.concatenate([items for _, items in log])
    return Sessions(items, ended.repeat(lengths), offsets_of(lengths), ended, np.arange(len(log)))


def test_cosine_and_votes_by_hand():
    run = logs.trained(logs.frame([(1, "ab"), (2, "acde"), (3, "xy")]), "sknn")
    answer = sessrec.explain(run, ["a", "b", "a"])
    assert answer.neighbors["similarity"].tolist() == pytest.approx([1, 0.3536], abs=1e-4)
    assert answer.neighbors["age_seconds"].tolist() == [3, 2]
    assert answer.recommendations["item"].tolist() == list("abcdexy")
    expected = [1.3536, 1, 0.3536, 0.3536, 0.3536, 0, 0]
    assert answer.recommendations["score"].tolist() == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("model", ["sknn", "icm-sr", "tscia-narm", "intent-vote"])
def test_only_sessions_that_ended_strictly_before_are_neighbors(model):
    run = logs.trained(logs.frame([(50, "ab"), ([90, 100], "ab"), (150, "ab")]), model)
    assert sessrec.explain(run, ["a"], at=100).neighbors["session"].tolist() == ["train0"]
    too_early = sessrec.explain(run, ["a"], at=50)
    assert too_early.neighbors.empty and "no neighbors" in too_early.notice


@given(
    st.lists(st.tuples(st.integers(0, 6), clicks), min_size=1),
    clicks,
    st.integers(0, 7),
    st.integers(0, 9),
)
def test_session_index_equals_brute_force(log, query, time, k):
    log = sorted(log, key=lambda session: session[0])
    found = SessionIndex(as_sessions(log), 6).search(Prefixes.single(np.array(query), time), k)
    nearest, similarity = nearest_sessions(query, time, log, k)
    assert found.ids[found.ids >= 0].tolist() == nearest
    np.testing.assert_allclose(found.similarity[found.ids >= 0], similarity, rtol=1e-6)


@given(st.lists(clicks, min_size=1), st.lists(clicks, min_size=1), st.integers(1, 9), st.booleans())
def test_prefixes_in_a_row_find_what_each_would_alone(log, asked, k, is_over):
    log, sessions = list(enumerate(log)), as_sessions([(0, [*items, 0]) for items in asked])
    prefixes = sessions.examples().prefixes
    prefixes.times[:] = len(log) if is_over else np.arange(len(prefixes)) // 2
    found = SessionIndex(as_sessions(log), 6).search(prefixes, k)
    for row, ids in enumerate(found.ids):
        query = prefixes.items[prefixes.starts[row] : prefixes.stops[row]]
        assert ids[ids >= 0].tolist() == nearest_sessions(query, prefixes.times[row], log, k)[0]


def test_an_item_reaches_only_its_latest_visible_sessions():
    index = WeightedSessionIndex(
        as_sessions([(0, [0]), *((at, [0, 1]) for at in range(1, 6))]), 2, np.ones(1)
    )
    found = index.search(
        WeightedQueries(np.array([[0]]), np.ones((1, 1), np.float32), np.array([3]), np.array([5])),
        9,
    )
    assert found.ids[found.ids >= 0].tolist() == [4, 3, 2]


@pytest.mark.parametrize(
    ("size", "candidates", "expected"),
    [(None, 1, {2}), (None, 3, {2, 0, 4}), (None, 5, {2, 0, 4, 1, 5}), (3, 9, {4, 5, 3})],
)
def test_candidates_go_by_intent_rank_then_recency_then_filler(size, candidates, expected):
    targets = [1, 2, 1, 3, 2, 3]
    memory = PrefixIndex(as_sessions([(at, [0, item]) for at, item in enumerate(targets)]), 4)
    same = np.ones((6, 2), np.float32)
    windows = memory.windows(np.array([9.0]), size)
    found = memory.search(
        VectorQueries(
            same[:1], np.array([[1, 2]]), windows, EncodedEntries.of(0, same), candidates
        ),
        9,
    )
    assert found.ids[0].tolist() == sorted(expected, reverse=True)


def test_threads_that_ask_for_a_larger_memory_share_one_encoding(monkeypatch):
    run = logs.trained(logs.frame(*logs.ring(100)), "icm-sr", memory=20)
    encode, encoded = run.model().encode, []

    def counted(prefixes):
        encoded.append(len(prefixes))
        return encode(prefixes)

    def ask(_):
        return sessrec.explain(run, ["i3"], settings={"memory": "all"}).trace.neighbors.funnel[0]

    monkeypatch.setattr(run.model(), "encode", counted)
    with ThreadPoolExecutor(20) as pool:
        (memory,) = set(pool.map(ask, range(20)))
    assert sorted(encoded) == [1] * 20 + [memory.entries] and memory.entries > 20
