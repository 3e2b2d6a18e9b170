"""Train models with and without neighbors, and print accuracy and time as a Markdown table.

    python benchmarks/neighbors.py DATASET MODEL...

Runs that the workspace already has are reused, so a stopped benchmark resumes.
"""

import argparse

import numpy as np

import sessrec
from sessrec.evaluation import metrics
from sessrec.workspace.folders import RUNS

COLUMNS = (
    "Dataset", "Model", "Recall@20 / MRR@20", "Training", "Compared with", "Its figures",
    "Difference, with 95% margin", "Top-20 lists changed (order / items)",
)  # fmt: skip
SHOWN = ["recall@20", "mrr@20"]
LISTS_COMPARED = 2000


def run_of(dataset, model, settings):
    name = "-".join([dataset, model, *(f"{key}={value}" for key, value in settings.items())])
    if name not in RUNS.names():
        sessrec.train(dataset, name=name, model=model, settings=settings)
    return sessrec.load(name)


def percentages(run):
    return 100 * metrics.per_example(run.rank_test({})[0])[SHOWN]


def paired(differences, sessions):
    """Mean differences. The margin treats a session, and not an example, as independent."""
    spread = (differences - differences.mean()).groupby(sessions).sum()
    margins = 1.96 * np.sqrt((spread**2).sum()) / len(differences)
    return " / ".join(f"{differences[key].mean():+.2f} ± {margins[key]:.2f}" for key in SHOWN)


def lists_changed(run):
    """How many top-20 lists change when the trained model's neighbors are taken away."""
    prefixes = run.test_examples.prefixes
    prefixes = prefixes[prefixes.stops > prefixes.starts]
    prefixes = prefixes[:: 1 + len(prefixes) // LISTS_COMPARED]
    lists = [
        run.model().predict(prefixes, settings).scores.topk(20).indices.cpu().numpy()
        for settings in (run.config, run.config.without_neighbors())
    ]
    in_order, as_sets = np.not_equal(*lists), np.not_equal(*np.sort(lists))
    return f"{in_order.any(1).mean():.0%} / {as_sets.any(1).mean():.0%}"


def print_row(cells):
    print("|", " | ".join(cells), "|", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("dataset")
    parser.add_argument("models", nargs="+")
    parser.add_argument("--time", action="store_true", help="also train without time encoding")
    args = parser.parse_args()
    print_row(COLUMNS)
    print_row(["---"] * len(COLUMNS))
    for model in args.models:
        run = run_of(args.dataset, model, {})
        own, changed = percentages(run), lists_changed(run)
        ablations = [("k", 0)]
        if args.time and hasattr(run.config, "time_encoding"):
            ablations.append(("time_encoding", "false"))
        for key, value in ablations:
            other = percentages(run_of(args.dataset, model, {key: value}))
            figures = ["{:.2f} / {:.2f}".format(*table.mean()) for table in (own, other)]
            difference = paired(own - other, run.test_examples.sessions)
            about = [args.dataset, f"`{model}`", figures[0], f"{run.info.seconds:.0f} s"]
            print_row([*about, f"`{key}={value}`", figures[1], difference, changed])


if __name__ == "__main__":
    main()
