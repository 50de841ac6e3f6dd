"""Depth maps from visual hulls."""

from collections.abc import Mapping

import cv2
import numba
import numpy as np
from scipy import ndimage

from rigmatte.arrays import Doubles, Floats
from rigmatte.core.camera import Camera
from rigmatte.core.masks import bounds, window
from rigmatte.core.matte import Layers
from rigmatte.core.surface import LEVEL, smooth_field
from rigmatte.core.voxels import Volume

_RAYS_PER_VOXEL = 2
"""Rays to a voxel along each side of the picture, and samples to a voxel along each ray."""
_MOST_RAYS = 384
"""Rays along the longer side of the subject's box."""


def depth_map(hull: Volume, camera: Camera, alpha: Floats) -> Floats:
    """The distance (height, width) to the hull's front along the camera's axis, in world units, where `alpha` > 0.

    It is 0 elsewhere. A pixel whose ray misses the hull takes the depth of the nearest ones that meet it.
    """
    depth, box = np.zeros(alpha.shape, np.float32), bounds(alpha > 0)
    size = np.array([box[2] - box[0], box[3] - box[1]])
    if size.all():
        footprint = hull.grid.step * float(camera.pixels_per_unit(hull.centre))
        scale = min(_RAYS_PER_VOXEL / footprint, _MOST_RAYS / size.max(), 1)
        coarse = _filled_depth(hull, camera.cropped(box).resized(*np.ceil(size * scale).astype(int).tolist()))
        depth[window(box)] = cv2.resize(coarse, size, interpolation=cv2.INTER_LINEAR) * (alpha[window(box)] > 0)
    return depth


def subjects_depth(hulls: Mapping[str, Volume], camera: Camera, layers: Layers) -> Floats:
    """One `depth_map` for several subjects. A pixel has the depth of the one that covers most of it, never a blend."""
    depth, most = np.zeros(layers.shape, np.float32), np.zeros(layers.shape, np.float32)
    for name, (box, alpha) in layers.crops.items():
        if name in hulls and alpha.size:
            crop = window(box)
            np.copyto(depth[crop], depth_map(hulls[name], camera.cropped(box), alpha), where=alpha > most[crop])
            np.maximum(most[crop], alpha, out=most[crop])
    return depth


def _filled_depth(hull: Volume, camera: Camera) -> Floats:
    """A positive depth for every pixel of a small camera."""
    grid, field = smooth_field(hull)
    rays = camera.rays(camera.pixel_centres()).reshape(-1, 3)
    lengths = _first_hits(field, (camera.position - grid.origin) @ grid.axes.T / grid.step, rays @ grid.axes.T)
    depth = (grid.step * lengths * (rays @ camera.rotation[2])).astype(np.float32).reshape(camera.height, camera.width)
    missed = ~(depth > 0)
    if missed.all():
        return np.full_like(depth, max((hull.centre - camera.position) @ camera.rotation[2], grid.step))
    nearest = depth[tuple(ndimage.distance_transform_edt(missed, return_distances=False, return_indices=True))]
    return np.where(missed, cv2.GaussianBlur(nearest, (0, 0), _RAYS_PER_VOXEL), depth)


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _first_hits(field: Floats, start: Doubles, rays: Doubles) -> Doubles:
    """How far each unit ray (N, 3) runs from `start` until the field rises to its level, or 0. All is in voxels."""
    lengths = np.zeros(len(rays))
    for n, ray in enumerate(rays):
        near, far = (1 / _RAYS_PER_VOXEL), np.inf
        for axis in range(3):
            pace = ray[axis] if ray[axis] else 1e-30
            one, other = -start[axis] / pace, (field.shape[axis] - 1 - start[axis]) / pace
            near, far = max(near, min(one, other)), min(far, max(one, other))
        before = 0.0
        while near < far:
            value = _trilinear(field, start[0] + near * ray[0], start[1] + near * ray[1], start[2] + near * ray[2])
            if value >= LEVEL:
                lengths[n] = near - (1 / _RAYS_PER_VOXEL) * (value - LEVEL) / (value - before)
                break
            near, before = near + (1 / _RAYS_PER_VOXEL), value
    return lengths


@numba.njit(cache=True, nogil=True, inline="always")
def _trilinear(field: Floats, x: float, y: float, z: float) -> float:
    i, j, k = min(int(x), field.shape[0] - 2), min(int(y), field.shape[1] - 2), min(int(z), field.shape[2] - 2)
    x, y, z = x - i, y - j, z - k
    value = 0.0
    for a in range(2):
        for b in range(2):
            along = field[i + a, j + b, k] * (1 - z) + field[i + a, j + b, k + 1] * z
            value += along * (x if a else 1 - x) * (y if b else 1 - y)
    return value
