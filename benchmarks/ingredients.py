"""What each of IntentVote's ingredients is worth, as a Markdown table of test figures.

    python benchmarks/ingredients.py DATASET

All rows share one encoder. For each, the mixer is fitted again without the ingredient.
"""

import argparse

import numpy as np
import torch

from sessrec.evaluation import metrics
from sessrec.evaluation.ranks import rank_examples
from sessrec.modeling.devices import choose_device
from sessrec.modeling.recommender import FitContext
from sessrec.models.intent_vote import mixer_training
from sessrec.models.intent_vote.candidates import SESSION_FEATURES
from sessrec.models.intent_vote.features import COLUMNS, CONTEXT_COUNT, FEATURE_COUNT
from sessrec.models.intent_vote.mixer import Mixer
from sessrec.models.intent_vote.model import IntentVote, IntentVoteConfig
from sessrec.models.intent_vote.training import train_encoder
from sessrec.workspace.datasets import load_dataset

VOTES, CONTEXT = COLUMNS["votes"].start, len(SESSION_FEATURES)
# The columns of the features and of the context that each row leaves out.
LEFT_OUT = {
    "Everything": ([], []),
    "No votes": (COLUMNS["votes"], slice(CONTEXT, CONTEXT + 4)),
    "No votes by order of clicks": (slice(VOTES + 4, VOTES + 8), []),
    "No votes through the intent": (slice(VOTES + 8, None), []),
    "No repeats": (COLUMNS["repeat"], slice(CONTEXT)),
    "No popularity": (COLUMNS["popularity"], [CONTEXT + 4]),
}


class Experiment:
    def __init__(self, data, **settings):
        torch.manual_seed(0)
        self.data = data
        self.model = IntentVote(IntentVoteConfig(**settings), data.items.known, data.timed)
        self.model.to(choose_device())
        self.context = FitContext(np.random.default_rng(0))
        self.examples = train_encoder(self.model, data.train, self.context)

    def fit_without(self, features, context):
        mixer = self.model.mixer = Mixer(FEATURE_COUNT, CONTEXT_COUNT).to(self.model.device)
        mixer_training.standardize(mixer, self.examples)
        mixer.scales[features] = mixer.context_scales[context] = 0
        mixer_training.fit_mixer(mixer, self.examples, self.context)

    def report(self, row, **changes):
        examples = self.data.test.examples(self.data.items.known)
        model = self.model.indexed(self.data.train)
        means = metrics.mean_metrics(
            rank_examples(model, examples, model.config.for_scoring(changes))[0]
        )
        print(
            f"| {row} | {100 * means['recall@20']:.2f} / {100 * means['mrr@20']:.2f} |", flush=True
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("dataset")
    data = load_dataset(parser.parse_args().dataset)
    print("| Model | Recall@20 / MRR@20 |\n|---|---|")
    experiment = Experiment(data)
    experiment.report("The encoder alone")
    for row, columns in LEFT_OUT.items():
        experiment.fit_without(*columns)
        experiment.report(row)
        if row == "Everything":
            experiment.report("No candidates beyond the intent", extra_items=0)
    timeless = Experiment(data, time_encoding=False)
    timeless.fit_without([], [])
    timeless.report("No time weights")


if __name__ == "__main__":
    main()
