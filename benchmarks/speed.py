"""Run sessrec and its peers side by side, and print ratios, accuracy and peak memory.

    python benchmarks/speed.py LOG [--device cuda] [--only SECTION...]

Every job is a process of its own, and they run one after another. Memory is the host's.
Needs Linux or macOS.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import venv
from importlib.metadata import version
from pathlib import Path

HERE = Path(__file__).resolve().parent
ENCODERS = ("narm", "stamp", "gru4rec")
WITH_NEIGHBORS = ("intent-vote", "icm-sr", "tscia-narm", "tscia-stamp")
QUICK = ("intent-vote", "epochs=1", "periods=1")
SECTIONS = ("epochs", "training", "ranking", "retrieval", "scale")
# RecBole needs kmeans-pytorch without saying so, and breaks on later releases of the other three.
# PyTorch asks for a later setuptools, so that one goes in by itself.
PEER_PACKAGES = {
    "recbole": [["recbole==1.2.1", "kmeans-pytorch", "numpy<2", "pandas<3"], ["setuptools<70"]],
    "cornac": [["cornac==3.0.1"]],
}


def peer_python(peer):
    """The Python of the peer's own environment, which has the same PyTorch as this one."""
    folder = HERE / ".peers" / peer
    python, done = folder / "bin" / "python", folder / "installed"
    if not done.exists():
        venv.create(folder, with_pip=True)
        torch = f"torch=={version('torch').partition('+')[0]}"
        for wanted in [[torch], *PEER_PACKAGES[peer]]:
            install = [python, "-m", "pip", "install", "-q", *wanted]
            subprocess.run(install, check=True, stdout=sys.stderr)
        done.touch()
    return python


class Jobs:
    """Each job runs once. Its figures are kept in the folder, so a stopped benchmark resumes."""

    def __init__(self, options, folder):
        self.options, self.folder = options, folder
        self.ours("import", "log", str(options.log.resolve()))

    def ours(self, *job):
        return self._run(
            job[:2] if job[0] == "import" else job,
            [sys.executable, HERE / "jobs.py", self.options.device, *job],
        )

    def peer(self, peer):
        script = HERE / "peers" / f"time_{peer}.py"
        options = ["--device", self.options.device, "--seconds", str(self.options.peer_seconds)]
        return self._run(
            [peer, str(self.options.peer_seconds)], [peer_python(peer), script, "log.npz", *options]
        )

    def _run(self, job, command):
        stored = self.folder / f"{'-'.join(job)}.json"
        if not stored.exists():
            print("Running", *job, file=sys.stderr, flush=True)
            environment = {
                **os.environ,
                "SESSREC_HOME": str(self.folder),
                "PYTHONWARNINGS": "ignore",
            }
            process = subprocess.Popen(
                command, cwd=self.folder, env=environment, stdout=subprocess.PIPE
            )
            printed = process.stdout.read()
            _, status, usage = os.wait4(process.pid, 0)
            if status:
                sys.exit(f"The job {' '.join(job)} failed; its message is above.")
            peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9
            stored.write_text(json.dumps({**json.loads(printed.splitlines()[-1]), "peak": peak}))
        return json.loads(stored.read_text())


def table(title, columns, rows):
    rows = [columns, ["---"] * len(columns), *rows]
    print(f"\n{title}\n", *("| " + " | ".join(row) + " |" for row in rows), sep="\n", flush=True)


def accuracy(figures):
    metrics = figures["metrics"]
    return (
        " / ".join(f"{100 * metrics[key]:.2f}" for key in ("recall@20", "mrr@20"))
        if metrics
        else "not trained"
    )


def epochs(jobs):
    recbole = jobs.peer("recbole")

    def row(model):
        ours, peer = jobs.ours("train", model), recbole[model]
        return [
            f"`{model}`", f"{ours['epoch']:.1f} s", f"{peer['epoch']:.0f} s ({peer['settings']})",
            f"{peer['epoch'] / ours['epoch']:.0f}", accuracy(ours), accuracy(peer),
            f"{ours['peak']:.1f} GB", f"{recbole['peak']:.1f} GB",
        ]  # fmt: skip

    columns = [
        "Model",
        "Epoch",
        "RecBole's",
        "Times faster",
        "Recall@20 / MRR@20",
        "RecBole's, after one epoch",
        "Memory",
        "RecBole's, over all its trials",
    ]
    table(
        "An epoch; sessrec's is its median, scaled from nine tenths of the examples to all",
        columns,
        map(row, ENCODERS),
    )


