"""Where models run."""

import warnings
from functools import cache

import torch

from sessrec.errors import SessrecError

_BUILDS = "https://pytorch.org/get-started/locally/"


def choose_device(name: str = "auto") -> torch.device:
    """The device of this `name`. `auto` is a GPU if PyTorch can run on one."""
    if name not in ("auto", "cpu", "cuda"):
        raise SessrecError(f"There is no device {name!r}. Use auto, cpu or cuda.")
    if name == "cpu":
        return torch.device("cpu")
    is_found = torch.cuda.is_available()
    if is_found and not _gpu_fault():
        # By default cuDNN's GRU rounds to 10 bits, which would reorder close neighbors.
        torch.backends.cudnn.allow_tf32 = False
        return torch.device("cuda")
    cause = f"cannot run on this GPU ({_gpu_fault()})" if is_found else "finds no CUDA GPU"
    problem = f"PyTorch {torch.__version__} {cause}."
    remedy = f"install a build of PyTorch that suits your GPU: {_BUILDS}"
    if name == "cuda":
        raise SessrecError(f"{problem} Use --device cpu, or {remedy}")
    if is_found:
        warnings.warn(f"{problem} Models run on the CPU until you {remedy}", stacklevel=1)
    return torch.device("cpu")


@cache
def _gpu_fault() -> str | None:
    """A build also finds a GPU for which it has no code, so only running something tells."""
    try:
        ones = torch.ones(2, 2, device="cuda")
        (ones @ ones).sum().item()
    except Exception as error:  # Its class depends on what is missing.
        return str(error).strip().partition("\n")[0] or type(error).__name__
    return None


def mixed_precision(device: torch.device) -> torch.autocast:
    """Products in bfloat16 where the `device` has it; emulated, it is slower than float32."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
        return torch.autocast("cuda", torch.bfloat16 if native else torch.float16, native)
    native = bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    return torch.autocast("cpu", torch.bfloat16, native)


def describe_device(device: torch.device) -> str:
    """The `device` in words, for a run's record."""
    if device.type == "cuda":
        return f"GPU ({torch.cuda.get_device_name(device)})"
    threads = torch.get_num_threads()
    return f"CPU ({threads} thread{'s' * (threads > 1)})"
