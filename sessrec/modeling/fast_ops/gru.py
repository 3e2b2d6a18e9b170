"""PyTorch's GRU over packed clicks, with a quicker way through it on a CPU."""

from itertools import groupby
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional


def gru_states(gru: nn.GRU, clicks: Tensor, step_sizes: list[int]) -> Tensor:
    """[clicks, dim] the state of a one-layer `gru` after each of the `clicks`.

    They are packed step by step, and `step_sizes` says how many sessions reach each step.
    """
    if not clicks.is_cpu:
        return plain_gru_states(gru, clicks, step_sizes)
    input_weight, weight, input_bias, bias = gru.all_weights[0]
    inputs = functional.linear(clicks, input_weight, input_bias)
    states: Tensor = _Recurrence.apply(inputs, weight, bias, step_sizes)  # type: ignore[no-untyped-call]
    return states


def plain_gru_states(gru: nn.GRU, clicks: Tensor, step_sizes: list[int]) -> Tensor:
    """`gru_states` for the same `gru`, `clicks` and `step_sizes`, by PyTorch's own call.

    Steps with equally many sessions are one dense batch, so nothing is padded.
    """
    shapes = [(len(list(steps)), size) for size, steps in groupby(step_sizes)]
    blocks = clicks.to(next(gru.parameters()).dtype).split([steps * size for steps, size in shapes])
    state, outputs = blocks[0].new_zeros(1, step_sizes[0], gru.hidden_size), []
    # Autocast would hand cuDNN float16, whose gradients underflow.
    with torch.autocast(clicks.device.type, enabled=False):
        for block, shape in zip(blocks, shapes, strict=True):
            output, state = gru(block.unflatten(0, shape), state[:, : shape[1]].contiguous())
            outputs.append(output.flatten(0, 1))
    return torch.cat(outputs)


class _Recurrence(torch.autograd.Function):
    """Most steps hold a few long sessions, so their cost is the number of operations.

    Autograd takes dozens for each step back. Here it is three: the rest is done for all at once.
    """

    @staticmethod
    def forward(ctx: Any, inputs: Tensor, weight: Tensor, bias: Tensor, sizes: list[int]) -> Tensor:
        dim = weight.shape[1]
        recurrent, states = torch.empty_like(inputs), inputs.new_empty(len(inputs), dim)
        gates, news = inputs[:, : 2 * dim].clone(), inputs[:, 2 * dim :].clone()
        columns = (recurrent, *recurrent.split(2 * dim, 1), gates, *gates.chunk(2, 1), news, states)
        state, transposed, befores = states.new_zeros(sizes[0], dim), weight.T, []
        for both, for_gates, for_new, gate, reset, update, new, after in zip(
            *(column.split_with_sizes(sizes) for column in columns), strict=True
        ):
            befores.append(before := state[: after.shape[0]])
            torch.addmm(bias, before, transposed, out=both)
            gate.add_(for_gates).sigmoid_()
            state = torch.lerp(new.addcmul_(reset, for_new).tanh_(), before, update, out=after)
        ctx.sizes = sizes
        ctx.save_for_backward(weight, torch.cat(befores), gates, news, recurrent[:, 2 * dim :])
        return states

    @staticmethod
    def backward(ctx: Any, *outer: Tensor) -> tuple[Tensor | None, ...]:
        weight, befores, gates, news, for_new = ctx.saved_tensors
        resets, updates = gates.chunk(2, 1)
        opened = 1 - updates
        by_new = opened * (1 - news * news)
        by_for_new = by_new * resets
        # The state's derivative by each of the three recurrent terms.
        slopes = torch.stack(
            [by_for_new * for_new * (1 - resets), (befores - news) * updates * opened, by_for_new],
            1,
        )
        pulls = outer[0].clone()
        columns = (slopes, slopes.flatten(1), pulls[:, None], updates, pulls)
        *steps, totals = (column.split_with_sizes(ctx.sizes) for column in columns)
        for step, (slope, flat, pull, update) in reversed(
            list(enumerate(zip(*steps, strict=True)))
        ):
            slope.mul_(pull)
            if step:
                earlier = totals[step - 1][: ctx.sizes[step]]
                earlier.addcmul_(totals[step], update).addmm_(flat, weight)
        recurrent = slopes.flatten(1)
        for_weight, for_bias = recurrent.T @ befores, recurrent.sum(0)
        torch.mul(pulls, by_new, out=slopes[:, 2])  # The inputs' terms differ only here.
        return recurrent, for_weight, for_bias, None
