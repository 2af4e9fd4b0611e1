"""Decoding on a CPU, where a step's cost is reading the weights and the cache from memory."""

from functools import cached_property

import numba
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from fgray.core import hardware

_FEW, _FEW_FOR_FP32 = 3, 8  # rows, up to which int8 weights are faster than those of 16 bits, or of 32
_SEVERAL = 32  # rows, up to which weights in fp16 are faster than in fp32

_kernel = numba.njit(parallel=True, fastmath=True, cache=True, nogil=True)


@_kernel
def _int8_product(
    x: np.ndarray, inputs: np.ndarray, weights: np.ndarray, scales: np.ndarray, bias: np.ndarray
) -> np.ndarray:
    """Four far-apart outputs at once: one stream of weights does not use up a core's share of the memory."""
    outputs, scaled = len(weights), np.empty_like(x)
    for row, column in np.ndindex(x.shape):
        scaled[row, column] = x[row, column] * inputs[column]
    out, quarter = np.empty((len(x), outputs), np.float32), (outputs + 3) // 4
    for first in numba.prange(quarter):
        a, last = int(np.int64(first)), outputs - 1
        b, c, d = min(a + quarter, last), min(a + 2 * quarter, last), min(a + 3 * quarter, last)
        for row in range(len(x)):
            to_a = to_b = to_c = to_d = np.float32(0)
            for column in range(x.shape[1]):
                value = scaled[row, column]
                to_a += value * np.float32(weights[a, column])
                to_b += value * np.float32(weights[b, column])
                to_c += value * np.float32(weights[c, column])
                to_d += value * np.float32(weights[d, column])
            for output, total in ((a, to_a), (b, to_b), (c, to_c), (d, to_d)):
                out[row, output] = total * scales[output] + bias[output]
    return out


@numba.njit(inline="always")
def _from_bf16(bits: np.uint16) -> np.float32:
    return np.uint32(np.uint32(bits) << 16).view(np.float32)


@_kernel
def _attention(qkv: np.ndarray, cache: np.ndarray, slots: np.ndarray) -> np.ndarray:
    rows, _, heads, width = qkv.shape
    mixed, bits = np.empty((rows, heads, width), np.float32), qkv.view(np.uint32)
    for task in numba.prange(rows * heads):
        row, head = task // heads, task % heads
        keys, values, end = cache[0, row, head], cache[1, row, head], slots[row] + 1
        query, total = qkv[row, 0, head], mixed[row, head]
        for at in range(width):
            keys[end - 1, at] = (bits[row, 1, head, at] + 0x8000) >> 16
            values[end - 1, at] = (bits[row, 2, head, at] + 0x8000) >> 16
            total[at] = 0
        scores = np.empty(end, np.float32)
        for column in range(end):
            score = np.float32(0)
            for at in range(width):
                score += query[at] * _from_bf16(keys[column, at])
            scores[column] = score
        highest, mass, scale = scores.max(), np.float32(0), np.float32(width**-0.5)
        for column in range(end):
            weight = np.exp((scores[column] - highest) * scale)
            mass += weight
            for at in range(width):
                total[at] += weight * _from_bf16(values[column, at])
        for at in range(width):
            total[at] /= mass
    return mixed


def cached_attention(qkv: Tensor, cache: Tensor, slots: Tensor) -> Tensor:
    """Put each row's key and value in its slot of a bf16 cache, and attend up to there.

    `qkv` is [rows, 3, heads, width], and `cache` is [2, rows or more, heads, columns, width].
    """
    return torch.from_numpy(_attention(qkv.float().numpy(), cache.view(torch.uint16).numpy(), slots.numpy()))


class QuickLinear(nn.Module):
    """A linear layer that also keeps its weights in int8 for a few rows, and packed in 16 bits for more.

    Only the weights are rounded to int8, each output's by its own scale and each input's by another.
    """

    def __init__(self, weight: Tensor, bias: Tensor | None, *, gelu: bool = False) -> None:
        super().__init__()
        use_own_cores()
        self._gelu = gelu
        inputs = weight.float().square().mean(0).sqrt().clamp(min=1e-8)
        even = weight.float() / inputs
        scales = even.abs().amax(1).clamp(min=1e-8) / 127
        rounded = even.div_(scales[:, None]).round_().to(torch.int8)
        offsets = torch.zeros_like(scales) if bias is None else bias.float()
        self._int8 = [each.numpy() for each in (inputs, rounded.contiguous(), scales, offsets)]
        self._x86, self._bias, self._weight = torch.backends.quantized.engine == "x86", bias, weight
        if weight.dtype == torch.bfloat16:
            self._weight = torch.ops.mkldnn._reorder_linear_weight(weight, 16)

    @cached_property
    def _fp16(self) -> object:
        """For FBGEMM, which widens them as it reads. Packing takes seconds, which one article would not win back."""
        return torch.ops.quantized.linear_prepack_fp16(self._weight, self._bias)

    def forward(self, x: Tensor) -> Tensor:
        if len(x) <= (_FEW if self._x86 else _FEW_FOR_FP32):
            x = torch.from_numpy(_int8_product(x.float().numpy(), *self._int8))
        elif self._weight.is_mkldnn:
            after: tuple[str, list[float], str] = ("gelu", [], "tanh") if self._gelu else ("none", [], "")
            return torch.ops.mkldnn._linear_pointwise(x.bfloat16(), self._weight, self._bias, *after)
        elif self._x86 and len(x) <= _SEVERAL:
            x = torch.ops.quantized.linear_dynamic_fp16(x, self._fp16)
        else:
            x = F.linear(x, self._weight, self._bias)
        return F.gelu(x, approximate="tanh") if self._gelu else x


def quicken(blocks: nn.ModuleList) -> None:
    """Put a `QuickLinear` in the place of each linear layer. The one before a GELU takes that over."""
    for block in blocks:
        block.gelu = nn.Identity()
        for name, layer in list(block.named_children()):
            if isinstance(layer, nn.Linear):
                setattr(block, name, QuickLinear(layer.weight.data, layer.bias.data, gelu=name == "up"))


def use_own_cores() -> None:
    """For the calling thread. As it starts, numba sets OpenMP to all the machine's cores, and so torch too."""
    before = torch.get_num_threads()
    numba.set_num_threads(min(hardware.threads(), numba.config.NUMBA_NUM_THREADS))  # type: ignore[attr-defined]
    if torch.get_num_threads() != before:
        torch.set_num_threads(before)
