"""sessrec's side of speed.py. Each job prints its figures as JSON."""

import json
import shutil
import sys
import time
from statistics import median

import duckdb
import numpy as np
import torch

import sessrec
from sessrec.data.arrays import offsets_of, slices
from sessrec.evaluation.ranks import rank_examples
from sessrec.inference.lists import top_lists
from sessrec.modeling.checkpoints import Checkpoints
from sessrec.modeling.devices import choose_device, describe_device
from sessrec.modeling.fast_ops.products import dot_products
from sessrec.modeling.recommender import FitContext
from sessrec.modeling.tensors import rows_per_product
from sessrec.models.registry import MODELS
from sessrec.neighbors.session_index import SessionIndex
from sessrec.progress import silent
from sessrec.training import batches, fast
from sessrec.training.fit import fit
from sessrec.training.trainer import Trainer
from sessrec.workspace.datasets import load_dataset
from sessrec.workspace.folders import home

CURVE = (0, 1, 2, 3, 5, 10, 20, 30, 50)  # And the run's own k.
SINGLE_QUERIES, PEER_QUERIES = 400, 2000
LARGE_CLICKS, LARGE_ITEMS, LARGE_TEST_SHARE = 10_000_000, 400_000, 0.08  # As in Diginetica.
RANKED_FOR_MEMORY = 2**16  # The most that ranking ever holds at once.


def timed(work):
    start = time.perf_counter()
    work()
    if DEVICE.type == "cuda":
        torch.cuda.synchronize()
    return time.perf_counter() - start


def import_log(name, path):
    shutil.rmtree(home() / "datasets" / name, ignore_errors=True)
    load = sessrec.import_log
    seconds = timed(lambda: load(path, name=name))
    data = load_dataset(name)
    splits = {"train": data.train, "test": data.test}
    offsets = {f"{split}_offsets": sessions.offsets for split, sessions in splits.items()}
    np.savez(name, **{split: sessions.items for split, sessions in splits.items()}, **offsets)
    return {"seconds": seconds, "device": describe_device(DEVICE), **data.summary()}


def train(model, *assignments):
    name, settings = "-".join([model, *assignments]), dict(pair.split("=") for pair in assignments)
    shutil.rmtree(home() / "runs" / name, ignore_errors=True)
    run = sessrec.train("log", name=name, model=model, settings=settings, device=DEVICE.type)
    epochs = [step for step in run.info.history if step["step"].startswith("Epoch")]
    per_example = median(step["seconds"] / step["examples"] for step in epochs)
    return {
        "training": run.info.seconds,
        "epoch": per_example * run.dataset.train.example_count,
        "metrics": sessrec.evaluate(run).iloc[0].to_dict(),
    }


def plain_product(vectors, table):
    return torch.mm(vectors, table.T)


def score(name):
    def fresh():  # So that each time includes building the index.
        return sessrec.load(name, DEVICE.type)

    run, again, k = fresh(), fresh(), fresh().config.neighbor_count
    warm, examples = fresh().model(), run.test_examples
    rank_examples(warm, examples[:1000], run.config)  # Loads the compiled loops.
    vectors = torch.randn(len(examples), warm.table.shape[1], device=DEVICE)

    def products(multiply):
        for rows in slices(len(vectors), rows_per_product(warm.item_count, DEVICE)):
            multiply(vectors[rows], warm.table)

    return {
        "ranking": timed(lambda: run.rank_test({})),
        "curve": k and timed(lambda: again.rank_test({}, sorted({*CURVE, k}))),
        "products": timed(lambda: products(plain_product)),
        "own products": timed(lambda: products(dot_products)),
        **single_predictions(run, vectors[:1]),
    }


