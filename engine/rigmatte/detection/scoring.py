"""One score for every candidate, however it was proposed: how surely it is a solid object that the cameras watch."""

from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np

from rigmatte.arrays import Bools, Floats
from rigmatte.core.masks import area, dilated, iou
from rigmatte.core.voxels import Projection, Volume
from rigmatte.detection.ground_plane import flatness
from rigmatte.detection.proposals import cropping
from rigmatte.detection.thumbnails import Thumbnails, unit
from rigmatte.detection.verification import Candidate
from rigmatte.segmentation.tolerances import FLATNESS, LEAST_SCORE, MOSTLY, POINTS, RING, VOXELS
from rigmatte.segmentation.visual_hull import carved, grid_around

_STRICTNESS = 3.0
"""What a misfit of 1 costs, as a logarithm, times the number of other views. Few agree by chance more easily."""
_SLACK = (0.6, 0.018)
"""How far a true silhouette strays from the hull's: in thumbnail pixels, plus roots of its area."""
_RESEMBLANCE = (0.55, 0.9)
"""The similarity of an object to its surround from which a score falls, and at which it is 0."""
_CROPPING = 0.42
"""The `cropping` at which a score is 0. It falls from half of that."""
_QUALITY_POWER = 1.5
"""The power of its proposals' quality that weights an object's score."""


@dataclass(frozen=True, eq=False)
class Scored:
    """A candidate with its `score` from 0 to 1, its `descriptor`, and the mean share of the frame that it fills."""

    candidate: Candidate
    score: float
    descriptor: Floats
    area: float
    terms: dict[str, float]

    @property
    def agreement(self) -> float:
        """The score without the terms that only ask whether it is likely to be wanted."""
        return float(np.prod([self.terms[name] for name in ("consistency", "presence", "quality", "likeness")]))

    @property
    def hull(self) -> Volume:
        return self.candidate.hull

    @property
    def masks(self) -> dict[str, Bools]:
        return self.candidate.masks


def scored(candidate: Candidate, thumbnails: Thumbnails) -> Scored:
    """The product of these terms, each from 0 to 1:

    - consistency: how much of each mask the hull of all explains
    - presence: the share of the views that should show it and do
    - quality: the proposals' own
    - likeness: the similarity of its appearance between views
    - edge: how much it differs from its surround, as a patch of wall does not
    - framing and solidity, which are 0 for what runs out of the frames and for what is flat
    """
    masks, rig = candidate.masks, thumbnails.rig
    carving = carved(grid_around(candidate.hull, 2 * VOXELS), rig.only(masks), masks, candidate.occluded, tight=True)
    sample = candidate.hull.points[:: len(candidate.hull.points) // POINTS + 1]
    clear = {view: ~candidate.occluded.get(view, np.zeros((c.height, c.width), bool)) for view, c in rig.items()}
    expected = [view for view in rig if Projection.of(rig[view], sample, 0).lookup(clear[view], False).mean() > 0.5]
    looks = np.array([thumbnails.describe(view, mask) for view, mask in masks.items()])
    # A sliver that shows past an occluder says little.
    weights = np.sqrt([area(mask) for mask in masks.values()]) if candidate.occluded else np.ones(len(masks))
    pairs = np.outer(weights, weights) * (1 - np.eye(len(masks)))
    misfits = [_misfit(masks[view], explained) for view, explained in carving.explained(carving.hull()).items()]
    around = np.array([thumbnails.describe(view, _surround(mask) & clear[view]) for view, mask in masks.items()])
    terms = {
        "edge": float(np.interp((looks * around).sum(axis=1).mean(), _RESEMBLANCE, (1, 0))),
        "consistency": float(np.exp(-np.mean(misfits) * _STRICTNESS / max(len(masks) - 1, 2))),
        "presence": len(masks) / len({*masks, *expected}),
        "quality": float(np.average([candidate.quality[view] for view in masks], weights=weights)) ** _QUALITY_POWER,
        "likeness": max(float(np.average(looks @ looks.T, weights=pairs)), 0),
        "framing": framing(float(np.mean([cropping(mask) for mask in masks.values()]))),
    }
    if np.prod(list(terms.values())) > LEAST_SCORE:  # flatness is slow to measure
        terms["solidity"] = float(np.interp(flatness(rig, masks), FLATNESS, (1, 0)))
    filled = float(np.mean([mask.mean() for mask in masks.values()]))
    return Scored(candidate, float(np.prod(list(terms.values()))), unit(looks.sum(axis=0)), filled, terms)


def framing(cropped: float) -> float:
    """From 1 for what lies within the frame to 0 for a wall or a floor, by its `cropping`."""
    return float(np.interp(cropped, (_CROPPING / 2, _CROPPING), (1, 0)))


def _surround(mask: Bools) -> Bools:
    outer, inner = (cv2.dilate(mask.view(np.uint8), np.ones((2 * r + 1,) * 2, np.uint8)) for r in (3 * RING, RING))
    return outer > inner


def _misfit(mask: Bools, explained: float) -> float:
    """The unexplained part of a mask as a band along its outline, over the width that a true object may have there.

    Calibration error harms thin limbs as much as a blob by this measure, though they lose far more of their area.
    """
    area, perimeter = np.count_nonzero(mask), np.count_nonzero(dilated(mask, 2) ^ mask) / 2 + 1
    return (1 - explained) * area / perimeter / (_SLACK[0] + _SLACK[1] * area**0.5)


def distinct(objects: Iterable[Scored | None]) -> list[Scored]:
    """The objects, best first, without those whose masks repeat a better one's."""
    kept: list[Scored] = []
    for this in sorted(filter(None, objects), key=lambda this: -this.score):
        overlaps = (
            np.mean([iou(m, other.masks[v]) if v in other.masks else 0 for v, m in this.masks.items()])
            for other in kept
        )
        if all(overlap < MOSTLY for overlap in overlaps):
            kept.append(this)
    return kept
