"""Have any model fit itself, from a seed."""

import threading
from typing import Any

import numpy as np
import torch

from sessrec.data.dataset import Dataset
from sessrec.errors import SessrecError
from sessrec.modeling.checkpoints import Checkpoints, History
from sessrec.modeling.config import Config
from sessrec.modeling.recommender import FitContext, Recommender
from sessrec.progress import Progress
from sessrec.training.sharing import sharing_cores

_ONE_AT_A_TIME = threading.Lock()  # All threads share PyTorch's random numbers.


def fit(
    model_class: type[Recommender[Any, Any]],
    config: Config,
    dataset: Dataset,
    seed: int,
    device: torch.device,
    progress: Progress,
    history: History,
    checkpoints: Checkpoints,
) -> Recommender[Any, Any]:
    """A trained model, still without an index.

    Args:
        model_class: The kind of model.
        config: Its settings.
        dataset: It learns from this one's training sessions.
        seed: Decides all random numbers. The caller's own generators are left as they were.
        device: Where it trains.
        progress: Hears how far each pass is.
        history: Takes a row for each pass.
        checkpoints: Where a stopped training goes on from.
    """
    context = FitContext(np.random.default_rng(seed), progress, history, checkpoints)
    if step := checkpoints.last_step:
        progress(f"Resuming after: {step}", 1, 1)
    gpus = [device] if device.type == "cuda" else []
    with _ONE_AT_A_TIME, sharing_cores(), torch.random.fork_rng(gpus), torch.enable_grad():
        torch.manual_seed(seed)
        model = model_class(config, dataset.items.known, dataset.timed).to(device)
        attributes = set(vars(model))
        model.fit(dataset.train, context)
    if unstored := sorted(vars(model).keys() - attributes):
        raise SessrecError(
            f"{model_class.__name__}.fit sets self.{unstored[0]}, which a run cannot store. Keep "
            "what it learns in self.arrays, or in a neural model's parameters and buffers."
        )
    return model.eval()
