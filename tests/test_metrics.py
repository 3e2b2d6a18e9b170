import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from sessrec.evaluation import metrics, ranks
from sessrec.models.base import Prediction


def test_metrics_by_hand():
    result = metrics.overall(np.array([1, 7, 20, 50, ranks.MISS]))
    assert list(result) == list(metrics.METRICS)
    assert [result[f"recall@{n}"] for n in (5, 10, 20)] == pytest.approx([0.2, 0.4, 0.6])
    assert result["mrr@20"] == pytest.approx((1 + 1 / 7 + 1 / 20) / 5)
    assert result["ndcg@10"] == pytest.approx((1 + 1 / 3) / 5)


def test_groups_average_their_own_examples():
    table = metrics.by_group(np.array([1, 2, 99]), np.array([3, 1, 3]), "length")
    assert table[["length", "examples", "mrr@5"]].to_numpy().tolist() == [[1, 1, 0.5], [3, 2, 0.5]]


def test_equal_scores_give_chance_recall():
    found = ranks.ranks_of(torch.zeros(100, 100), np.arange(100))
    assert metrics.overall(found)["recall@20"] == pytest.approx(0.2)


@given(st.lists(st.sampled_from([-1.0, 0.0, 0.5, 2.0]), min_size=1), st.integers(1, 20))
def test_ranks_and_lists_follow_a_plain_sort(values, top):
    order = sorted(range(len(values)), key=lambda item: (-values[item], item))
    scores = torch.tensor(values)
    assert (
        ranks.top_items(Prediction(scores[None].__getitem__, None), top)[0].tolist() == order[:top]
    )
    for count in (ranks._count_ahead, ranks._count_ahead_on_cpu):
        ahead = count(scores.repeat(len(values), 1), np.array(order))
        assert ahead.tolist() == list(range(len(values)))
        assert count(torch.tensor([[*values, np.nan]]), np.array([0])) == -1
