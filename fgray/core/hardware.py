"""The one place that chooses device, precision and threads. Torch is imported only where it is asked about."""

import os
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    import torch

M = TypeVar("M", bound="torch.nn.Module")


def threads() -> int:
    """The cores that this process should use. Ray sets the variable to a worker's share."""
    if share := os.environ.get("OMP_NUM_THREADS", "").split(",")[0]:
        return max(1, int(share))
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def device() -> "torch.device":
    import torch

    if torch.cuda.is_available():
        return torch.device("cuda", torch.cuda.current_device())
    return torch.device("cpu")


def precision(on: "torch.device") -> "torch.dtype":
    """bf16 where the hardware has it. Emulated bf16 is slower than fp32."""
    import torch

    if on.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported()
    return torch.bfloat16 if native else torch.float32


def for_inference(module: M) -> M:
    on = device()
    return module.to(on, precision(on)).eval().requires_grad_(False)
