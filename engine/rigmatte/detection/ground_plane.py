"""Tell what is flat: the masks of a rug, a shadow or a turntable's top map onto each other through one plane."""

from collections.abc import Mapping

import cv2
import numpy as np

from rigmatte.arrays import Bools, Doubles
from rigmatte.core.masks import area
from rigmatte.core.rig import Rig
from rigmatte.core.voxels import Projection
from rigmatte.segmentation.tolerances import NEAR, POINTS

_GOLDEN_ANGLE = np.pi * (3 - 5**0.5)
"""In radians. Directions that turn by it cover a sphere evenly."""
_VIEWS = 5
"""How many views are compared."""
_NORMALS = 70
"""How many directions over the sphere start the search."""
_REACH = 4
"""How far along a ray the plane may lie from the object's middle, in roots of its area."""
_LEAST_UP, _PARALLEL = 0.25, 0.93
"""Cosines: the least between a ground normal and the pictures' up, and that from which two directions are one."""
_TOLERANCE = 1.5
"""How far outside a mask a point of the plane may fall, in pixels."""


def flatness(rig: Rig, masks: Mapping[str, Bools], parts: Mapping[str, Bools] | None = None) -> float:
    """How well one plane explains an object's masks, or some `parts` of them: 0 for a ball, and 1 for a rug.

    A pixel is explained if the place where its ray meets the plane lies in the masks of all the other views. The plane
    has the cameras on one side of it, as a floor has.
    """
    parts = {view: part for view, part in (masks if parts is None else parts).items() if part.any()}
    rig = rig.only(parts).spread(_VIEWS) if len(parts) > 1 else Rig()
    if not rig:
        return 0.0
    centre = rig.triangulated({view: parts[view] for view in rig})
    size = np.mean([area(masks[view]) ** 0.5 / camera.pixels_per_unit(centre) for view, camera in rig.items()])
    count = POINTS // _VIEWS
    pixels = [(found := np.argwhere(parts[view]))[np.linspace(0, len(found) - 1, count).astype(int)] for view in rig]
    rays = np.concatenate([camera.rays(rows[:, ::-1] + 0.5) for camera, rows in zip(rig.values(), pixels, strict=True)])
    origins = np.repeat(rig.positions, count, axis=0) - centre
    towards = origins / np.linalg.norm(origins, axis=1, keepdims=True)
    outside = {view: cv2.distanceTransform((~masks[view]).view(np.uint8), cv2.DIST_L2, 3) for view in rig}
    scale = np.mean([area(masks[view]) for view in rig]) ** 0.5

    def gaps(planes: Doubles) -> Doubles:
        """For planes (P, 4) of normal and offset, how many pixels each sample (P, N) falls outside the worst mask."""
        depths = (planes[:, 3:] - planes[:, :3] @ origins.T) / np.minimum(planes[:, :3] @ rays.T, -1e-6)
        points = (centre + origins + depths[..., None] * rays).reshape(-1, 3)
        worst = np.max([Projection.of(rig[view], points, 0).lookup(outside[view], 0) for view in rig], axis=0)
        return np.where(
            np.abs(depths - np.linalg.norm(origins, axis=1)) < _REACH * size, worst.reshape(depths.shape), scale
        )

    def best_of(planes: Doubles) -> Doubles:
        planes = planes[_is_ground(planes[:, :3], towards, up, ring)]
        return planes[(1 / (1 + gaps(planes) / (scale * NEAR / 3))).mean(axis=1).argmax()] if len(planes) else planes

    up = rig.up
    turns, heights = np.arange(_NORMALS) * _GOLDEN_ANGLE, np.linspace(-1, 1, _NORMALS)
    radii, axes = np.sqrt(1 - heights**2), next(iter(rig.values())).rotation
    # The plane through the cameras is a ring only if they are spread in two directions.
    _, spreads, directions = np.linalg.svd(origins - origins.mean(axis=0), full_matrices=False)
    ring = directions[-1] * (spreads[1] > 0.5 * spreads[0] and len(rig) > 3 and spreads[2] < spreads[1] / 3)
    normals = np.vstack(
        [
            np.column_stack([radii * np.cos(turns), radii * np.sin(turns), heights]) @ axes,
            *directions[-1:] * [[1], [-1]],
        ]
    )
    plane = best_of(np.array([[*normal, offset * size] for normal in normals for offset in (-NEAR, 0, NEAR)]))
    if not len(plane):
        return 0.0
    step = NEAR  # in radians, and in half sizes
    while step * scale > _TOLERANCE / 3:
        across = np.cross(plane[:3], axes[np.abs(axes @ plane[:3]).argmin()])
        moves = step * np.array([[*across, 0], [*np.cross(plane[:3], across), 0], [0, 0, 0, size / 2]])
        planes = plane + np.vstack([0 * plane, moves, -moves, moves[:2] + moves[2], -moves[:2] - moves[2]])
        plane = best_of(planes / np.linalg.norm(planes[:, :3], axis=1, keepdims=True))
        step *= 2 / 3
    # The middle slice of a ball explains the sine of a view's elevation, so only what exceeds that counts.
    explained, ball = (
        row.reshape(len(rig), -1).mean(axis=1) for row in (gaps(plane[None]) <= _TOLERANCE, towards @ plane[:3])
    )
    return float((explained - ball).clip(0).sum() / (1 - ball).sum())


def _is_ground(normals: Doubles, towards: Doubles, up: Doubles, ring: Doubles) -> Bools:
    """Which unit normals (P, 3) may be the ground's, given unit directions `towards` the cameras.

    All cameras are above the ground, and not all straight above. Its normal points `up` in their pictures, or, should
    they lie on their sides, along the axis of their `ring`. To an arc of cameras a standing person is flat too.
    """
    sines = normals @ towards.T
    upright = (normals @ up > _LEAST_UP) | (np.abs(normals @ ring) > _PARALLEL)
    return (sines.min(axis=1) > 0) & (sines.mean(axis=1) < _PARALLEL) & upright
