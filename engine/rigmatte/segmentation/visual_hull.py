"""Shape from silhouettes on a voxel grid, with each view's vote kept apart so that it can be left out."""

from collections.abc import Mapping

import cv2
import numba
import numpy as np

from rigmatte.arrays import Array, Bools, Floats
from rigmatte.core.camera import Camera
from rigmatte.core.rig import Rig
from rigmatte.core.segmentation import Subject
from rigmatte.core.voxels import Grid, Projection, Volume
from rigmatte.models.sam import STRIDE
from rigmatte.segmentation.tolerances import MARGIN, WHOLLY

_FINE_VOXELS, _FINE_VIEWS = 800_000, 24
"""The voxels of a hull for output, and the most views that carve it."""
_QUORUM = 4
"""How many views outvote one."""


class Carving:
    """The voxels of a grid, with the masks that carve them. Masks are boolean, in the pixels of `rig`'s cameras.

    A view abstains on a voxel that is outside its frame or behind an occluder, and on all if it has no mask.
    Where `rig` has crops, `frames` has the whole views: what lies outside a crop but in its frame is background.
    A `tight` carving judges a voxel by its centre, and so loses parts that are thinner than one.
    """

    def __init__(self, grid: Grid, rig: Rig, frames: Mapping[str, Camera] | None = None, tight: bool = False) -> None:
        self.grid, self.rig, self._tight = grid, rig, tight
        centres = grid.centres()
        self.projections = {view: Projection.of(camera, centres, grid.step) for view, camera in rig.items()}
        self._beside = {}
        for view, camera in (frames or {}).items():
            if view in rig:
                beside = np.flatnonzero(self.projections[view].pixels < 0)
                self._beside[view] = beside[camera.contains(camera.project(centres[beside]))]
        self.masks: dict[str, Bools] = {}
        self._votes: dict[str, Array] = {}
        # Each voxel counts the masks that it lies in, and in the high byte those that rule it out.
        self._tally = np.zeros(len(centres), np.uint16)

    def put(self, view: str, mask: Bools | None, occluded: Bools | None = None) -> None:
        """Replace a view's mask, or with None withdraw it."""
        self._tally -= self._votes.pop(view, 0)
        self.masks.pop(view, None)
        if mask is not None and mask.any():
            projection, inside = self.projections[view], self.widened(view, mask)
            against = ~inside if occluded is None else ~(inside | occluded)
            self.masks[view] = mask
            self._votes[view] = projection.lookup(inside + np.uint16(256) * against, 0)
            self._votes[view][self._beside.get(view, [])] = 256
            self._tally += self._votes[view]

    def widened(self, view: str, mask: Bools) -> Bools:
        """A mask grown by half a voxel, and at least a pixel, so that thin parts survive the carving."""
        side = 3 if self._tight else max(int(self.projections[view].footprint), 2) | 1
        return cv2.dilate(mask.view(np.uint8), np.ones((side, side), np.uint8)).view(bool)

    def hull(self, without: str | None = None, forgiven: int = 0) -> Bools:
        """The voxels (N,) that at most `forgiven` views rule out, by all masks or by all but one view's."""
        tally = self._tally - self._votes[without] if without in self._votes else self._tally
        voters = len(self._votes) - (without in self._votes)
        least = max(min(2, voters), round(voters / 3), 1)  # one mask alone does not fix a voxel's depth
        return (tally < 256 * (forgiven + 1)) & (tally.astype(np.uint8) >= least)

    def allowed(self, view: str, forgiven: int = 0) -> Bools:
        """The pixels of a view that the other views do not rule out, even where they see nothing."""
        tally = self._tally - self._votes.get(view, 0)
        return self.projections[view].covered(tally < 256 * (forgiven + 1))

    def cells(self, view: str, voxels: Array) -> Array:
        """`Projection.cells` of some voxels, with -1 too for those that are not in the view's mask."""
        return np.where(self._votes[view][voxels] == 1, self.projections[view].cells(voxels), -1)

    def volume(self, forgiven: int = 0) -> Volume | None:
        occupied = self.hull(forgiven=forgiven)
        return Volume(self.grid, occupied.reshape(self.grid.shape)) if occupied.any() else None

    def solid(self) -> Volume | None:
        """The tightest hull that still explains the masks: it forgives a view only if it must."""
        strict = self.hull()
        sound = self.masks and np.mean(list(self.explained(strict).values())) > WHOLLY
        return self.volume(0 if sound else forgiveness(len(self.masks) + 1))

    def explained(self, occupied: Array, parts: Mapping[str, Bools] | None = None) -> dict[str, float]:
        """The share of each mask, or of `parts` of them, in the silhouette of some voxels: a mask or flat indices."""
        return {
            view: np.count_nonzero(self.projections[view].covered(occupied) & mask) / np.count_nonzero(mask)
            for view, mask in (parts or self.masks).items()
        }


