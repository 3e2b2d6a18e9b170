"""The one loop of gradient steps."""

from collections.abc import Callable, Iterable
from typing import Protocol

import numpy as np
from torch import Tensor

from sessrec.errors import SessrecError
from sessrec.progress import Progress

Schedule = Callable[[float], float]
"""From the share of a pass that is done to a factor on the learning rates."""


class SupportsStep(Protocol):
    """What a pass needs of an optimizer."""

    def step(self, loss: Tensor, lr_scale: float) -> None:
        """One step down the `loss`, at `lr_scale` times the learning rates."""


def run_pass(
    name: str,
    losses: Iterable[tuple[Tensor, int]],
    total: int,
    optimizer: SupportsStep,
    schedule: Schedule,
    progress: Progress,
) -> float:
    """Take a step for each batch, and return the mean loss.

    Args:
        name: What the pass is called in progress reports and errors.
        losses: Each batch's loss and size, computed only once the step before has been taken.
        total: The sum of the sizes.
        optimizer: Takes the steps.
        schedule: Scales the learning rates along the pass.
        progress: Hears of every step.
    """
    done, summed = 0, None
    for loss, size in losses:
        optimizer.step(loss, schedule((done + size / 2) / total))
        # Summed on the device, as reading each loss would make the host wait for it.
        summed = size * loss.detach() if summed is None else summed.add_(loss.detach(), alpha=size)
        done += size
        progress(name, done, total)
    mean = 0.0 if summed is None else summed.item() / total
    if not np.isfinite(mean):
        raise SessrecError(f"Training diverged in {name!r}. Lower the setting learning_rate.")
    return mean