def training(jobs):
    narm, cornac = jobs.peer("recbole")["narm"]["epoch"], jobs.peer("cornac")

    def row(name, figures):
        seconds = figures["training"]
        return [
            name, f"{seconds:.0f} s", f"{seconds / narm:.2f}",
            f"{cornac['training'] / seconds:.0f}", accuracy(figures), f"{figures['peak']:.1f} GB",
        ]  # fmt: skip

    runs = [QUICK, *([model] for model in WITH_NEIGHBORS)]
    rows = [row(f"`{' '.join(run)}`", jobs.ours("train", *run)) for run in runs]
    columns = [
        "Model",
        "Training",
        "In RecBole NARM epochs",
        "Times faster than Cornac",
        "Recall@20 / MRR@20",
        "Memory",
    ]
    table("A whole training", columns, [*rows, row("Cornac's GRU4Rec, 10 epochs", cornac)])


def ranking(jobs):
    recbole = jobs.peer("recbole")
    jobs.ours("train", "narm")
    yardsticks = jobs.ours("score", "narm")
    quickest = min(recbole[model]["ranking"] for model in ENCODERS)

    def row(model):
        jobs.ours("train", model)
        ours = jobs.ours("score", model)
        singles = ours["explained"], ours["framed"]
        curve = ours["curve"] and ours["curve"] / (ours["ranking"] + 10 * ours["products"])
        return [
            f"`{model}`", f"{ours['ranking']:.1f} s", f"{quickest / ours['ranking']:.1f}",
            f"{ours['curve']:.0f} s ({curve:.2f})" if curve else "",
            *(f"{1e3 * seconds:.1f} ms ({seconds / ours['product']:.1f})" for seconds in singles),
        ]  # fmt: skip

    columns = [
        "Model", "Test set", "Times faster", "Ten values of k (of one ranking and ten `torch.mm`)",
        "One explained prediction (in `torch.mm`)", "The same as four frames",
    ]  # fmt: skip
    table(
        f"Ranking. RecBole's quickest takes {quickest:.1f} s. The test set's product with the "
        f"items takes {yardsticks['products']:.1f} s by `torch.mm` and "
        f"{yardsticks['own products']:.1f} s by sessrec's routine; one vector's, "
        f"{1e3 * yardsticks['product']:.2f} and {1e3 * yardsticks['own product']:.2f} ms",
        columns,
        map(row, ENCODERS + WITH_NEIGHBORS),
    )


def retrieval(jobs):
    def row(k, figures):
        peer = figures["peer"]
        ours = (figures["in order"], figures["shuffled"])
        cells = [f"{1e6 * seconds:.1f} µs ({peer / seconds:.0f})" for seconds in ours]
        return [k, f"{1e6 * peer:.0f} µs", *cells, f"{figures['difference']:.0e}"]

    columns = [
        "k",
        "scikit-learn",
        "sessrec (times faster)",
        "The same, shuffled",
        "Largest difference in similarity",
    ]
    rows = [row(*pair) for pair in jobs.ours("retrieve")["by_k"].items()]
    table("Exact neighbors, for each test prefix", columns, rows)


def scale(jobs):
    jobs.ours("generate", "large.csv.gz")
    imports = jobs.ours("import", "log"), jobs.ours("import", "large", "large.csv.gz")

    def row(name, small, large):
        seconds = small["seconds"], large["seconds"]
        timed = [f"{seconds[0]:.1f} s", f"{seconds[1]:.0f} s", f"{seconds[1] / seconds[0]:.1f}"]
        return [name, *timed, f"{large['peak']:.1f} GB"]

    rows = [row("Import", *imports)]
    for model in ("narm", "tscia-narm"):
        rows.append(
            row(
                f"An epoch of `{model}`",
                *(jobs.ours("epoch", model, data) for data in ("log", "large")),
            )
        )
    for model in ("icm-sr", "intent-vote"):
        rows.append(
            [
                f"A short run of `{model}`",
                "",
                "",
                "",
                f"{jobs.ours('short', model, 'large')['peak']:.1f} GB",
            ]
        )
    title = "A generated log of {clicks:,} clicks on {items:,} items".format(**imports[1])
    table(title, ["Step", "Given log", "Generated log", "Times as long", "Memory"], rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("log", type=Path, help="a click log, as for `sessrec import`")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--only", nargs="+", choices=SECTIONS, default=SECTIONS)
    parser.add_argument(
        "--peer-seconds",
        type=float,
        default=15,
        help="to time a peer's epoch for; inf also trains and scores the peers",
    )
    parser.add_argument("--keep", type=Path, help="a folder for the work; a rerun goes on from it")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = (options.keep or Path(scratch)).resolve() / f"{options.log.name}-{options.device}"
        folder.mkdir(parents=True, exist_ok=True)
        jobs = Jobs(options, folder)
        print("{clicks:,} clicks, on the {device}.".format(**jobs.ours("import", "log")))
        if options.peer_seconds < float("inf"):
            print(f"Peers' epochs are extrapolated from {options.peer_seconds:g} s of one.")
        for section in options.only:
            globals()[section](jobs)


if __name__ == "__main__":
    main()
