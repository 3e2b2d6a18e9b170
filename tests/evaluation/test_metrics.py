import numpy as np
import pytest
import torch

from sessrec.evaluation import metrics
from sessrec.inference import ranking


def test_metrics_by_hand():
    result = metrics.mean_metrics(np.array([1, 7, 20, 50, ranking.MISS]))
    assert list(result) == list(metrics.METRICS)
    assert [result[f"recall@{n}"] for n in (5, 10, 20)] == pytest.approx([0.2, 0.4, 0.6])
    assert result["mrr@20"] == pytest.approx((1 + 1 / 7 + 1 / 20) / 5)
    assert result["ndcg@10"] == pytest.approx((1 + 1 / 3) / 5)


def test_equal_scores_give_chance_recall():
    found = ranking.ranks_from_scores(torch.zeros(100, 100), np.arange(100))
    assert metrics.mean_metrics(found)["recall@20"] == pytest.approx(0.2)
