"""One level of segmentation by colour.

Each round learns histograms from the last masks, lets the views vote on voxels, and cuts each view again within what
the other views allow.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import cv2
import numpy as np

from rigmatte.arrays import Array, Bools, Floats
from rigmatte.core.camera import Camera
from rigmatte.core.graph_cut import cut
from rigmatte.core.masks import signed_distance, touching
from rigmatte.core.segmentation import SURE
from rigmatte.core.voxels import Volume
from rigmatte.parallel import by_name, each
from rigmatte.segmentation.colour_histograms import CELL, SAMPLES, Coded
from rigmatte.segmentation.colour_models import WINDOW, appearance_odds, incidence, novelty
from rigmatte.segmentation.tolerances import ROUNDS
from rigmatte.segmentation.voxel_vote import LIMIT, VoxelVote

REACH = 24
"""How far a mask's outline may move in one round, in the level's pixels. Crops have this margin."""
SMOOTHNESS = 5.0
"""What a pixel of outline costs where the picture has no edge, in log-odds."""
NEAR_WEIGHT = 0.15
"""How much a pixel that the subject may yet reach counts as background, against one that it cannot."""
_HULL_WEIGHT = 1.6
"""The weight of the other views' log-odds against a pixel, and the log-odds for one in their hull's interior."""
AGREED = 0.4
"""The log-odds from which other views no longer count against a pixel, and from which it joins a growing part."""
_DEPTH = 0.35
"""How deep that lies, in roots of a mask's area over the number of views: few views' hull bulges more."""


@dataclass(frozen=True, eq=False)
class Crop:
    """A `region` of a view, and maps of it.

    - `features` are by channel, as `features_of` gives them.
    - `given` are log-odds from a clean plate or another tool.
    - `forced` is 1 or -1 where the user has decided, and otherwise 0.
    - `hidden` is where something else is in front.
    - `start` is the mask before this level.
    """

    region: Camera
    features: dict[str, Floats]
    given: Floats
    forced: Floats
    hidden: Bools
    start: Bools


def refined(
    crops: Mapping[str, Crop],
    hull: Volume,
    vote: VoxelVote,
    fixed: Mapping[str, Floats],
    remembered: Mapping[str, Floats],
    growing: bool,
) -> tuple[Volume, dict[str, Bools]]:
    """The hull, on the grid of `vote`, and the crops' masks. A crop that `vote` lacks has no say and gets no help.

    `fixed` are the log-odds of other views, which only vote. `remembered` has, by channel, features (N, D) of the
    subject from those. If `growing`, colours that gather around the masks are tried as parts that were missed.
    """
    masks = {view: crop.start for view, crop in crops.items()}
    names = next(iter(crops.values())).features
    channels = {name: Coded.of({view: crop.features[name] for view, crop in crops.items()}, masks) for name in names}
    jitter = CELL / 2 / np.median([crop.region.pixels_per_unit(hull.centre) for crop in crops.values()])

    def voted(odds: Mapping[str, Array]) -> tuple[Volume, dict[str, Floats]]:
        volume = vote.cast({**fixed, **{view: odds[view] * ~crops[view].hidden for view in odds}}, hull.points)
        unchecked = {view: np.full(mask.shape, AGREED, np.float32) for view, mask in masks.items()}
        return volume or hull, unchecked | by_name(vote.from_others, (v for v in crops if v in vote.projections))

    def learned() -> dict[str, Floats]:
        def weights(view: str) -> tuple[Floats, Floats]:
            distance = distances[view]
            novel = novelty(channels["colours"], view, distance, 2 / 3 * REACH) if growing else np.float32(0)
            return (distance > 1) + novel, (distance < -1) * np.clip(-allowed[view], NEAR_WEIGHT, 1) * (1 - novel)

        pairs = by_name(weights, crops)
        inside, outside = ({view: pair[side] for view, pair in pairs.items()} for side in (0, 1))
        points = hull.points[:: len(hull.points) // SAMPLES + 1]
        points = points + np.random.default_rng(0).normal(0, jitter, points.shape) @ hull.grid.axes
        cells = {view: incidence(crop.region, points) for view, crop in crops.items() if view in vote.projections}
        terms = [appearance_odds(channels[name], inside, outside, cells, remembered.get(name)) for name in names]
        totals = {view: crop.given + np.mean([term[view] for term in terms], axis=0) for view, crop in crops.items()}
        return {view: np.where(crop.forced, SURE * crop.forced, totals[view]) for view, crop in crops.items()}

    def segmented(view: str) -> Bools:
        crop, distance = crops[view], distances[view]
        total = odds[view].clip(-SMOOTHNESS, SMOOTHNESS) + _HULL_WEIGHT * np.minimum(allowed[view] - AGREED, 0)
        if view in vote.projections:
            size = np.count_nonzero(masks[view]) ** 0.5 / float(crop.region.pixels_per_unit(hull.centre))
            total += np.float32(_HULL_WEIGHT) * vote.interior(view, _DEPTH * size / len(vote.projections))
        ruled_out = (distance < -REACH) | (allowed[view] < 0.5 - LIMIT) | crop.hidden
        decided = np.where(crop.forced, crop.forced, np.where(ruled_out, -1, distance > REACH))
        mask = cut(np.where(decided, SURE * decided, total), crop.features["colours"], decided == 0, SMOOTHNESS)
        return touching(mask, masks[view])

    # At first, each view allows what lies within half its reach.
    allowed = voted({view: (signed_distance(mask) + REACH / 2) / 2 for view, mask in masks.items() if mask.any()})[1]
    for _ in range(ROUNDS):
        distances = dict(zip(masks, each(signed_distance, masks.values()), strict=True))
        odds = learned()
        hull, allowed = voted({view: cv2.blur(odds[view].clip(-LIMIT, LIMIT), (WINDOW, WINDOW)) for view in crops})
        masks = by_name(segmented, crops)
    return hull, masks
