"""Where models run."""

import torch

from sessrec.errors import SessrecError


def choose_device(name: str = "auto") -> torch.device:
    if name not in ("auto", "cpu", "cuda"):
        raise SessrecError(f"There is no device {name!r}. Use auto, cpu or cuda.")
    if name != "cpu" and torch.cuda.is_available():
        # By default cuDNN's GRU rounds to 10 bits, which would reorder close neighbors.
        torch.backends.cudnn.allow_tf32 = False
        return torch.device("cuda")
    if name == "cuda":
        raise SessrecError(
            "PyTorch finds no CUDA GPU. Use --device cpu, or install a CUDA build of PyTorch."
        )
    return torch.device("cpu")


def describe_device(device: torch.device) -> str:
    if device.type == "cuda":
        return f"GPU ({torch.cuda.get_device_name(device)})"
    return f"CPU ({torch.get_num_threads()} threads)"
