"""`kim2016`: co-segmentation, a trimap by KL divergence, and a Laplacian matte, inside the volume that `auto` finds."""

from collections.abc import Sequence

import cv2
import numpy as np

from rigmatte.arrays import Array
from rigmatte.camera import Box
from rigmatte.parallel import each
from rigmatte.progress import Progress
from rigmatte.stages.alpha import solve_alpha
from rigmatte.stages.kim.cosegment import Weights, cosegment
from rigmatte.stages.kim.labelling import adaptive_trimap
from rigmatte.stages.kim.windows import SIZES
from rigmatte.stages.outline import Outline, close_up
from rigmatte.stages.segment import locate, sharpen
from rigmatte.stages.trimap import matte_around
from rigmatte.stages.view import View, carried, window

MASK_WEIGHT = 0.03
"""Lambda_g of Eq. 13: how firmly alpha is held to the first phase's mask."""

_ANCHORS = 1_000_000
_SLACK = 0.06
"""How far the bounding volume reaches past the one that was found, in subject sizes."""


def solve(views: Sequence[View], points: Array, progress: Progress) -> list[tuple[Array, Array]] | None:
    outline = locate(views, points, progress.between(0, 0.2))
    if outline is None:
        return None
    masks, scores = first_phase(views, sharpen(views, outline), Weights(), progress.between(0.2, 0.8))
    progress.report(0.8, "solving alpha")
    return each(from_mask, [view.image for view in views], masks, scores)


def first_phase(
    views: Sequence[View], outline: Outline, weights: Weights, progress: Progress
) -> tuple[list[Array], list[Array]]:
    """Each whole view's boolean mask and coherency score. Of the outline, only the volume is used."""
    volume = outline.hull(_ANCHORS, _SLACK)
    points, margin = volume.points(), 0.3 * outline.size
    framings = each(lambda view: close_up(view, points, margin, view.image[..., 0].size), views)
    close_ups = {index: view for index, view in enumerate(framings) if view}
    masks, scores = ([np.zeros(view.image.shape[:2], kind) for view in views] for kind in (bool, np.float32))
    for index, mask, score in zip(
        close_ups, *cosegment(list(close_ups.values()), volume, _SLACK * outline.size, weights, progress), strict=True
    ):
        masks[index] = carried(mask, close_ups[index].camera, views[index].camera) > 0.5
        scores[index] = carried(score, close_ups[index].camera, views[index].camera)
    return masks, scores


def from_mask(image: Array, mask: Array, coherency: Array | None = None) -> tuple[Array, Array]:
    # With no other views, the mask alone says how sure each pixel is.
    score = cv2.GaussianBlur(0.4 + 0.6 * mask.astype(np.float32), (0, 0), 4) if coherency is None else coherency

    def within(box: Box) -> tuple[Array, Array]:
        crop = window(box)
        trimap = adaptive_trimap(image[crop], mask[crop], score[crop])
        return solve_alpha(image[crop], trimap, mask[crop], MASK_WEIGHT), trimap

    return matte_around(mask, int(SIZES[-1]), within)
