"""Ranks and top lists against a plain sort."""

import numpy as np
import torch
from hypothesis import given
from hypothesis import strategies as st

from sessrec.inference import ranking
from sessrec.inference.lists import top_lists
from sessrec.modeling.prediction import Prediction


@given(st.lists(st.sampled_from([-1.0, 0.0, 0.5, 2.0]), min_size=1), st.integers(1, 20))
def test_ranks_and_lists_follow_a_plain_sort(values, top):
    order = sorted(range(len(values)), key=lambda item: (-values[item], item))
    scores = torch.tensor(values)
    prediction = Prediction(scores.repeat(2, 1).__getitem__, None)
    for count in (top, 1000):
        assert top_lists(prediction, count)[0].tolist() == [order[:count]] * 2
    for count in (ranking._count_ahead, ranking._count_ahead_on_cpu):
        ahead = count(scores.repeat(len(values), 1), np.array(order))
        assert ahead.tolist() == list(range(len(values)))
        assert count(torch.tensor([[*values, np.nan]]), np.array([0])) == -1
