"""Time one training epoch of a RecBole model on a prepared click log.

Run it with the Python of RecBole's own environment (see docs/results.md):

    python benchmarks/recbole_epoch.py diginetica.csv.gz
"""

import argparse
import json
import os
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd

LONGEST_PREFIX = 20  # As in RecBole's own session-based example.


def write_examples(log: Path, folder: Path) -> None:
    """Write every prefix and its next click in RecBole's benchmark format."""
    clicks = pd.read_csv(log, dtype={"item_id": str}).sort_values(["session_id", "position"])
    folder.mkdir()
    for split, part in clicks.groupby("split"):
        rows = [
            (session, " ".join(items[max(0, end - LONGEST_PREFIX) : end]), items[end])
            for session, items in part.groupby("session_id")["item_id"].agg(list).items()
            for end in range(1, len(items))
        ]
        columns = ["session_id:token", "item_id_list:token_seq", "item_id:token"]
        pd.DataFrame(rows, columns=columns).to_csv(
            folder / f"log.{split}.inter", sep="\t", index=False
        )


def time_epoch(folder: Path, model_name: str) -> dict:
    from recbole.config import Config
    from recbole.data import create_dataset
    from recbole.data.utils import get_dataloader
    from recbole.utils import get_model, get_trainer

    settings = {
        "data_path": str(folder),
        "USER_ID_FIELD": "session_id",
        "load_col": None,
        "benchmark_filename": ["train", "test"],
        "alias_of_item_id": ["item_id_list"],
        "train_neg_sample_args": None,
        "MAX_ITEM_LIST_LENGTH": LONGEST_PREFIX,
        "embedding_size": 100,
        "hidden_size": 100,
        "train_batch_size": 512,
        "use_gpu": False,
    }
    config = Config(model=model_name, dataset="log", config_dict=settings)
    train, _ = create_dataset(config).build()
    batches = get_dataloader(config, "train")(config, train, None, shuffle=True)
    model = get_model(model_name)(config, train)
    trainer = get_trainer(config["MODEL_TYPE"], model_name)(config, model)
    start = time.perf_counter()
    trainer._train_epoch(batches, 0)
    return {"model": model_name, "examples": len(train), "seconds": time.perf_counter() - start}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("log", type=lambda path: Path(path).resolve())
    parser.add_argument("--model", default="NARM")
    args = parser.parse_args()
    del sys.argv[1:]  # RecBole reads settings from the command line too.
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)  # RecBole writes its logs to the current folder.
        write_examples(args.log, Path(scratch, "log"))
        print(json.dumps(time_epoch(Path(scratch), args.model)))


if __name__ == "__main__":
    main()
