"""Seeds in 3D: balls whose colours agree across the views and differ from what surrounds them."""

from collections.abc import Callable
from dataclasses import dataclass

import numba
import numpy as np

from rigmatte.arrays import Array, Bools, Doubles
from rigmatte.core.voxels import Grid
from rigmatte.detection.thumbnails import Thumbnails
from rigmatte.parallel import each
from rigmatte.segmentation.tolerances import RING, SIZE_PREFERENCE, VOXELS

_CELL = 2
"""Pixels to a cell of the integral histograms."""
_SIZES = 5
"""How many sizes of ball are tried. Each has a third of the voxels of the one before, and is a voxel in radius."""
_SURROUND = (1.5, 3.5)
"""The ring that a ball is contrasted with, in its radii. Seeds of like size lie as far apart as their rings begin."""
_RARE = 0.01
"""The share of a histogram under which a colour says little."""

Admits = Callable[[Doubles], Bools]
"""Says which world points (N, 3) may belong to a subject."""


@dataclass(frozen=True, eq=False)
class Seed:
    centre: Doubles
    radius: float
    score: float


def propose_seeds(thumbnails: Thumbnails, volume: Doubles, admits: Admits, most: int) -> list[Seed]:
    """Up to `most` balls, best first, at places that `admits` accepts. The points (N, 3) of `volume` bound those."""
    size = float(np.sqrt(volume.var(axis=0).sum()))
    cameras, blur = list(thumbnails.rig.values()), thumbnails.book.blur
    sizes = np.array([(camera.width // _CELL, camera.height // _CELL) for camera in cameras])
    tables = np.zeros((len(cameras), *sizes.max(axis=0)[::-1] + 2, len(blur)), np.float32)
    each(lambda codes, table: _integrate(codes, blur, table), thumbnails.codes.values(), tables)
    # Along the volume's own axes, so that turning the world turns the voxels with it.
    axes = np.linalg.eigh(np.cov(cameras[0].rotation @ volume.T))[1].T @ cameras[0].rotation

    def scan(level: int) -> Array:
        grid = Grid.around(volume, axes, 0, _SIZES * VOXELS // 3**level)
        centres = grid.centres()
        centres, radius = centres[admits(centres)], grid.step
        discs = [np.column_stack([c.project(centres), radius * c.pixels_per_unit(centres)]) for c in cameras]
        scores = _saliency(np.stack(discs, 1) / _CELL, tables, sizes) * (radius / size) ** (2 * SIZE_PREFERENCE)
        return np.column_stack([centres, np.full(len(centres), radius), scores])

    balls = np.concatenate(each(scan, range(_SIZES)))
    balls = balls[balls[:, -1] > 0]
    seeds: list[Seed] = []
    while len(balls) and len(seeds) < most:
        best = balls[np.argmax(balls[:, -1])]
        seeds.append(Seed(best[:3], best[3], best[-1]))
        apart = np.linalg.norm(balls[:, :3] - best[:3], axis=1) > _SURROUND[0] * (balls[:, 3] + best[3])
        balls = balls[apart | (balls[:, 3] > 2 * best[3])]
    return seeds


@numba.njit(cache=True, nogil=True, fastmath=True)
def _integrate(codes: Array, blur: Array, table: Array) -> None:
    """Fill `table[y, x]` with the soft histogram of all the cells above and to the left."""
    rows, columns, size = codes.shape[0] // _CELL, codes.shape[1] // _CELL, len(blur)
    running = np.empty(size, np.float32)
    for y in range(rows):
        running[:] = 0
        for x in range(columns):
            for i in range(_CELL * _CELL):
                code = codes[y * _CELL + i // _CELL, x * _CELL + i % _CELL]
                for k in range(size):
                    running[k] += blur[code, k]
            for k in range(size):
                table[y + 1, x + 1, k] = table[y, x + 1, k] + running[k]


@numba.njit(cache=True, nogil=True, fastmath=True)
def _square(table: Array, width: int, height: int, x: float, y: float, half: float, counts: Array) -> float:
    """Write the histogram of a square, cut to the frame, into `counts` and return its number of pixels."""
    x0, x1 = max(int(x - half + 0.5), 0), min(int(x + half + 0.5), width)
    y0, y1 = max(int(y - half + 0.5), 0), min(int(y + half + 0.5), height)
    for k in range(len(counts)):
        counts[k] = table[y1, x1, k] - table[y0, x1, k] - table[y1, x0, k] + table[y0, x0, k]
    return (x1 - x0) * (y1 - y0) * _CELL * _CELL


@numba.njit(cache=True, nogil=True, fastmath={"reassoc", "contract", "arcp"}, error_model="numpy")
def _saliency(discs: Array, tables: Array, sizes: Array) -> Array:
    """For discs (balls, views, 3) of x, y and radius: how much better each view's pixels are explained by the other
    views' discs than by their own surroundings, from -1 to 1, leaning to the worst view."""
    views, size = len(tables), tables.shape[3]
    scores = np.zeros(len(discs))
    inside, around = np.empty((views, size), np.float32), np.empty((views, size), np.float32)
    gap, total, seen = np.empty(size, np.float32), np.empty(size, np.float32), np.empty(views, np.int32)
    for ball in range(len(discs)):
        count = 0
        for k in range(size):
            total[k] = 0
        for v in range(views):
            x, y, radius = discs[ball, v, 0], discs[ball, v, 1], max(discs[ball, v, 2], 1.0)
            width, height = sizes[v, 0], sizes[v, 1]
            seen[v] = 0 <= x < width and 0 <= y < height
            if seen[v]:
                count += 1
                inner = np.float32(1 / _square(tables[v], width, height, x, y, radius, inside[v]))
                ring = _square(tables[v], width, height, x, y, _SURROUND[1] * radius + 2 * RING, around[v])
                ring -= _square(tables[v], width, height, x, y, _SURROUND[0] * radius + 1, gap)
                outer = np.float32(1 / max(ring, 1))
                for k in range(size):
                    inside[v, k] *= inner
                    around[v, k] = max(around[v, k] - gap[k], np.float32(0)) * outer
                    total[k] += inside[v, k]
        if count < 2:
            continue
        mean, worst, share = 0.0, 1.0, np.float32(1 / (count - 1))
        for v in range(views):
            if seen[v]:
                score = np.float32(0)
                for k in range(size):
                    others = (total[k] - inside[v, k]) * share
                    score += inside[v, k] * (others - around[v, k]) / (others + around[v, k] + np.float32(_RARE))
                mean += float(score) / count
                worst = min(worst, float(score))
        scores[ball] = (mean + worst) / 2 * count / views
    return scores
