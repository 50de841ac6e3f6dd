"""The hard masks, trimaps and strokes that users and other tools give, made from true alpha."""

import cv2
import numpy as np

from rigmatte.arrays import Array
from training.matting.chance import Chance
from training.matting.optics import blurred, warped


def _distance_to(mask: Array) -> Array:
    return cv2.distanceTransform((~mask).view(np.uint8), cv2.DIST_L2, 3)


def hard_mask(chance: Chance, alpha: Array) -> Array:
    """Boolean: exact, smoothed, or also displaced and too thin or too fat."""
    if chance.flip(0.33):
        return alpha > 0.5
    mask = blurred(alpha if chance.flip(0.6) else np.float32(alpha > 0.5), chance.scale(0.8, 5))
    if chance.flip(0.5):
        return mask > 0.5
    wavelength = chance.scale(8, 80)
    shift = chance.field(alpha.shape, wavelength, 2) * np.float32(wavelength**0.5 * chance.scale(0.08, 0.45))
    mask = warped(mask, shift) > chance.uniform(0.25, 0.75)
    if chance.flip(0.3):  # made at a lower resolution
        small = cv2.resize(mask.view(np.uint8), None, None, *[chance.uniform(0.25, 0.6)] * 2)
        mask = cv2.resize(small, alpha.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT) > 0
    return mask


def trimap(chance: Chance, alpha: Array) -> Array:
    """1 for known subject, -1 for known background and 0 between, where the band's width varies."""
    slack = chance.scale(0.01, 0.08)
    widths = chance.scale(1.5, 22) * np.exp(chance.field(alpha.shape, 70, 2) * 0.35 + chance.normal(0, 0.3, 2))
    solid, clear = _distance_to(alpha < 1 - slack) > widths[..., 0], _distance_to(alpha > slack) > widths[..., 1]
    return np.float32(solid) - np.float32(clear)
