"""Spread evidence within regions and not across their edges."""

import cv2
import numba
import numpy as np

from rigmatte.arrays import Array


def edge_aware(values: Array, guide: Array, reach: float, step: float) -> Array:
    """Blur a map over about `reach` pixels, where a change of `step` in `guide` (height, width, D) counts as that far.

    This is the recursive domain transform of Gastal and Oliveira 2011, with two passes.
    """
    result = values.astype(np.float32)
    across = np.sqrt(cv2.transform(np.diff(guide, axis=1) ** 2, np.ones((1, guide.shape[2]))))
    down = np.sqrt(cv2.transform(np.diff(guide, axis=0) ** 2, np.ones((1, guide.shape[2]))))
    feedback = [np.exp(-1.6 * (1 / reach + change / step)).astype(np.float32) for change in (across, down)]
    _recurse(result, *feedback)
    _recurse(result, feedback[0] ** 2, feedback[1] ** 2)
    return result


@numba.njit(cache=True, nogil=True, fastmath=True)
def _recurse(values: Array, across: Array, down: Array) -> None:
    height, width = values.shape
    for y in range(height):
        for x in range(1, width):
            values[y, x] += across[y, x - 1] * (values[y, x - 1] - values[y, x])
        for x in range(width - 2, -1, -1):
            values[y, x] += across[y, x] * (values[y, x + 1] - values[y, x])
    for y in range(1, height):
        for x in range(width):
            values[y, x] += down[y - 1, x] * (values[y - 1, x] - values[y, x])
    for y in range(height - 2, -1, -1):
        for x in range(width):
            values[y, x] += down[y, x] * (values[y + 1, x] - values[y, x])


@numba.njit(cache=True, nogil=True, fastmath=True)
def geodesic(start: Array, cost: Array) -> Array:
    """The least total `cost` (height, width) of the pixels on any path from where `start` is true."""
    height, width = cost.shape
    total = np.where(start, np.float32(0), np.float32(1e6))
    for sweep in range(4):
        step = 1 if sweep % 2 == 0 else -1
        first_y, first_x = (0, 0) if step > 0 else (height - 1, width - 1)
        for y in range(first_y, first_y + step * height, step):
            for x in range(first_x, first_x + step * width, step):
                before = total[y - step, x] if y != first_y else total[y, x]
                beside = total[y, x - step] if x != first_x else total[y, x]
                total[y, x] = min(total[y, x], min(before, beside) + cost[y, x])
    return total
