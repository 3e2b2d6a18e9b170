"""Fit any model to a dataset's training sessions."""

import threading
from typing import Any

import numpy as np
import torch

from sessrec.data.dataset import Dataset
from sessrec.modeling.checkpoints import Checkpoints, History
from sessrec.modeling.config import Config
from sessrec.modeling.nn.embedding_model import EmbeddingModel
from sessrec.modeling.recommender import Recommender
from sessrec.models.intent_vote.model import IntentVote
from sessrec.models.intent_vote.training import fit_intent_vote
from sessrec.progress import Progress
from sessrec.training.fast import fit_fast
from sessrec.training.paper import fit_paper
from sessrec.training.sharing import sharing_cores
from sessrec.training.trainer import Trainer

_RECIPES = {"fast": fit_fast, "paper": fit_paper}
_ONE_AT_A_TIME = threading.Lock()  # All threads share PyTorch's random numbers.


def fit(
    kind: type[Recommender[Any]],
    config: Config,
    dataset: Dataset,
    seed: int,
    device: torch.device,
    progress: Progress,
    history: History,
    checkpoints: Checkpoints,
) -> Recommender[Any]:
    """The trained model, still without an index. Each pass is recorded in `history`."""
    shape = (config, dataset.items.known, dataset.timed)
    if not issubclass(kind, EmbeddingModel):
        return kind(*shape)
    random = np.random.default_rng(seed)

    def new_trainer() -> Trainer:
        model = kind(*shape).to(device)
        return Trainer(model, dataset.train, random, progress, history, checkpoints)

    if step := checkpoints.last_step:
        progress(f"Resuming after: {step}", 1, 1)
    gpus = [device] if device.type == "cuda" else []
    with _ONE_AT_A_TIME, sharing_cores(), torch.random.fork_rng(gpus), torch.enable_grad():
        torch.manual_seed(seed)
        stages = fit_intent_vote if issubclass(kind, IntentVote) else _RECIPES[config.recipe]
        trainer = stages(new_trainer, dataset.train)
    return trainer.model.eval()
