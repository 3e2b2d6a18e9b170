import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from sessrec.evaluation import metrics, ranks
from sessrec.inference.lists import top_lists
from sessrec.modeling.recommender import Prediction


def test_metrics_by_hand():
    result = metrics.overall(np.array([1, 7, 20, 50, ranks.MISS]))
    assert list(result) == list(metrics.METRICS)
    assert [result[f"recall@{n}"] for n in (5, 10, 20)] == pytest.approx([0.2, 0.4, 0.6])
    assert result["mrr@20"] == pytest.approx((1 + 1 / 7 + 1 / 20) / 5)
    assert result["ndcg@10"] == pytest.approx((1 + 1 / 3) / 5)


def test_equal_scores_give_chance_recall():
    found = ranks.ranks_of(torch.zeros(100, 100), np.arange(100))
    assert metrics.overall(found)["recall@20"] == pytest.approx(0.2)


@given(st.lists(st.sampled_from([-1.0, 0.0, 0.5, 2.0]), min_size=1), st.integers(1, 20))
def test_ranks_and_lists_follow_a_plain_sort(values, top):
    order = sorted(range(len(values)), key=lambda item: (-values[item], item))
    scores = torch.tensor(values)
    prediction = Prediction(scores.repeat(2, 1).__getitem__, None)
    for count in (top, 1000):
        assert top_lists(prediction, count)[0].tolist() == [order[:count]] * 2
    for count in (ranks._count_ahead, ranks._count_ahead_on_cpu):
        ahead = count(scores.repeat(len(values), 1), np.array(order))
        assert ahead.tolist() == list(range(len(values)))
        assert count(torch.tensor([[*values, np.nan]]), np.array([0])) == -1