class OthersHull:
    """The hull of all views but one, against which that view's possible masks are tried."""

    def __init__(self, carving: Carving, view: str, forgiven: int) -> None:
        self._carving, self._view, self._projection = carving, view, carving.projections[view]
        self._voxels = np.flatnonzero(carving.hull(view, forgiven))
        self.silhouette = self._projection.covered(self._voxels)
        cells = [carving.cells(other, self._voxels) for other in carving.masks if other != view]
        self._cells = np.array(cells, np.int32).reshape(len(cells), len(self._voxels))
        self._size = int(self._cells.max(initial=0)) + 1

    def support(self, mask: Bools) -> float:
        """The share of the hull's silhouettes in the other views that is left once a mask has carved it."""
        return 1 - float(_lost(self._cells, self._size, self._kept(mask))[0].mean()) if len(self._cells) else 1.0

    def needed(self, mask: Bools) -> Floats:
        """For each pixel outside a mask, how many pixels of other views only voxels on its ray can explain."""
        weights = _lost(self._cells, self._size, self._kept(mask))[1]
        pixels, (height, width) = self._projection.pixels[self._voxels], self._projection.shape
        return np.bincount(pixels + 1, weights, height * width + 1)[1:].reshape(height, width).astype(np.float32)

    def _kept(self, mask: Bools) -> Bools:
        return np.append(self._carving.widened(self._view, mask).ravel(), True)[self._projection.pixels[self._voxels]]


@numba.njit(cache=True, nogil=True)
def _lost(cells: Array, size: int, kept: Bools) -> tuple[Array, Array]:
    """For `cells` (views, voxels), which are under `size`: the share of each view's cells that no kept voxel falls in,
    and for each voxel, its part of those cells, which the voxels in each share equally."""
    shares, weights = np.zeros(len(cells)), np.zeros(len(kept))
    for view in range(len(cells)):
        counts, held = np.zeros(size + 1), np.zeros(size + 1)  # the last is for voxels outside the mask
        for voxel in range(len(kept)):
            counts[cells[view, voxel]] += 1
            held[cells[view, voxel]] += kept[voxel]
        shown = lost = 0
        for cell in range(size):
            shown += counts[cell] > 0
            lost += counts[cell] > 0 and held[cell] == 0
        shares[view] = lost / shown if shown else 0
        for voxel in range(len(kept)):
            if cells[view, voxel] >= 0 and held[cells[view, voxel]] == 0:
                weights[voxel] += 1 / counts[cells[view, voxel]]
    return shares, weights


def carved(
    grid: Grid,
    rig: Rig,
    masks: Mapping[str, Bools],
    occluded: Mapping[str, Bools] | None = None,
    frames: Mapping[str, Camera] | None = None,
    tight: bool = False,
) -> Carving:
    carving = Carving(grid, rig, frames, tight)
    for view, mask in masks.items():
        carving.put(view, mask, occluded.get(view) if occluded else None)
    return carving


def forgiveness(views: int) -> int:
    """How many of that many views may be wrong about a voxel without harm."""
    return (views - 1) // _QUORUM


def grid_around(hull: Volume, voxels: int) -> Grid:
    """A grid along the hull's principal axes, with room for it to grow."""
    centred = (hull.points - hull.centre) @ hull.grid.axes.T
    axes = np.linalg.eigh(centred.T @ centred)[1].T @ hull.grid.axes
    return Grid.around(hull.points, axes, 2 * MARGIN * hull.size + hull.grid.step, voxels)


def fine_hull(subject: Subject) -> Volume:
    """A subject's hull for output: on a fine grid, and without the slack that keeps thin parts while it is sought."""
    regions = {view: mask.region for view, mask in subject.masks.items() if view not in subject.outliers}
    rig = Rig(
        (view, region.resized(2 * STRIDE * region.width, 2 * STRIDE * region.height))
        for view, region in regions.items()
    ).spread(_FINE_VIEWS)
    masks, occluded = (
        {v: each[v].inside(rig[v]) for v in rig if v in each} for each in (subject.masks, subject.occluded)
    )
    grid = Grid.around(subject.hull.points, subject.hull.grid.axes, subject.hull.grid.step, _FINE_VOXELS)
    return carved(grid, rig, masks, occluded, subject.cameras, tight=True).solid() or subject.hull
