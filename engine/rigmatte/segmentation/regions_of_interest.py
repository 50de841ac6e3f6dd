"""The crop of each view in which a subject is segmented."""

import numpy as np

from rigmatte.core.camera import Box, Camera
from rigmatte.core.masks import bounds
from rigmatte.core.regions import box_around, transferred
from rigmatte.core.segmentation import Subject
from rigmatte.segmentation.tolerances import MARGIN

_TRIM = 0.01
"""The share of a hull's voxels that may lie past each side of the box."""
_SNAP = 32
"""A crop's sides move in steps of its size over this, so that a small change of mask keeps the crop."""


def box_of(subject: Subject, view: str, camera: Camera) -> Box | None:
    """The box of a subject's hull and mask in a view, with a margin; None if the frame holds neither."""
    positions = np.zeros((0, 2)) if view in subject.outliers else camera.project(subject.hull.points)
    positions = positions[camera.contains(positions)]
    if (mask := subject.masks.get(view)) and (mask.log_odds > 0).any():
        corners = transferred(np.reshape(bounds(mask.log_odds > 0), (2, 2)), mask.region, camera)
        # Where a mask is known, the hull's thin ends are as likely to be phantoms as parts.
        trimmed = np.quantile(positions, (_TRIM, 1 - _TRIM), axis=0) if len(positions) else positions
        positions = np.vstack([corners, trimmed])
    if len(positions) < 2:
        return None
    side = max(float(np.ptp(positions, axis=0).max()), _SNAP / 2)
    step = 2 ** np.round(np.log2(side / _SNAP))
    low, high = positions.min(axis=0) - MARGIN * side, positions.max(axis=0) + MARGIN * side
    return box_around(np.array([np.floor(low / step), np.ceil(high / step)]) * step, camera)
