"""A BERT encoder with mean pooling, in int8 on the CPU.

Activations are [features, tokens]: sentences lie end to end along a row without padding, and every step is a
plain loop along it. Rows end in FLOAT_COLUMNS spare cells, for attention's tiles to run over into.
Each token is quantised by itself, so a sentence's vector does not depend on its batch.
"""

import json
import math
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numba import njit
from safetensors.numpy import load_file

from fgray.retrieval.instructions import BYTE_COLUMNS, FLOAT_COLUMNS, ROWS, tile

_kernel = njit(cache=True, nogil=True, fastmath={"contract", "nnan", "ninf", "nsz"}, error_model="numpy")
_F = np.float32

# The normal distribution function on [-4, 4] is 1/2 + x * p(x * x) to within 1e-4. Highest power first.
_GRID = 4 * np.cos(np.linspace(0, 1.57, 200))
_ERF = np.array([math.erf(x / 2**0.5) / 2 / x for x in _GRID])
_NORMAL = tuple(np.polyfit(_GRID**2, _ERF, 7, w=_GRID).astype(_F))


class Linear(NamedTuple):
    weight: np.ndarray  # [out, in / 4], four int8 to a cell
    scale: np.ndarray
    total: np.ndarray  # the sum of each row
    bias: np.ndarray


class Norm(NamedTuple):
    weight: np.ndarray
    bias: np.ndarray
    epsilon: float


class Layer(NamedTuple):
    qkv: Linear
    mix: Linear
    first_norm: Norm
    up: Linear
    down: Linear
    second_norm: Norm


