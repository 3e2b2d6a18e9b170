"""Time every command, from its process's start, and the same call in a running Python.

    python benchmarks/verbs.py FILE... [--preset P]
    python benchmarks/verbs.py --generate 2000000

Each side has a workspace of its own, so neither finds the other's scores.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from contextlib import chdir
from pathlib import Path
from time import perf_counter

import pandas as pd
from big_import import GENERATE, LAYOUTS, TEXTS, in_duckdb

import sessrec
from sessrec.experiments import sweeps  # noqa: F401 (or the first call would pay for the imports)
from sessrec.workspace.listing import contents

NEW_SESSIONS = 2000


def seconds_of(work):
    start = perf_counter()
    work()
    return f"{perf_counter() - start:.3g} s"


def row(title, command, call=None, *more):
    """`more` are arguments that may hold spaces."""

    def in_shell():
        arguments = [sys.executable, "-m", "sessrec", *command.split(), *more]
        environment = {**os.environ, "SESSREC_HOME": "shell"}
        done = subprocess.run(arguments, env=environment, capture_output=True, text=True)
        assert not done.returncode, done.stderr

    cells = [seconds_of(work) if work else "" for work in (command and in_shell, call)]
    print(f"| {title} | {' | '.join(cells)} |", flush=True)


def write_new_sessions(dataset):
    """Some test sessions under new ids, after the log's end. Returns the first one's items."""
    test = dataset.test[:NEW_SESSIONS]
    clicks = pd.DataFrame({"session_id": test.owners, "item_id": dataset.items.ids(test.items)})
    later = test.times + 1 + dataset.sessions.ended[-1] - test.times.min()
    clicks.assign(session_id="new-" + clicks["session_id"].astype(str), time=later).to_csv(
        "new.csv", index=False
    )
    return clicks["item_id"][test.owners == 0].tolist()


def time_all(files, preset):
    print("| | Command | Python |\n|---|---|---|")
    row("`--help`", "--help")
    command = "import --name log" + (f" --preset {preset}" if preset else "")
    row("Import", command, lambda: sessrec.import_log(files, name="log", preset=preset), *files)
    row("List", "list", contents)
    row(
        "Train, with `epochs=1` and `periods=1`",
        "train log --name run --set epochs=1 --set periods=1",
        lambda: sessrec.train("log", name="run", settings={"epochs": 1, "periods": 1}),
    )
    row("Evaluate", "evaluate run", lambda: sessrec.evaluate("run"))
    row(
        "Again, by length", "evaluate run --by length", lambda: sessrec.evaluate("run", by="length")
    )
    row(
        "Sweep `sknn`, rescoring two k",
        "sweep log --model sknn --grid k=10,100 --rescore",
        lambda: sessrec.sweep("log", model="sknn", grid={"k": [10, 100]}, rescore=True),
    )
    row("Compare those runs", "compare run log-sknn", lambda: sessrec.compare("run", "log-sknn"))
    run = sessrec.load("run")
    items = write_new_sessions(run.dataset)
    row(
        "Recommend, opening the run",
        "recommend run",
        lambda: sessrec.recommend("run", items),
        *items,
    )
    sessrec.explain(run, items[:1])
    row(
        "Explain; in Python, with the run open",
        "recommend run --explain",
        lambda: (answer := sessrec.explain(run, items)).parts(answer.recommendations["item"]),
        *items,
    )
    row(
        f"Recommend for {NEW_SESSIONS:,} sessions",
        "recommend run --sessions new.csv --out next.csv",
        lambda: sessrec.export(sessrec.recommend_all("run", "new.csv"), "csv"),
    )
    row(
        "Extend by as many",
        "extend run new.csv --name more",
        lambda: sessrec.extend("run", "new.csv", name="more"),
    )
    print("\n{clicks:,} clicks on {items:,} items; test: {test}".format(**run.dataset.summary()))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("files", nargs="*", type=Path, help="a log with times")
    parser.add_argument("--preset")
    parser.add_argument("--generate", type=int, default=100_000, help="clicks, if there is no file")
    args = parser.parse_args()
    files = [file.resolve() for file in args.files]
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        os.environ["SESSREC_HOME"] = "python"
        if not files:
            shape = {"ids": TEXTS, "time": "second", "layout": LAYOUTS["time"]}
            in_duckdb(folder, GENERATE.format(clicks=args.generate, **shape))
        time_all(files or ["log.csv"], args.preset)


if __name__ == "__main__":
    main()
