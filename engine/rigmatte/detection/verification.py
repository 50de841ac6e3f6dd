"""Turn a match into a candidate object: carve its hull, and let each view take the proposal that fits the others."""

from collections.abc import Container, Mapping
from dataclasses import dataclass

import numpy as np

from rigmatte.arrays import Bools, Floats
from rigmatte.core.masks import bounds
from rigmatte.core.rig import Rig
from rigmatte.core.voxels import Grid, Volume
from rigmatte.detection.association import Match
from rigmatte.detection.proposals import Proposals
from rigmatte.detection.thumbnails import Thumbnails, unit
from rigmatte.segmentation.tolerances import MARGIN, VOXELS
from rigmatte.segmentation.visual_hull import OthersHull, carved, forgiveness, grid_around

_SHORTLIST = 4
"""How many proposals of a view are tried against the other views' hull."""


@dataclass(frozen=True, eq=False)
class Candidate:
    """An object's `hull`, and for the views that show it, its mask on the thumbnail and that proposal's `quality`.

    `occluded` masks what is known to be something else, behind which the object may go on.
    """

    hull: Volume
    masks: dict[str, Bools]
    quality: dict[str, float]
    occluded: Mapping[str, Bools]


def first_candidate(
    match: Match, rig: Rig, pools: Mapping[str, Proposals], occluded: Mapping[str, Bools]
) -> Candidate | None:
    masks = {view: pools[view].masks[index] for view, index in match.chosen.items()}
    reaches = [
        np.abs(np.reshape(bounds(mask), (2, 2)) - rig[view].project(match.centre[None])).max()
        / rig[view].pixels_per_unit(match.centre)
        for view, mask in masks.items()
    ]
    grid = Grid.around(
        match.centre[None], next(iter(rig.values())).rotation, (1 + 2 * MARGIN) * np.nanmedian(reaches), VOXELS // 2
    )
    hull = carved(grid, rig.only(masks), masks, occluded).volume(forgiveness(len(masks)))
    quality = {view: pools[view].quality[index] for view, index in match.chosen.items()}
    return Candidate(hull, masks, quality, occluded) if hull else None


def refitted(
    candidate: Candidate, thumbnails: Thumbnails, pools: Mapping[str, Proposals], fixed: Container[str] = ()
) -> Candidate | None:
    """The candidate after each view that is not `fixed` has taken the proposal that best fits the others."""
    rig, occluded, quality = thumbnails.rig, candidate.occluded, dict(candidate.quality)
    carving = carved(grid_around(candidate.hull, VOXELS), rig, candidate.masks, occluded)
    look = unit(np.sum([thumbnails.describe(view, mask) for view, mask in candidate.masks.items()], axis=0))
    for view in sorted(rig, key=lambda view: candidate.quality.get(view, 0)):
        others = len(carving.masks) - (view in carving.masks)
        if others >= 2 and view not in fixed:
            best = _best_fit(pools[view], OthersHull(carving, view, forgiveness(others)), look, occluded.get(view))
            carving.put(view, None if best is None else pools[view].masks[best], occluded.get(view))
            quality[view] = 0 if best is None else float(pools[view].quality[best])
    hull = carving.volume(forgiveness(len(carving.masks)))
    return Candidate(hull, carving.masks, quality, occluded) if hull and len(carving.masks) >= 2 else None


def nearest_proposals(hull: Volume, rig: Rig, pools: Mapping[str, Proposals]) -> Candidate:
    """A guessed hull, with the proposal that is nearest to its silhouette in each view."""
    masks, quality = {}, {}
    for view, pool in pools.items():
        if len(pool.masks):
            silhouette = hull.silhouette(rig[view])
            shared = pool.overlaps(silhouette)
            best = int((shared / (pool.areas + np.count_nonzero(silhouette) - shared) * pool.quality).argmax())
            masks[view], quality[view] = pool.masks[best], float(pool.quality[best])
    return Candidate(hull, masks, quality, {})


def _best_fit(pool: Proposals, others: OthersHull, look: Floats, occluded: Bools | None) -> int | None:
    """The proposal that lies inside the others' hull, leaves their silhouettes whole, and looks like the object.

    With few views their hull is far larger than the object, so IoU with it only makes the shortlist.
    """
    shared = pool.overlaps(others.silhouette)
    inside, merit = shared / pool.areas, np.sqrt(pool.quality * (pool.looks @ look).clip(0))
    shortlist = np.argsort(-(inside**2) * np.sqrt(shared) * merit, kind="stable")[:_SHORTLIST]
    shortlist = shortlist[inside[shortlist] > 0.5]
    masks = pool.masks[shortlist] if occluded is None else pool.masks[shortlist] | occluded
    fits = inside[shortlist] * [others.support(mask) for mask in masks]
    best = (fits**2 * merit[shortlist]).argmax() if len(fits) else None
    return int(shortlist[best]) if best is not None and fits[best] > 0.5 else None
