"""Put the simulated shop and a run of intent-vote and of each paper's model into the workspace."""

from sessrec import api
from sessrec.errors import SessrecError
from sessrec.experiments.ablations import complete_curves
from sessrec.ingest.demo.shop import demo_dataset
from sessrec.progress import Progress, prefixed, silent
from sessrec.workspace.datasets import save_dataset
from sessrec.workspace.folders import DATASETS, RUNS, locked

DATASET = "demo"
DEMO_RUNS = {"demo-intent-vote": "intent-vote", "demo-icm-sr": "icm-sr", "demo-tscia": "tscia-narm"}


def is_built() -> bool:
    """Whether the workspace has all of the demo's runs."""
    return set(DEMO_RUNS) <= set(RUNS.names())


@locked("demo")
def build_demo(device: str = "auto", progress: Progress = silent) -> None:
    """Build whatever is missing, on the `device` and with reports to `progress`.

    Each piece is stored whole, so a stopped build resumes.
    """
    if DATASET not in DATASETS.names():
        progress("Simulating the shop", 0, 1)
        save_dataset(demo_dataset(), DATASET)
    elif not DATASETS.manifest(DATASET)["simulated"]:
        raise SessrecError(
            f"The demo needs the name {DATASET!r}, which one of your datasets has. "
            f"Rename the folder {DATASETS.existing(DATASET)} to get the demo."
        )
    for number, (name, model) in enumerate(DEMO_RUNS.items(), 1):
        if name not in RUNS.names():
            titled = prefixed(progress, f"Training {model} ({number} of {len(DEMO_RUNS)}): ")
            api.train(DATASET, name=name, model=model, device=device, progress=titled)
        complete_curves([name], "k", "rescored", device, progress)
