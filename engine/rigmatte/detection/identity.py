"""Tell which subject of one frame is which of another."""

from collections.abc import Mapping, Sequence

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter

from rigmatte.arrays import Bools, Floats
from rigmatte.core.segmentation import Subject
from rigmatte.detection.thumbnails import Thumbnails, unit
from rigmatte.segmentation.tolerances import SIZE_SPREAD

SAME = 0.12
"""The `affinity` from which two subjects are taken for one."""

_BINS = 12
"""Bins to a unit of chroma, and to two of lightness. Unlike a frame's codebook, they are the same in every frame."""
_LOOK_SPREAD = 0.15
"""How much the similarity of one subject's descriptors falls between frames."""
_ELSEWHERE = 0.3
"""What is left of the affinity of a subject that is far from where it was expected."""


def descriptor_of(thumbnails: Thumbnails, masks: Mapping[str, Bools]) -> Floats:
    """A unit vector of a subject's appearance that can be compared between frames."""
    bins, ranges = [_BINS, 2 * _BINS, 2 * _BINS], [0, 2, -1, 1, -1, 1]
    counts = sum(
        cv2.calcHist([thumbnails.colours[view]], [0, 1, 2], mask.view(np.uint8), bins, ranges) / max(mask.sum(), 1)
        for view, mask in masks.items()
    )
    parts = [np.sqrt(gaussian_filter(counts, 0.5).ravel())]
    if thumbnails.tokens:
        parts.append(sum(unit(thumbnails.pooled(view, mask)) for view, mask in masks.items()))
    return unit(np.concatenate([unit(part) for part in parts]))


def affinity(expected: Subject, found: Subject) -> float:
    """From 0 to 1, by appearance, size and place."""
    unlike = (1 - expected.descriptor @ found.descriptor) / _LOOK_SPREAD
    resized = np.log(found.hull.size / expected.hull.size) / SIZE_SPREAD
    moved = np.linalg.norm(found.hull.centre - expected.hull.centre) / expected.hull.size
    return float(np.exp(-unlike - resized**2 / 2) * (_ELSEWHERE + (1 - _ELSEWHERE) * np.exp(-moved)))


def assigned(expected: Sequence[Subject], found: Sequence[Subject]) -> dict[int, int]:
    """For those of `found` that are one of `expected`, its index there. No two are the same one."""
    from scipy.optimize import linear_sum_assignment  # slow to import

    table = np.reshape([affinity(old, new) for new in found for old in expected], (len(found), len(expected)))
    rows, columns = linear_sum_assignment(np.log(np.maximum(table, SAME)), maximize=True)
    return {int(row): int(column) for row, column in zip(rows, columns, strict=True) if table[row, column] > SAME}
