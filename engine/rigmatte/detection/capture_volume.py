"""The part of space that the cameras watch together, found with no assumption about scale, up axis or layout."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rigmatte.arrays import Bools, Doubles
from rigmatte.core.rig import Rig
from rigmatte.core.rig_conventions import convention_fault
from rigmatte.errors import NoSharedVolumeError
from rigmatte.segmentation.tolerances import VOXELS, WHOLLY

DEPTHS = (0.2, 30.0)
"""The range of distances from a camera that is sampled, in baselines."""
_QUORUM = 0.65
"""What a point needs of the most cameras, and of the widest spread of viewing directions, that any place has."""
STRAYS = 20
"""How many samples are too few to be a place."""
LEAST_PARALLAX = 0.02
"""The spread of viewing directions, in radians, below which depth cannot be told."""


@dataclass(frozen=True, eq=False)
class CaptureVolume:
    """`points` (N, 3) sample the volume. `quorum` cameras see each, from directions that spread by `parallax`."""

    rig: Rig
    points: Doubles
    quorum: int
    parallax: float

    def holds(self, points: Doubles, loosely: bool = False) -> Bools:
        """Which points (N, 3) lie in the volume, or `loosely`, are seen by fewer cameras from less far apart."""
        count, spread = coverage(self.rig, points)
        ease = _QUORUM if loosely else 1
        return (count >= max(ease * self.quorum, 2)) & (spread >= ease * self.parallax)

    @cached_property
    def middle(self) -> Doubles:
        return np.median(self.points, axis=0)

    @cached_property
    def size(self) -> float:
        """The root mean square distance of the points from their mean, in world units."""
        return float(np.sqrt(self.points.var(axis=0).sum()))


def capture_volume(rig: Rig) -> CaptureVolume:
    """Where most of the cameras look. Not all need to, since a view may crop the subject."""
    baseline = baseline_of(rig)
    if len(rig) < 2 or baseline <= 1e-7 * np.abs(rig.positions).max():
        raise NoSharedVolumeError(
            "The cameras share no volume: a solve needs views from at least two different places. "
            "For a single view, use `rigmatte refine` with a mask."
        )
    random, each = np.random.default_rng(0), 2 * VOXELS // len(rig)
    points = np.concatenate(
        [
            camera.position
            + camera.rays(random.random((each, 2)) * (camera.width, camera.height))
            * (baseline * np.exp(random.uniform(np.log(DEPTHS[0]), np.log(DEPTHS[1]), (each, 1))))
            for camera in rig.values()
        ]
    )
    count, spread = coverage(rig, points)
    usable = spread >= LEAST_PARALLAX
    best = int(np.sort(count * usable)[-STRAYS])
    if best < max(2, len(rig) / 2):
        raise NoSharedVolumeError(
            f"The cameras share no volume: no place is seen by more than {max(best, 1)} of the {len(rig)}. "
            + (convention_fault(rig) or "Check that the poses take the world to the camera, which looks along +Z.")
        )
    quorum = max(int(np.ceil(_QUORUM * best)), min(best, 3))
    # On an arc the frusta overlap far behind the subject, where they all look the same way.
    parallax = max(_QUORUM * float(np.quantile(spread[usable & (count >= best)], WHOLLY)), LEAST_PARALLAX)
    return CaptureVolume(rig, points[(count >= quorum) & (spread >= parallax)], quorum, parallax)


def baseline_of(rig: Rig) -> float:
    """The root mean square distance of the cameras from their mean, in world units."""
    return float(np.sqrt(rig.positions.var(axis=0).sum()))


def coverage(rig: Rig, points: Doubles) -> tuple[Doubles, Doubles]:
    """How many cameras see each point (N, 3), and the spread of their directions to it, from 0 to 1."""
    count, total = np.zeros(len(points)), np.zeros((len(points), 3))
    for camera in rig.values():
        seen = camera.contains(camera.project(points))
        offsets = points - camera.position
        count += seen
        total += offsets * (seen / np.sqrt(np.einsum("ij,ij->i", offsets, offsets) + 1e-300))[:, None]
    mean_length = np.einsum("ij,ij->i", total, total) / np.maximum(count, 1) ** 2
    return count, np.sqrt(np.maximum(1 - mean_length, 0)) * (count > 1)
