"""What the peers' scripts share. They run in their own environments, without sessrec."""

import argparse
import json
import sys
import time

import numpy as np

WARM_UP_STEPS = 3


def read_task():
    """The command line, and the training and test sessions as lists of item numbers."""
    parser = argparse.ArgumentParser()
    parser.add_argument("sessions")
    parser.add_argument("--device")
    parser.add_argument("--seconds", type=float, help="to time an epoch for; inf trains in full")
    task = parser.parse_args()
    del sys.argv[1:]  # RecBole reads settings from the command line too.
    stored = np.load(task.sessions)
    train, test = (
        [clicks.tolist() for clicks in np.split(stored[split], stored[f"{split}_offsets"][1:-1])]
        for split in ("train", "test")
    )
    return task, train, test


class Stopwatch:
    """Passes batches on until the time is up, and extrapolates to all examples."""

    def __init__(self, seconds):
        self.limit, self.seconds, self.examples = seconds, 0.0, 0

    def batches(self, batches, size_of):
        for number, batch in enumerate(batches):
            if number <= WARM_UP_STEPS:
                start, self.examples = time.perf_counter(), 0
            yield batch
            self.examples += size_of(batch)
            self.seconds = time.perf_counter() - start
            if number >= WARM_UP_STEPS and self.seconds > self.limit:
                return

    def seconds_for(self, examples):
        return self.seconds * examples / self.examples


def report(figures):
    print(json.dumps(figures))
