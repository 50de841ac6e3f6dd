"""Alpha for one picture, from a hard mask or a trimap that a person or another tool made."""

import numpy as np

from rigmatte.arrays import Bools, Bytes, Floats
from rigmatte.core.exposure import perceptual
from rigmatte.core.masks import signed_distance
from rigmatte.core.trimap import UNKNOWN, labelled
from rigmatte.matting.alpha import estimate_alpha, log_odds_of
from rigmatte.matting.closed_form import solve_alpha

_CONTRADICTS, _EXACT = 0.85, 0.02
"""The difference in alpha that contradicts a mask, and the share of its outline under which a mask is then exact."""
_SOLID = 5
"""The depth in an exact mask, in pixels, from which alpha is 1."""
_POLISH = 0.2
"""The weight that holds each pixel to the network's alpha, against the matting Laplacian."""


def alpha_from_mask(image: Floats, mask: Bools) -> tuple[Floats, Bytes]:
    """Alpha (height, width) and its trimap, for a normalised image (height, width, 3).

    A mask that the picture bears out to the pixel is taken as exact: it has missed no gap and no part.
    """
    alpha = _polished(image, *estimate_alpha(image, log_odds_of(mask), rough=True))
    depth = signed_distance(mask)
    outline = np.abs(depth) < 2
    if np.count_nonzero(np.abs(alpha - mask)[outline] > _CONTRADICTS) < _EXACT * np.count_nonzero(outline):
        alpha = np.where(mask, np.maximum(alpha, np.minimum(0.5 + (depth - 0.5) / _SOLID / 2, 1)), alpha.clip(0, 0.5))
    return alpha, labelled(alpha == 1, alpha == 0)


def alpha_from_trimap(image: Floats, trimap: Bytes) -> Floats:
    """Alpha (height, width) that is exactly 1 and 0 where the trimap is known.

    The closed-form solve first gives a mask, since it carries the known pixels further than the network sees.
    """
    mask = solve_alpha(perceptual(image), trimap) > 0.5
    return _polished(image, *estimate_alpha(image, log_odds_of(mask), constraints=trimap, rough=True))


def _polished(image: Floats, alpha: Floats, trimap: Bytes) -> Floats:
    return solve_alpha(image, trimap, alpha, _POLISH) if (trimap == UNKNOWN).any() else alpha
