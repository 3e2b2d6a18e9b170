"""Dropout with fewer random numbers, which a CPU draws one by one."""

import torch
from torch import Tensor
from torch.nn import functional


def dropout(values: Tensor, share: float) -> Tensor:
    """Zero this `share` of the `values`, and scale the others up to keep the mean."""
    if not share:
        return values
    if not values.is_cpu:
        return functional.dropout(values, share)
    # Each random number of 64 bits serves as four of 16.
    quarter = (values.numel() + 3) // 4
    bits = values.new_empty(quarter, dtype=torch.int64).random_(-(2**63), None)
    draws = bits.view(torch.int16)[: values.numel()].view_as(values).to(values.dtype)
    return values * draws.ge_(share * 2**16 - 2**15).div_(1 - share)
