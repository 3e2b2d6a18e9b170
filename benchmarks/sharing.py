"""Time two default trainings at once, and the same two one after the other.

    python benchmarks/sharing.py DATASET [--ways shell python job]

Each is a process of its own, timed from its start. `python` imports PyTorch before sessrec, and
`job` is started as the dashboard does. For the dashboard beside a training, see clicks.py.
"""

import argparse
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from time import perf_counter

from stage import spare_workspace

IN_PYTHON = "import sys, torch, sessrec; sessrec.train(sys.argv[1], name='timed')"
AS_JOB = """import sys, time
from sessrec.experiments import jobs
job = jobs.start("timed", "train", dataset=sys.argv[1], name="timed")
while job.is_active:
    time.sleep(0.1)
    (job,) = jobs.jobs("train")
sys.exit(job.error)"""
WAYS = {
    "shell": ["-m", "sessrec", "train", "--name", "timed"],
    "python": ["-c", IN_PYTHON],
    "job": ["-c", AS_JOB],
}


def train(way, dataset):
    with spare_workspace() as environment:
        command = [sys.executable, *WAYS[way], dataset]
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert not done.returncode, done.stderr


def seconds_for_two(way, dataset, at_a_time):
    start = perf_counter()
    with ThreadPoolExecutor(at_a_time) as pool:
        list(pool.map(train, [way] * 2, [dataset] * 2))
    return perf_counter() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("dataset", help="one that has been trained on, so that loops are compiled")
    parser.add_argument("--ways", nargs="+", choices=WAYS, default=list(WAYS))
    arguments = parser.parse_args()
    print("| Way | One after the other | At once | Times as long |\n|---|---|---|---|")
    for way in arguments.ways:
        apart, together = (seconds_for_two(way, arguments.dataset, count) for count in (1, 2))
        print(f"| {way} | {apart:.0f} s | {together:.0f} s | {together / apart:.2f} |", flush=True)


if __name__ == "__main__":
    main()
