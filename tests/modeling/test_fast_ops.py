"""Each hand-tuned routine against the plain library call that it stands for."""

import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array
from torch.nn.utils.rnn import pack_sequence

from sessrec.data.sessions import Prefixes
from sessrec.inference.lists import top_lists
from sessrec.inference.ranking import MISS, ranks_from_prediction
from sessrec.modeling.fast_ops.dropout import dropout
from sessrec.modeling.fast_ops.gru import gru_states, plain_gru_states
from sessrec.modeling.fast_ops.products import dot_products
from sessrec.modeling.fast_ops.top_k import top_k
from sessrec.modeling.nn.packing import pack_batches
from sessrec.modeling.sparse_scores import from_votes
from sessrec.neighbors.kernels import kth_largest
from sessrec.neighbors.threads import parallel_for
from sessrec.once import cached_once


@pytest.mark.parametrize("way", [gru_states, plain_gru_states])
@given(st.lists(st.integers(1, 7), min_size=1, max_size=6))
def test_gru_has_the_states_and_gradients_of_pytorchs(way, lengths):
    torch.manual_seed(0)
    gru = torch.nn.GRU(4, 4).double()
    packed = pack_sequence([torch.randn(n, 4).double() for n in lengths], enforce_sorted=False)
    clicks, pulls = packed.data.requires_grad_(), torch.randn_like(packed.data)
    results = [
        (states, torch.autograd.grad(states, [clicks, *gru.parameters()], pulls))
        for states in (gru(packed)[0].data, way(gru, clicks, packed.batch_sizes.tolist()))
    ]
    torch.testing.assert_close(*results)


@given(
    st.lists(st.tuples(st.sampled_from([0, 10, 20]), st.integers(1, 6)), min_size=1),
    st.integers(1, 5),
)
def test_batches_pair_each_prefix_with_its_latest_clicks(spans, size):
    starts, lengths = np.array(spans).T
    prefixes = Prefixes(np.arange(30), starts.copy(), starts + lengths, np.zeros(len(spans)))
    found = []
    for batch in pack_batches(prefixes, size, 3, torch.device("cpu")):
        steps = batch.items.split(batch.step_sizes)
        assert all(torch.equal(a[: len(b)] + 1, b) for a, b in pairwise(steps))
        for prefix, last in enumerate(batch.items[batch.last].tolist()):
            found.append((last, batch.items[batch.attended[batch.owners == prefix]].tolist()))
    assert found == [(at + n - 1, list(range(at, at + n))[-3:]) for at, n in spans]


@pytest.mark.parametrize("has_onednn", [True, False])
@pytest.mark.parametrize("queries", [1, 2, 50])
def test_dot_products_equal_a_matrix_product(queries, has_onednn, monkeypatch):
    torch.manual_seed(0)
    left, table = torch.randn(queries, 24), torch.randn(3001, 24)
    if not has_onednn:
        monkeypatch.setattr(torch.backends.mkldnn, "is_available", lambda: False)
        monkeypatch.delattr(torch.nn.functional, "conv2d")
    torch.testing.assert_close(dot_products(left, table), left @ table.T, atol=1e-4, rtol=0)


@pytest.mark.parametrize("decimals", [6, 0, -1])
@pytest.mark.parametrize("k", [0, 7, 100, 300, 2000])
def test_top_k_equals_a_stable_sort(decimals, k):
    scores = torch.randn(40, 1013, generator=torch.Generator().manual_seed(0))
    scores = scores.round(decimals=decimals)
    scores[0, -1] = 9  # Past the last whole group.
    scores[1, 3:] = -torch.inf
    expected = tuple(column[:, :k] for column in scores.sort(descending=True, stable=True))
    torch.testing.assert_close(top_k(scores, k), expected)
    scores[35, 500] = torch.nan
    assert top_k(scores, k)[0].isnan().any() == bool(k)


@given(st.lists(st.integers(0, 2**31 - 1), min_size=1), st.data())
def test_kth_largest(values, data):
    k = data.draw(st.integers(1, len(values)))
    assert kth_largest(np.array(values, np.int32), k) == sorted(values)[-k]


def test_dropout_drops_its_share_and_keeps_the_mean():
    torch.manual_seed(0)
    kept = dropout(torch.ones(1001, 99), 0.3)
    assert [(kept == 0).float().mean(), kept.mean()] == pytest.approx([0.3, 1], abs=0.01)


def test_threads_cover_every_row_and_leave_the_thread_count_alone(two_threads):
    counts, seen, reports = [torch.get_num_threads()], np.zeros(25), []
    parallel_for(lambda rows: seen[rows].__iadd__(1), 25, 10, reports.append)
    later = threading.Thread(target=lambda: counts.append(torch.get_num_threads()))
    later.start()
    later.join()
    assert (seen == 1).all() and reports == [10, 20, 25]
    assert counts == [torch.get_num_threads()] * 2
    with pytest.raises(ZeroDivisionError):
        parallel_for(lambda rows: 1 / (rows.start - 10), 25, 10)


def test_many_callers_at_once_leave_the_thread_count_alone(two_threads):
    def call(_):
        seen = np.zeros(25)
        parallel_for(lambda rows: seen[rows].__iadd__(1), 25, 10)
        return seen

    with ThreadPoolExecutor(20) as pool:
        assert (np.array(list(pool.map(call, range(60)))) == 1).all()
    with ThreadPoolExecutor(1) as later:
        assert later.submit(torch.get_num_threads).result() == torch.get_num_threads()


class Lazy:
    def __init__(self, compute):
        self.compute = compute

    @cached_once
    def value(self):
        return self.compute()


def test_once_computes_for_one_thread_of_an_object_and_for_all_objects_together():
    asking, computing = threading.Barrier(20), threading.Barrier(2, timeout=60)
    lazies = [Lazy(lambda: [computing.wait()]) for _ in range(2)]

    def ask(number):
        asking.wait()
        return lazies[number % 2].value

    with ThreadPoolExecutor(20) as pool:
        assert len({*map(id, list(pool.map(ask, range(20))))}) == 2
    assert list(vars(lazies[0])) == ["compute", "value"]


def test_once_tries_again_after_a_failure():
    divisors = [2, 0]
    lazy = Lazy(lambda: 1 / divisors.pop())
    with pytest.raises(ZeroDivisionError):
        _ = lazy.value
    assert lazy.value == lazy.value == 0.5


@given(st.integers(0, 10**6), st.integers(1, 9))
def test_a_few_votes_in_a_large_catalog_rank_as_a_full_sort(seed, count):
    random, votes = np.random.default_rng(seed), np.zeros((6, 500), np.float32)
    votes[:, 10:18] = random.integers(0, 3, (6, 8)) * (random.random((6, 1)) < 0.8)
    prediction, targets = from_votes(csr_array(votes), None), random.choice([*range(9, 19), 500], 6)
    assert prediction.shortlist
    order = np.argsort(-votes, kind="stable")
    assert top_lists(prediction, count)[0].tolist() == order[:, :count].tolist()
    assert ranks_from_prediction(prediction, targets).tolist() == [
        own.tolist().index(target) + 1 if target < 500 and row[target] else MISS
        for own, row, target in zip(order, votes, targets, strict=True)
    ]
