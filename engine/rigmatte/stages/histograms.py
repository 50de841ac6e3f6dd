"""Histograms of codes that vary across the picture, on a coarse lattice of cells."""

import numba
import numpy as np

from rigmatte.arrays import Array


@numba.njit(cache=True, nogil=True, fastmath=True)
def tally(codes: Array, weights: Array, cell: int, size: int) -> Array:
    """Weighted counts (rows, columns, size) of the codes in each square of `cell` pixels."""
    height, width = codes.shape
    counts = np.zeros(((height - 1) // cell + 1, (width - 1) // cell + 1, size), np.float32)
    for y in range(height):
        row = counts[y // cell]
        for column in range(len(row)):
            for x in range(column * cell, min((column + 1) * cell, width)):
                row[column, codes[y, x]] += weights[y, x]
    return counts


def spread(counts: Array, reach: float) -> Array:
    """Counts pooled over a Gaussian of `reach` cells, which has weight 1 at its centre."""
    rows, columns, size = counts.shape
    down, across = (np.exp(-0.5 * ((np.arange(n)[:, None] - np.arange(n)) / reach) ** 2) for n in (rows, columns))
    down, across = (np.where(kernel > 1e-6, kernel, 0).astype(np.float32) for kernel in (down, across))
    return across @ (down @ counts.reshape(rows, -1)).reshape(rows, columns, size)


def shares(counts: Array, fallback: Array | float = 0.0, trust: float = 1e-6) -> Array:
    """Counts (..., size) as probabilities, as though `trust` more pixels had been drawn from `fallback`."""
    return (counts + np.float32(trust) * fallback) / (counts.sum(axis=-1, keepdims=True) + np.float32(trust))


@numba.njit(cache=True, nogil=True, fastmath=True)
def look_up(table: Array, codes: Array, cell: int) -> Array:
    """Each pixel's entry in a table (rows, columns, size), interpolated between the cells around it."""
    height, width = codes.shape
    rows, columns, _ = table.shape
    result = np.empty((height, width), np.float32)
    for y in range(height):
        down = min(max((y + 0.5) / cell - 0.5, 0), rows - 1)
        upper, lower, down = table[int(down)], table[min(int(down) + 1, rows - 1)], down - int(down)
        for x in range(width):
            across = min(max((x + 0.5) / cell - 0.5, 0), columns - 1)
            left, right, across, code = (
                int(across),
                min(int(across) + 1, columns - 1),
                across - int(across),
                codes[y, x],
            )
            top = upper[left, code] + across * (upper[right, code] - upper[left, code])
            bottom = lower[left, code] + across * (lower[right, code] - lower[left, code])
            result[y, x] = top + down * (bottom - top)
    return result