def single_predictions(run, vector):
    """Medians. They take turns in blocks, so that each runs warm and all share the noise."""
    model, prefixes = run.model(), run.test_examples.prefixes
    prefixes = prefixes[prefixes.stops > prefixes.starts]
    prefixes = prefixes[:: 1 + len(prefixes) // SINGLE_QUERIES]

    def explained(row):
        prediction = model.predict(prefixes[row : row + 1])
        prediction.trace(0).values(top_lists(prediction, 20)[0][0])

    def framed(row):
        items = run.dataset.items.ids(prefixes.items[prefixes.starts[row] : prefixes.stops[row]])
        answer = sessrec.explain(run, items)
        return (
            answer.intent,
            answer.neighbors,
            answer.parts(answer.recommendations["item"].tolist()),
        )

    ways = {
        "product": lambda _: plain_product(vector, model.table),
        "own product": lambda _: dot_products(vector, model.table),
        "explained": explained,
        "framed": framed,
    }
    times = {name: [] for name in ways}
    for block in slices(len(prefixes), 40):
        for name, way in ways.items():
            times[name] += [timed(lambda: way(row)) for row in range(block.start, block.stop)]  # noqa: B023
    return {name: median(seconds) for name, seconds in times.items()}


def retrieve():
    import sklearn
    from scipy.sparse import csr_matrix
    from sklearn.neighbors import NearestNeighbors

    data = load_dataset("log")
    index, queries = (
        SessionIndex(data.train, data.items.known),
        data.test.examples(data.items.known).prefixes,
    )
    queries = queries[(queries.stops > queries.starts) & (queries.times > data.train.ended[-1])]
    stride = 1 + len(queries) // PEER_QUERIES
    # In order, a search goes on from the prefix before.
    sample, shuffled = (
        queries[::stride],
        queries[np.random.default_rng(0).permutation(len(queries))],
    )

    def matrix(prefixes):
        sets = [
            np.unique(prefixes.items[a:b])
            for a, b in zip(prefixes.starts, prefixes.stops, strict=True)
        ]
        items, offsets = np.concatenate(sets), offsets_of(np.array(list(map(len, sets))))
        return csr_matrix(
            (np.ones(len(items), np.float32), items, offsets), (len(sets), data.items.known)
        )

    sessions, asked = matrix(data.train.whole(np.arange(len(data.train)))), matrix(sample)

    def compare(k):
        times = []
        for jobs, megabytes in ((1, 16), (1, 64), (-1, 64), (-1, 1024)):
            peer = NearestNeighbors(
                n_neighbors=k, metric="cosine", algorithm="brute", n_jobs=jobs
            ).fit(sessions)
            with sklearn.config_context(working_memory=megabytes):
                start = time.perf_counter()
                distances, _ = peer.kneighbors(asked)
                times.append(time.perf_counter() - start)
        similarity = index.search(queries, k).similarity[::stride]
        return {
            "in order": timed(lambda: index.search(queries, k)) / len(queries),
            "shuffled": timed(lambda: index.search(shuffled, k)) / len(queries),
            "peer": min(times) / len(sample),
            "difference": float(np.abs(1 - distances - similarity).max()),
        }

    return {"by_k": {k: compare(k) for k in (30, 100)}}


def generate(path):
    """Sessions as long as Diginetica's, each among the items near one drawn by popularity."""
    random = np.random.default_rng(0)
    lengths = 1 + random.geometric(1 / 3.8, LARGE_CLICKS // 4)
    lengths = lengths[lengths.cumsum() <= LARGE_CLICKS]
    owners = np.repeat(np.arange(len(lengths)), lengths)
    topics = (LARGE_ITEMS * random.random(len(lengths)) ** 2).astype(int)
    nearby = (topics[owners] + random.laplace(0, 20, len(owners)).astype(int)) % LARGE_ITEMS
    clicks = {
        "session_id": owners,
        "position": np.arange(len(owners)) - offsets_of(lengths)[owners],
        "item_id": random.permutation(LARGE_ITEMS)[nearby],
        "time": 1_600_000_000 + 6 * owners,
    }
    split = f"if(session_id < {len(lengths) * (1 - LARGE_TEST_SHARE)}, 'train', 'test')"
    with duckdb.connect() as database:
        database.register("clicks", clicks)
        database.sql(f"SELECT *, {split} AS split FROM clicks").write_csv(path)
    return {}


def rank_some(model, data):
    examples = data.test.examples(data.items.known)[:RANKED_FOR_MEMORY]
    rank_examples(model.indexed(data.train), examples, model.config)


def epoch(name, dataset):
    """One pass over all training examples, with neighbors if the model has any; then the test."""
    data, kind = load_dataset(dataset), MODELS[name]
    model = kind(kind.CONFIG(), data.items.known, data.timed).to(DEVICE)
    trainer = Trainer(model, data.train, FitContext(np.random.default_rng(0)))
    has_neighbors = model.config.neighbor_count
    make_batches = batches.with_cached_neighbors if has_neighbors else batches.without_neighbors

    def one_pass():
        stream = fast.shuffled(trainer, data.train, np.ones(len(data.train)))
        vectors = make_batches(model, data.train, stream.prefixes, model.config.batch_size)
        trainer.train_pass("Epoch", stream.targets, vectors, lambda _: 1.0)

    seconds = timed(one_pass)
    if dataset == "large":
        rank_some(model, data)
    return {"seconds": seconds}


def short(name, dataset):
    """Every stage of a training and then the test, with each pass cut to its first steps."""
    data, kind, learn = load_dataset(dataset), MODELS[name], Trainer.train_pass
    Trainer.train_pass = lambda self, step, targets, *rest: learn(
        self, step, targets[: 2**17], *rest
    )
    model = fit(kind, kind.CONFIG(epochs=1), data, 0, DEVICE, silent, [], Checkpoints())
    rank_some(model, data)
    return {}


if __name__ == "__main__":
    DEVICE = choose_device(sys.argv[1])
    job = import_log if sys.argv[2] == "import" else globals()[sys.argv[2]]
    print(json.dumps(job(*sys.argv[3:])))
