"""The simplest way to write an encoder."""

from typing import ClassVar

import torch
from torch import Tensor

from sessrec.errors import SessrecError
from sessrec.modeling.nn.encoders import Encoder
from sessrec.modeling.nn.packing import PackedBatch


class PaddedEncoder(Encoder):
    """An encoder whose `forward(clicks, mask)` takes a padded batch.

    `clicks` [batch, length, dim] are the vectors of each prefix's latest `WINDOW` clicks, oldest
    first and followed by zeros. `mask` [batch, length] is true at the real ones. It returns
    [batch, len(LABELS), dim], or [batch, dim] if there is one label.
    """

    LABELS: ClassVar[tuple[str, ...]] = ("clicks",)
    WINDOW: ClassVar[int] = 50

    def encode(self, clicks: Tensor, batch: PackedBatch) -> Tensor:
        mask = torch.arange(int(batch.counts.max()), device=clicks.device) < batch.counts[:, None]
        padded = clicks.new_zeros(*mask.shape, clicks.shape[1])
        padded[mask] = clicks.index_select(0, batch.attended)
        features: Tensor = self(padded, mask)
        wanted = len(mask), len(self.LABELS), clicks.shape[1]
        if features.ndim == 2 and len(self.LABELS) == 1:
            features = features[:, None]
        if features.shape != wanted:
            raise SessrecError(
                f"{type(self).__name__}.forward returned the shape {list(features.shape)}. It must "
                f"be [batch, len(LABELS), dim], which here is {list(wanted)}."
            )
        return features
