"""The three labels of a trimap, as the bytes that users paint."""

import numpy as np

from rigmatte.arrays import Array
from rigmatte.stages.view import signed_distance

BACKGROUND, UNKNOWN, FOREGROUND = 0, 128, 255


def labelled(solid: Array, clear: Array) -> Array:
    """A uint8 trimap from boolean masks of the known foreground and the known background."""
    return np.where(solid, FOREGROUND, np.where(clear, BACKGROUND, UNKNOWN)).astype(np.uint8)


def fixed_band(mask: Array, half_width: float) -> Array:
    """The trimap that is unknown within `half_width` pixels of a boolean mask's outline."""
    distance = signed_distance(mask)
    return labelled(distance > half_width, distance < -half_width)
