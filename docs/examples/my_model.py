"""Two models in a file of their own. List it in $SESSREC_PLUGINS to use them."""

import numpy as np
import scipy.sparse
import torch
from torch import nn

from sessrec.plugins import (
    Config,
    EncoderRecommender,
    Field,
    ItemScorer,
    NeuralConfig,
    PaddedEncoder,
    register,
)


class MyConfig(NeuralConfig):
    hidden: int = Field(32, ge=1)
    """Width of the layer that weighs the clicks."""


class WeightedMean(PaddedEncoder):
    LABELS = ("last click", "weighted clicks")

    def __init__(self, config):
        super().__init__(config)
        self.weigh = nn.Sequential(
            nn.Linear(config.dim, config.hidden), nn.ReLU(), nn.Linear(config.hidden, 1)
        )

    def forward(self, clicks, mask):
        last = clicks[torch.arange(len(clicks)), mask.sum(1) - 1]
        weights = self.weigh(clicks).masked_fill(~mask[:, :, None], -torch.inf).softmax(1)
        return torch.stack([last, (weights * clicks).sum(1)], 1)


@register("my-model")
class MyModel(EncoderRecommender):
    """The last click, and a weighted mean of all clicks."""

    CONFIG = MyConfig
    ENCODER = WeightedMean


class MarkovConfig(Config):
    SCORING = ("popularity_weight",)

    popularity_weight: float = Field(0.1, ge=0)
    """How much an item's share of all clicks adds to its score."""


@register("my-markov")
class Markov(ItemScorer):
    """How often each item followed the last click."""

    CONFIG = MarkovConfig

    def fit(self, sessions, context):
        sequences = list(sessions.item_sequences())
        self.arrays["before"] = np.concatenate([items[:-1] for items in sequences])
        self.arrays["after"] = np.concatenate([items[1:] for items in sequences])
        clicks = np.bincount(sessions.items, minlength=self.item_count)
        self.arrays["popularity"] = clicks / clicks.sum()

    def build_index(self, since):
        pairs = self.arrays["before"], self.arrays["after"]
        shape = self.item_count, self.item_count
        self.transitions = scipy.sparse.csr_array((np.ones(len(pairs[0])), pairs), shape)

    def score_items(self, clicks):
        counts = self.transitions[[clicks[-1]]].toarray()[0]
        return {
            "followed the last click": counts / max(counts.sum(), 1),
            "popularity": self.config.popularity_weight * self.arrays["popularity"],
        }
