"""Time RecBole's NARM, STAMP and GRU4Rec, each at the quickest of several settings."""

import itertools
import time
from pathlib import Path

import numpy as np
import pandas as pd
from recbole.config import Config
from recbole.data import create_dataset
from recbole.data.utils import get_dataloader
from recbole.utils import get_model, get_trainer, init_seed
from timing import Stopwatch, read_task, report

MODELS = ("NARM", "STAMP", "GRU4Rec")
LONGEST_PREFIX = 20  # As in RecBole's own session-based example.
BATCH_SIZES = (128, 512, 2048)
TRIAL_SECONDS = 1.0
TRIAL_EXAMPLES = 4096


def write_examples(sessions, path):
    """Every prefix and its next click, in RecBole's benchmark format."""
    rows = [
        (number, " ".join(map(str, items[max(0, end - LONGEST_PREFIX) : end])), items[end])
        for number, items in enumerate(sessions)
        for end in range(1, len(items))
    ]
    columns = ["session_id:token", "item_id_list:token_seq", "item_id:token"]
    path.parent.mkdir(exist_ok=True)
    pd.DataFrame(rows, columns=columns).to_csv(path, sep="\t", index=False)


def configure(model, device):
    settings = {
        "data_path": ".",
        "USER_ID_FIELD": "session_id",
        "load_col": None,
        "benchmark_filename": ["train", "test"],
        "alias_of_item_id": ["item_id_list"],
        "train_neg_sample_args": None,
        "MAX_ITEM_LIST_LENGTH": LONGEST_PREFIX,
        "embedding_size": 100,
        "hidden_size": 100,
        "metrics": ["Recall", "MRR"],
        "topk": [20],
        "valid_metric": "Recall@20",
        "gpu_id": "0" if device == "cuda" else "",
    }
    return Config(model=model, dataset="log", config_dict=settings)


def time_epoch(config, train, batch_size, mixed_precision, seconds):
    config["train_batch_size"], config["enable_amp"] = batch_size, mixed_precision
    init_seed(0, False)
    model = get_model(config["model"])(config, train).to(config["device"])
    trainer = get_trainer(config["MODEL_TYPE"], config["model"])(config, model)
    watch = Stopwatch(seconds)
    loader = get_dataloader(config, "train")(config, train, None, shuffle=True)
    trainer._train_epoch(watch.batches(loader, len), 0)
    return watch.seconds_for(len(train)), trainer


def time_ranking(config, trainer, test, batch_size):
    config["eval_batch_size"] = batch_size
    loader = get_dataloader(config, "test")(config, test, None, shuffle=False)
    start = time.perf_counter()
    metrics = trainer.evaluate(loader, load_best_model=False)
    return time.perf_counter() - start, metrics


def measure(config, train, test, seconds):
    batch_size, mixed_precision = min(
        itertools.product(BATCH_SIZES, (False, True)),
        key=lambda settings: time_epoch(config, train, *settings, TRIAL_SECONDS)[0],
    )
    epoch, trainer = time_epoch(config, train, batch_size, mixed_precision, seconds)
    sample = test.copy(test.inter_feat[:TRIAL_EXAMPLES])
    size = min(BATCH_SIZES, key=lambda size: time_ranking(config, trainer, sample, size)[0])
    ranking, metrics = time_ranking(config, trainer, test, size)
    return {
        "settings": f"batch {batch_size}, AMP {'on' if mixed_precision else 'off'}",
        "epoch": epoch,
        "ranking": ranking,
        "metrics": dict(metrics) if np.isinf(seconds) else None,
    }


def main():
    task, *splits = read_task()
    for name, sessions in zip(("train", "test"), splits, strict=True):
        write_examples(sessions, Path("log", f"log.{name}.inter"))
    configs = {model: configure(model, task.device) for model in MODELS}
    train, test = create_dataset(configs["NARM"]).build()
    report({name.lower(): measure(configs[name], train, test, task.seconds) for name in MODELS})


if __name__ == "__main__":
    main()
