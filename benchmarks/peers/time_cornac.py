"""Time Cornac's GRU4Rec with the settings that the official code gives for Diginetica."""

from unittest import mock

import numpy as np
from cornac.data import SequentialDataset
from cornac.models.gru4rec import recom_gru4rec
from timing import Stopwatch, read_task, report

EPOCHS = 10
SETTINGS = {
    "layers": [512],
    "loss": "bpr-max",
    "batch_size": 128,
    "n_sample": 2048,
    "dropout_p_embed": 0.5,
    "dropout_p_hidden": 0.3,
    "learning_rate": 0.05,
    "momentum": 0.15,
    "sample_alpha": 0.3,
    "bpreg": 0.9,
    "elu_param": 1.0,
}


def metrics_of(model, numbers, test):
    """Ranked against the whole catalog. Targets and prefixes unknown to the model are misses."""
    ranks = []
    for items in test:
        for end in range(1, len(items)):
            prefix = [numbers[item] for item in items[:end] if item in numbers]
            rank = np.inf
            if prefix and items[end] in numbers:
                scores = model.score(0, prefix)
                rank = (scores >= scores[numbers[items[end]]]).sum()
            ranks.append(rank)
    ranks = np.array(ranks, float)
    return {"recall@20": np.mean(ranks <= 20), "mrr@20": np.mean((ranks <= 20) / ranks)}


def main():
    task, train, test = read_task()
    clicks = [
        (session, item, position)
        for session, items in enumerate(train)
        for position, item in enumerate(items)
    ]
    data = SequentialDataset.build(clicks, fmt="SIT", seed=0)
    whole, watch, batches = np.isinf(task.seconds), Stopwatch(task.seconds), recom_gru4rec.io_iter
    model = recom_gru4rec.GRU4Rec(
        **SETTINGS, n_epochs=EPOCHS if whole else 1, device=task.device, seed=0
    )

    def timed(**arguments):
        return watch.batches(batches(**arguments), lambda batch: len(batch[0]))

    with mock.patch.object(recom_gru4rec, "io_iter", timed):
        model.fit(data)
    report(
        {
            "training": EPOCHS * watch.seconds_for(len(clicks) - len(train)),
            "metrics": metrics_of(model, data.iid_map, test) if whole else None,
        }
    )


if __name__ == "__main__":
    main()
