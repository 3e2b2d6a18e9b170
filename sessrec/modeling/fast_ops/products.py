"""Products of queries with the item table."""

import torch
from torch import Tensor
from torch.nn import functional


def dot_products(queries: Tensor, table: Tensor) -> Tensor:
    """`queries @ table.T` in float32, without a gradient. On a CPU, it is stored item by item."""
    queries, table = queries.detach(), table.detach()
    if not queries.is_cpu:
        return queries @ table.T
    if not (torch.backends.mkldnn.is_available() and torch.backends.mkldnn.enabled):
        return (table @ queries.T).T
    if len(queries) == 1:
        return functional.linear(queries.to_mkldnn(), table).to_dense()
    # A convolution of the table with the queries is the one public way to oneDNN that copies
    # nothing; on AMD processors it is three times as fast as `@`, which takes MKL. The dilation
    # changes nothing, but without it a single thread would take MKL too.
    image = table.view(1, len(table), 1, -1).permute(0, 3, 1, 2)
    return functional.conv2d(image, queries[:, :, None, None], dilation=2)[0, :, :, 0]
