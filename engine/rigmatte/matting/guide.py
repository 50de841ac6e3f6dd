"""What a clean plate adds to a segmentation's log-odds, and how far matting may depart from them."""

import cv2
import numpy as np

from rigmatte.arrays import Array, Bools, Floats
from rigmatte.background.clean_plate import DARK, clean_odds
from rigmatte.core.masks import area, dilated, disc, touching
from rigmatte.core.segmentation import SURE

HALF_SURE = 3
"""The log-odds at which the network's guide is a half, and beyond which a segmentation is sure."""
_REACH, _LEAST_REACH = (0.04, 0.15), 16
"""How far a gap may lie inside a sure mask, and a strand outside it: in roots of the mask's area, plus pixels."""
_HARD, _SOFT = 2.4, 3.0
"""The partial alpha along an outline up to which it is hard, and from which it is soft. A 6-pixel ramp has 2.4."""
_HARD_REACH, _RAMP = (0.002, 0.02), 1.5
"""How far a hard outline may move in, for SAM and for a rough mask, in roots of the mask's area; and the pixels over
which alpha then rises to 1."""
_NEARBY, _SURROUND = 0.08, 3
"""The width of a pixel's surround in a hard subject, in roots of the mask's area, and the log-odds that it adds."""
_PLATE_WEIGHT = 4
"""The weight of a clean plate's log-odds against the segmentation's."""
_SHADOW_TINT = 0.2
"""How much a shadow's gain differs between channels, as a logarithm."""
_THINNEST = (1, 2)
"""The least radius of a part, and of a gap, that a clean plate adds, in reduced pixels."""
_SIDE = 700
"""About the most pixels along a side at which these maps are made. They are at least halved."""


def with_background(log_odds: Floats, image: Floats, background: Floats) -> Floats:
    """Log-odds (height, width) with the parts near the mask that differ from `background`, and the gaps that match it.

    Both pictures are normalised, and the background is NaN where it is unknown.
    """
    image, background = _reduced(image), _reduced(background)
    odds, gains = clean_odds(image, background), np.log((image + DARK) / (np.nan_to_num(background) + DARK))
    shaded = (gains.max(axis=2) < 0) & (np.ptp(gains, axis=2) < _SHADOW_TINT)
    parts = np.maximum(cv2.erode(odds * ~shaded, disc(_THINNEST[0])), 0)
    gaps = np.minimum(cv2.morphologyEx(odds, cv2.MORPH_CLOSE, disc(_THINNEST[1])), 0)
    # What runs on beyond reach, or does not touch the mask, is another object or a shadow.
    mask = _reduced(log_odds) > 0
    outside = (parts > 0) & ~mask
    parts *= mask | touching(outside, dilated(mask, 2)) & ~touching(outside, _beyond(log_odds, 0, -1) == 1)
    said = _PLATE_WEIGHT * cv2.resize(parts + gaps, log_odds.shape[::-1])
    return np.where(said * log_odds < 0, log_odds.clip(-SURE, SURE), log_odds) + said


def held(alpha: Floats, log_odds: Floats, rough: bool, checked: Bools) -> Floats:
    """Alpha that is 1 far inside, and 0 far outside, what the segmentation is sure of, and all 1 inside a hard outline.

    Gaps near the outline are likely in hair and foliage. In a hard subject they are parts in the background's colour,
    unless they were `checked` against a clean plate.
    """
    solid, clear = (cv2.resize(_beyond(log_odds, HALF_SURE, sign), alpha.shape[::-1]) for sign in (1, -1))
    alpha, mask = alpha.clip(solid, 1 - clear), log_odds > 0
    size = area(mask) ** 0.5
    # A small patch that the segmentation is unsure of goes with what surrounds it.
    around = _reduced(np.tanh(log_odds / 2))
    side = int(_NEARBY * size * len(around) / len(alpha)) | 1
    around = cv2.resize(cv2.blur(cv2.blur(around, (side, side)), (side, side)), alpha.shape[::-1])
    inner = ((_depth(log_odds + _SURROUND * around > 0) - _HARD_REACH[rough] * size - 0.5) / _RAMP).clip(0, 1)
    return (alpha + _hardness(alpha, mask, size) * np.maximum(inner - alpha, 0) * ~checked).astype(np.float32)


def _hardness(alpha: Floats, mask: Bools, size: float) -> Floats:
    """From 0 to 1, by the partial alpha along a stretch of outline that is as long as the subject is wide."""
    solid = mask.astype(np.float32)
    partial, outline = _reduced(4 * alpha * (1 - alpha)), _reduced(np.abs(solid - cv2.blur(solid, (7, 7))))
    square = (2 * int((size + 20) * len(partial) / len(alpha) / 2) + 1,) * 2
    softness = cv2.blur(partial, square) / (cv2.blur(outline, square) + 1e-3)
    return cv2.resize(((_SOFT - softness) / (_SOFT - _HARD)).clip(0, 1), alpha.shape[::-1])


def _depth(mask: Bools) -> Floats:
    return cv2.distanceTransform(mask.view(np.uint8), cv2.DIST_L2, 5).clip(0, max(mask.shape))


def _beyond(log_odds: Floats, level: float, sign: int) -> Floats:
    """A reduced map that rises to 1 at the reach, inside (1) or outside (-1) where the log-odds pass a `level`."""
    small = _reduced(log_odds)
    step = log_odds.shape[1] / small.shape[1]
    reach = _LEAST_REACH / step + _REACH[sign < 0] * np.count_nonzero(small > 0) ** 0.5
    depth = _depth(sign * small > level)
    return (2 * depth.clip(0, reach) / np.float32(reach) - 1).clip(0, 1).astype(np.float32)


def _reduced(picture: Array) -> Floats:
    step = max(round(max(picture.shape[:2]) / _SIDE), 2)
    size = [-(-side // step) for side in picture.shape[1::-1]]
    return cv2.resize(picture, size, interpolation=cv2.INTER_AREA)
