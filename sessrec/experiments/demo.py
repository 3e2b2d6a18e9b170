"""Put the simulated shop and a run of intent-vote and of each paper's model into the workspace."""

import threading
import time
from dataclasses import dataclass, field

from sessrec import api
from sessrec.data.demo import demo_dataset
from sessrec.errors import SessrecError
from sessrec.progress import Progress, prefixed, silent
from sessrec.workspace.datasets import save_dataset
from sessrec.workspace.folders import DATASETS, RUNS, read_manifest

DATASET = "demo"
DEMO_RUNS = {"demo-intent-vote": "intent-vote", "demo-icm-sr": "icm-sr", "demo-tscia": "tscia-narm"}


def build_demo(device: str = "auto", progress: Progress = silent) -> None:
    """Build whatever is missing. Each piece is stored whole, so a stopped build resumes."""
    if DATASET not in DATASETS.names():
        save_dataset(demo_dataset(), DATASET)
    elif not read_manifest(DATASETS.existing(DATASET), "dataset")["simulated"]:
        raise SessrecError(
            f"The demo needs the name {DATASET!r}, which one of your datasets has. "
            f"Rename the folder {DATASETS.existing(DATASET)} to get the demo."
        )
    for number, (name, model) in enumerate(DEMO_RUNS.items(), 1):
        if name not in RUNS.names():
            titled = prefixed(progress, f"Training {model} ({number} of {len(DEMO_RUNS)}): ")
            api.train(DATASET, name=name, model=model, device=device, progress=titled)


@dataclass
class DemoBuild:
    """Builds the demo on a thread of its own, which outlives page changes and reloads."""

    device: str
    status: tuple[str, float] = ("Simulating the shop", 0.0)  # The step, and its share done.
    error: str | None = None
    finished: threading.Event = field(default_factory=threading.Event)
    started: float = field(default_factory=time.monotonic)

    def start(self) -> "DemoBuild":
        threading.Thread(target=self._build, daemon=True).start()
        self.finished.wait(0.1)  # Usually there is nothing to build.
        return self

    def _build(self) -> None:
        def note(step: str, done: int, total: int) -> None:
            self.status = (step, done / total)

        try:
            build_demo(self.device, note)
        except Exception as error:
            self.error = str(error)
            if not isinstance(error, SessrecError):
                raise
        finally:
            self.finished.set()
