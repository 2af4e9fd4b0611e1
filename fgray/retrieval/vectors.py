"""Every vector is stored and compared as int8, scaled by its own largest value."""

import numpy as np
from numba import njit


def quantise(vectors: np.ndarray) -> np.ndarray:
    return np.rint(vectors * (127 / np.abs(vectors).max(axis=1, keepdims=True).clip(1e-20))).astype(np.int8)


def unit_length(vectors: np.ndarray) -> np.ndarray:
    floats = vectors.astype(np.float32)
    return floats / np.linalg.norm(floats, axis=1, keepdims=True).clip(1)


@njit(cache=True, nogil=True)
def cosine(a: np.ndarray, b: np.ndarray) -> np.float32:
    """From exact integer sums, so equal sentences tie wherever they are stored."""
    ab = aa = bb = np.int32(0)
    for i in range(len(a)):
        ab, aa, bb = np.int32(ab + a[i] * b[i]), np.int32(aa + a[i] * a[i]), np.int32(bb + b[i] * b[i])
    return np.float32(ab / max(1.0, np.sqrt(np.float64(aa) * bb)))


@njit(cache=True, nogil=True)
def cosines(vectors: np.ndarray, claim: np.ndarray) -> np.ndarray:
    return np.array([cosine(vectors[row], claim) for row in range(len(vectors))], np.float32)
