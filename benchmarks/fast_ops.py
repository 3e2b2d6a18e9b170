"""Each hand-tuned routine beside the plain PyTorch call, on the CPU, as a Markdown table.

    python benchmarks/fast_ops.py

The sizes are those of a training step and of a ranked batch on Diginetica.
"""

import time

import numpy as np
import torch
from torch.nn import functional
from torch.nn.utils.rnn import pack_sequence

from sessrec.modeling.fast_ops.dropout import dropout
from sessrec.modeling.fast_ops.gru import gru_states
from sessrec.modeling.fast_ops.products import dot_products
from sessrec.modeling.fast_ops.top_k import top_k

ITEMS, QUERIES, DIM, SESSIONS = 43_097, 96, 100, 270


def cases():
    """What is timed, our routine, and the plain call."""
    torch.manual_seed(0)
    table, queries = torch.randn(ITEMS, DIM), torch.randn(QUERIES, DIM)
    scores, gru = dot_products(queries, table), torch.nn.GRU(DIM, DIM)
    by_query = scores.contiguous()
    lengths = np.random.default_rng(0).geometric(1 / 3.8, SESSIONS)
    packed = pack_sequence([torch.randn(length, DIM) for length in lengths], enforce_sorted=False)
    clicks, steps = packed.data.requires_grad_(), packed.batch_sizes.tolist()
    return {
        f"Products, {QUERIES} queries": (
            lambda: dot_products(queries, table),
            lambda: queries @ table.T,
        ),
        "Products, one query": (
            lambda: dot_products(queries[:1], table),
            lambda: queries[:1] @ table.T,
        ),
        f"Top 100, {QUERIES} queries": (lambda: top_k(scores, 100), lambda: by_query.topk(100)),
        "GRU, forward and back": (
            lambda: gru_states(gru, clicks, steps).sum().backward(),
            lambda: gru(packed)[0].data.sum().backward(),
        ),
        "Dropout": (lambda: dropout(clicks, 0.3), lambda: functional.dropout(clicks, 0.3)),
    }


def seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def main():
    cores = torch.get_num_threads()
    print("| Routine | sessrec | PyTorch | Times as fast |\n|---|---|---|---|")
    for name, pair in cases().items():
        # In ranking, each core takes a batch of its own.
        torch.set_num_threads(1 if "queries" in name else cores)
        turns = [[seconds(work) for work in pair] for _ in range(100)]
        ours, plain = 1000 * np.median(turns, axis=0)
        print(f"| {name} | {ours:.2f} ms | {plain:.2f} ms | {plain / ours:.1f} |")


if __name__ == "__main__":
    main()
