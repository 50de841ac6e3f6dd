"""Distant lights with deep shadow maps (Lokovic and Veach 2000), which shade strands, meshes and the floor alike."""

import cv2
import numba
import numpy as np

from rigmatte.arrays import Array
from training.matting.chance import Chance, unit
from training.matting.geometry import Subject, View

_LIGHTS = 8
_CELLS = 56
"""Along each side of a shadow map."""


class Lighting:
    """`directions` (n, 3) point at the lights, whose linear `colours` (n, 3) add up to about 2.5."""

    def __init__(self, chance: Chance, subject: Subject) -> None:
        directions = chance.normal(size=(_LIGHTS, 3))
        directions[:, 1] = np.abs(directions[:, 1]) + 0.25
        self.directions = unit(directions).astype(np.float32)
        powers = chance.lognormal(0, 0.3, (_LIGHTS, 1))
        powers[0] *= chance.scale(1, 14)
        self.colours = (2.5 * powers / powers.sum() * chance.lognormal(0, 0.1, (_LIGHTS, 3))).astype(np.float32)
        points = [mesh.sample(chance, 12000)[0] for mesh in subject.meshes]
        areas = [np.full(len(each), 2 / 12000) for each in points]
        for strands in subject.strands:
            skip = strands.radii.size // 20000 + 1
            kept = strands.points[::skip]
            points.append(kept[:, 1:].reshape(-1, 3))
            areas.append((np.linalg.norm(np.diff(kept, axis=1), axis=2) * strands.radii[::skip, 1:] * skip).ravel())
        cloud = np.concatenate(points)
        self._centre = (cloud.min(axis=0) + cloud.max(axis=0)) / 2
        scale = (_CELLS / 2 - 2) / np.linalg.norm(cloud - self._centre, axis=1).max()
        across = unit(np.cross(self.directions, chance.normal(size=3)))
        self._axes = scale * np.stack([across, np.cross(self.directions, across), -self.directions], 1)
        self._maps = _shadow_maps(cloud - self._centre, np.concatenate(areas) * scale**2, self._axes)

    def reaching(self, points: Array, bias: float = 2) -> Array:
        """The share (n, lights) of each light at `points` (n, 3). Shadows begin `bias` cells behind what casts them."""
        return _looked_up(points - self._centre, self._axes, self._maps, bias)

    def on_floor(self, view: View) -> Array:
        """The share of all light on the floor, at a quarter of the view's size."""
        y, x = np.mgrid[2 : view.shape[0] : 4, 2 : view.shape[1] : 4] / view.scale
        starts = (np.dstack([x, y, 0 * x]) + view.corner) @ view.rotation
        floor = starts - view.rotation[2] * starts[..., 1:2] / view.rotation[2, 1]
        weights = self.colours.sum(axis=1) * self.directions[:, 1]
        light = self.reaching(floor.reshape(-1, 3), 0) @ (weights / weights.sum())
        return cv2.GaussianBlur(light.reshape(x.shape), (0, 0), 0.6)


@numba.njit(cache=True, fastmath=True)
def _in_cells(point: Array, axis: Array) -> float:
    return point[0] * axis[0] + point[1] * axis[1] + point[2] * axis[2] + _CELLS / 2


@numba.njit(cache=True, fastmath=True)
def _shadow_maps(points: Array, areas: Array, axes: Array) -> Array:
    maps = np.zeros((len(axes), _CELLS, _CELLS, _CELLS), np.float32)
    for light in range(len(axes)):
        for i in range(len(points)):
            x, y = _in_cells(points[i], axes[light, 0]), _in_cells(points[i], axes[light, 1])
            maps[light, int(x + 0.5), int(y + 0.5), int(_in_cells(points[i], axes[light, 2]))] += areas[i]
        for column in maps[light].reshape(-1, _CELLS):
            left = 1.0
            for z in range(_CELLS):
                left /= 1 + column[z] + column[z] ** 2
                column[z] = left
    return maps


@numba.njit(cache=True, fastmath=True)
def _looked_up(points: Array, axes: Array, maps: Array, bias: float) -> Array:
    shares = np.ones((len(points), len(axes)), np.float32)
    for light in range(len(axes)):
        cells = maps[light]
        for i in range(len(points)):
            x, y = _in_cells(points[i], axes[light, 0]), _in_cells(points[i], axes[light, 1])
            z = min(int(_in_cells(points[i], axes[light, 2]) - bias), _CELLS - 1)
            if 0 <= x < _CELLS - 1 and 0 <= y < _CELLS - 1 and z >= 0:
                u, v = int(x), int(y)
                near = cells[u, v, z] + (y - v) * (cells[u, v + 1, z] - cells[u, v, z])
                far = cells[u + 1, v, z] + (y - v) * (cells[u + 1, v + 1, z] - cells[u + 1, v, z])
                shares[i, light] = near + (x - u) * (far - near)
    return shares