class Bert:
    def __init__(self, folder: Path) -> None:
        config = json.loads((folder / "config.json").read_bytes())
        tensors = load_file(folder / "model.safetensors")

        def linear(*names: str) -> Linear:
            weight, bias = (
                np.concatenate([tensors[f"{n}.{part}"] for n in names]) for part in ("weight", "bias")
            )
            scale = np.abs(weight).max(axis=1) / 127
            rounded = np.rint(weight / scale[:, None])
            return Linear(rounded.astype(np.int8).view(np.int32), scale, rounded.sum(axis=1) * scale, bias)

        def norm(name: str) -> Norm:
            return Norm(
                tensors[f"{name}.LayerNorm.weight"],
                tensors[f"{name}.LayerNorm.bias"],
                config["layer_norm_eps"],
            )

        self.heads = config["num_attention_heads"]
        self.widest = max(3 * config["hidden_size"], config["intermediate_size"])
        self.words = tensors["embeddings.word_embeddings.weight"]
        self.positions = (
            tensors["embeddings.position_embeddings.weight"]
            + tensors["embeddings.token_type_embeddings.weight"][0]
        )
        self.norm = norm("embeddings")
        self.layers = [
            Layer(
                linear(*(f"{layer}.attention.self.{name}" for name in ("query", "key", "value"))),
                linear(f"{layer}.attention.output.dense"),
                norm(f"{layer}.attention.output"),
                linear(f"{layer}.intermediate.dense"),
                linear(f"{layer}.output.dense"),
                norm(f"{layer}.output"),
            )
            for layer in (f"encoder.layer.{number}" for number in range(config["num_hidden_layers"]))
        ]

    def __call__(self, sentences: list[list[int]]) -> np.ndarray:
        """[sentences, width], from their token ids."""
        bounds, width = np.cumsum([0, *map(len, sentences)]), self.words.shape[1]
        tokens = -(-bounds[-1] // BYTE_COLUMNS) * BYTE_COLUMNS
        # One allocation, which the allocator keeps for the next pass where it would hand many back.
        work = _rows(2 * width + self.widest, tokens + FLOAT_COLUMNS)
        work[: 2 * width], work[:, tokens:] = 0, 0
        x, y, wide = np.split(work, [width, 2 * width])
        _embed(np.concatenate(sentences), bounds, self.words, self.positions, y)
        _add_and_normalise(x, y, self.norm)
        for layer in self.layers:
            _layer(x, y, wide, bounds, self.heads, layer)
        return np.add.reduceat(x[:, : bounds[-1]], bounds[:-1], axis=1).T / np.diff(bounds)[:, None]


@_kernel
def _embed(
    ids: np.ndarray, bounds: np.ndarray, words: np.ndarray, positions: np.ndarray, y: np.ndarray
) -> None:
    for sentence in range(len(bounds) - 1):
        for i in range(len(y)):
            for position, t in enumerate(range(bounds[sentence], bounds[sentence + 1])):
                y[i, t] = words[ids[t], i] + positions[position, i]


@_kernel
def _layer(
    x: np.ndarray, y: np.ndarray, wide: np.ndarray, bounds: np.ndarray, heads: int, layer: Layer
) -> None:
    _linear(x, layer.qkv, wide, False)
    _attend(wide, bounds, heads, y)
    _linear(y, layer.mix, y, False)
    _add_and_normalise(x, y, layer.first_norm)
    _linear(x, layer.up, wide, True)
    _linear(wide, layer.down, y, False)
    _add_and_normalise(x, y, layer.second_norm)


@_kernel
def _rows(count: int, tokens: int) -> np.ndarray:
    """An empty matrix that starts on a cache line."""
    flat = np.empty(count * tokens + 16, _F)
    start = -np.int64(flat.ctypes.data) % 64 // 4
    return flat[start : start + count * tokens].reshape(count, tokens)


@_kernel
def _linear(x: np.ndarray, layer: Linear, y: np.ndarray, gelu: bool) -> None:
    """A token's values become bytes, counted in steps from its lowest. `y` may be `x`."""
    width, tokens = 4 * layer.weight.shape[1], x.shape[1] - FLOAT_COLUMNS
    low, high = x[0, :tokens].copy(), x[0, :tokens].copy()
    for i in range(0, width, 4):
        for t in range(tokens):
            low[t] = min(low[t], x[i, t], x[i + 1, t], x[i + 2, t], x[i + 3, t])
            high[t] = max(high[t], x[i, t], x[i + 1, t], x[i + 2, t], x[i + 3, t])
    step = (high - low) / _F(255) + _F(1e-20)
    inverse = _F(1) / step
    cells = _rows(width // 4, tokens + FLOAT_COLUMNS).view(np.int32)
    for i in range(width // 4):
        for t in range(tokens):
            cell = 0
            for byte in range(4):
                cell |= np.int32((x[4 * i + byte, t] - low[t]) * inverse[t] + _F(0.5)) << 8 * byte
            cells[i, t] = cell
    sums = _rows(ROWS, tokens).view(np.int32)
    for top in range(0, len(layer.weight), ROWS):
        for t in range(0, tokens, BYTE_COLUMNS):
            tile(sums, layer.weight, cells, top, t)
        for i in range(top, top + ROWS):
            scale, total, bias, row = layer.scale[i], layer.total[i], layer.bias[i], sums[i - top]
            for t in range(tokens):
                value = _F(row[t]) * step[t] * scale + (low[t] * total + bias)
                y[i, t] = _gelu(value) if gelu else value


@_kernel
def _gelu(x: np.float32) -> np.float32:
    near = min(max(x, _F(-4)), _F(4))
    total = _F(0)
    for coefficient in _NORMAL:
        total = total * (near * near) + coefficient
    return x * (_F(0.5) + near * total)


@_kernel
def _exp(x: np.float32) -> np.float32:
    """For x <= 0: a short series for exp(x / 64), squared six times."""
    x = max(x, _F(-30)) * _F(1 / 64)
    x = _F(1) + x * (_F(1) + x * (_F(1 / 2) + x * _F(1 / 6)))
    for _ in range(6):
        x *= x
    return x


@_kernel
def _attend(qkv: np.ndarray, bounds: np.ndarray, heads: int, context: np.ndarray) -> None:
    width, tokens = context.shape
    size, lanes = width // heads, heads * FLOAT_COLUMNS
    scores = _rows(tokens, lanes)  # [key, head and query]
    peak, total = np.empty(lanes, _F), np.empty(lanes, _F)
    for sentence in range(len(bounds) - 1):
        start, end = bounds[sentence], bounds[sentence + 1]
        for first in range(start, end, FLOAT_COLUMNS):
            for head in range(heads):
                queries = qkv[head * size : (head + 1) * size, first:]
                keys = qkv[width + head * size : width + (head + 1) * size, start:].T
                for key in range(0, end - start, ROWS):
                    tile(scores[key:, head * FLOAT_COLUMNS :], keys, queries, key, 0)
            peak[:], total[:] = -1e30, 0
            for key in range(end - start):
                for i in range(lanes):
                    peak[i] = max(peak[i], scores[key, i])
            for key in range(end - start):
                for i in range(lanes):
                    scores[key, i] = weight = _exp((scores[key, i] - peak[i]) * _F(size**-0.5))
                    total[i] += weight
            total = _F(1) / total
            for key in range(end - start):
                for i in range(lanes):
                    scores[key, i] *= total[i]
            values = qkv[2 * width :, start:]
            for head in range(heads):
                weights = scores[: end - start, head * FLOAT_COLUMNS :]
                for top in range(head * size, (head + 1) * size, ROWS):
                    # Lanes past the sentence's end are overwritten by the next sentence, or are padding.
                    tile(context[top:, first:], values, weights, top, 0)


@_kernel
def _add_and_normalise(x: np.ndarray, y: np.ndarray, norm: Norm) -> None:
    width, tokens = len(x), x.shape[1] - FLOAT_COLUMNS
    mean, square = np.zeros(tokens, _F), np.zeros(tokens, _F)
    for i in range(width):
        for t in range(tokens):
            x[i, t] = value = x[i, t] + y[i, t]
            mean[t] += value
            square[t] += value * value
    mean /= _F(width)
    inverse = _F(1) / np.sqrt(square / _F(width) - mean * mean + _F(norm.epsilon))
    for i in range(width):
        weight, bias = norm.weight[i], norm.bias[i]
        for t in range(tokens):
            x[i, t] = (x[i, t] - mean[t]) * inverse[t] * weight + bias
