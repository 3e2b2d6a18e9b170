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


def mixed_precision(device: torch.device) -> torch.autocast:
    """Products in bfloat16 where the hardware has it; emulated, it is slower than float32."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
        return torch.autocast("cuda", torch.bfloat16 if native else torch.float16, native)
    native = bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    return torch.autocast("cpu", torch.bfloat16, native)


def describe_device(device: torch.device) -> str:
    if device.type == "cuda":
        return f"GPU ({torch.cuda.get_device_name(device)})"
    threads = torch.get_num_threads()
    return f"CPU ({threads} thread{'s' * (threads > 1)})"
