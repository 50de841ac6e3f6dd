"""From a picture and a segmentation's log-odds to soft alpha, by the matting network."""

from dataclasses import dataclass
from itertools import product

import cv2
import numpy as np

from rigmatte.arrays import Array
from rigmatte.core.exposure import white_level
from rigmatte.core.masks import bounds, window
from rigmatte.core.trimap import BACKGROUND, FOREGROUND, labelled
from rigmatte.matting.guide import HALF_SURE, held, with_background
from rigmatte.models.matting_network import DECIDED, predict
from rigmatte.parallel import each

_LARGEST = 1400
"""Pixels. A longer crop is matted at half its size first, since the network was trained on none."""
_TILE, _OVERLAP = 320, 32
"""Pixels: the tiles in which a larger crop's outline is then sharpened, and how far each looks into the next."""
_WHITE, _BRIGHTEST = 0.8, 2
"""The level to which a crop's own white is brought, and at which it is clipped, as most training scenes were."""
_CERTAIN = 300.0
"""Log-odds far beyond SAM's, by which the network knows a hard mask."""


def estimate_alpha(
    image: Array,
    log_odds: Array,
    *,
    constraints: Array | None = None,
    background: Array | None = None,
    trust: Array | None = None,
    rough: bool = False,
) -> tuple[Array, Array]:
    """Alpha (height, width) as float32, and its trimap, for a crop of a plate.

    - `image` (height, width, 3) is float32, linear, and normalised so that diffuse white is about 1.
    - `log_odds` (height, width) are SAM's logits, resized bicubically, or `log_odds_of` a hard mask.
    - `constraints` is a uint8 trimap. Its 255 and 0 come back as exactly 1 and 0.
    - `background` (height, width, 3) is what is expected behind the subject, scaled as `image`, and NaN where unknown.
    - `trust` (height, width) in it runs from 0 to 1. The default, 1, is for a registered clean plate.
    - `rough` says that even a hard outline may be some pixels off, as a painted mask's is.
    """
    if background is not None and trust is None:  # one that was built from other frames may hold ghosts
        log_odds = with_background(log_odds, image, background)
    guide = (log_odds / (np.abs(log_odds) + HALF_SURE)).astype(np.float32, copy=False)
    if constraints is not None:
        guide[constraints == FOREGROUND], guide[constraints == BACKGROUND] = DECIDED, -DECIDED
    if guide.max() <= 0 or guide.min() >= 0:  # there is no outline
        alpha = np.full(guide.shape, guide.max() > 0, np.float32)
    else:
        given = _Inputs.of(image, guide, background, trust)
        alpha = held(_matted(given), log_odds, rough, given.trust == 1)
    alpha[guide == DECIDED], alpha[guide == -DECIDED] = 1, 0
    return alpha, labelled(alpha == 1, alpha == 0)


def log_odds_of(mask: Array) -> Array:
    """Log-odds (height, width) for a boolean mask that did not come from SAM."""
    return np.where(mask, np.float32(_CERTAIN), np.float32(-_CERTAIN))


def margin(mask: Array) -> int:
    """How many pixels of the plate `estimate_alpha` wants to see around a boolean mask's box."""
    left, top, right, bottom = bounds(mask)
    return 24 + max(right - left, bottom - top) // 16


@dataclass(frozen=True, eq=False)
class _Inputs:
    """The arguments of `predict`."""

    image: Array
    guide: Array
    background: Array
    trust: Array

    @staticmethod
    def of(image: Array, guide: Array, background: Array | None, trust: Array | None) -> "_Inputs":
        gain = np.float32(_WHITE / white_level([image]))
        image = (gain * image).clip(0, _BRIGHTEST)
        if background is None:
            return _Inputs(image, guide, image, np.zeros_like(guide))
        known = ~np.isnan(background[..., 0] + background[..., 1] + background[..., 2])
        trust = (known if trust is None else known * trust).astype(np.float32)
        background = cv2.copyTo((gain * background).clip(0, _BRIGHTEST), (trust > 0).view(np.uint8), image.copy())
        return _Inputs(image, guide, background, trust)

    def halved(self) -> "_Inputs":
        def half(picture: Array) -> Array:
            even = cv2.copyMakeBorder(picture, 0, picture.shape[0] % 2, 0, picture.shape[1] % 2, cv2.BORDER_REPLICATE)
            return cv2.resize(even, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)

        guide = half(self.guide)
        guide = np.where(np.abs(guide) == DECIDED, guide, guide.clip(-1, 1))
        return _Inputs(half(self.image), guide, half(self.background), half(self.trust))


def _matted(given: _Inputs) -> Array:
    height, width = given.guide.shape
    if max(height, width) <= _LARGEST:
        return predict(given.image, given.guide, given.background, given.trust)
    alpha = np.ascontiguousarray(cv2.resize(_matted(given.halved()), None, fx=2, fy=2)[:height, :width])
    guide = np.where(np.abs(given.guide) == DECIDED, given.guide, 2 * alpha - 1)
    near = cv2.blur(cv2.dilate(((alpha > 0) & (alpha < 1)).view(np.uint8) * np.uint8(255), None, iterations=4), (5, 5))

    def sharpen(corner: tuple[int, int]) -> None:
        top, left = corner
        x, y, across, down = cv2.boundingRect(near[top : top + _TILE, left : left + _TILE])
        if across:
            # Corners keep to one grid, since the network's answer moves a little with its strides.
            across, down = across + x % _OVERLAP, down + y % _OVERLAP
            x, y = left + x - x % _OVERLAP, top + y - y % _OVERLAP
            before, above = min(x, _OVERLAP), min(y, _OVERLAP)
            inner = window((x, y, x + across, y + down))
            outer = window((x - before, y - above, x + across + _OVERLAP, y + down + _OVERLAP))
            sharp = predict(given.image[outer], guide[outer], given.background[outer], given.trust[outer], True)
            alpha[inner] += near[inner] / np.float32(255) * (sharp[above:, before:][:down, :across] - alpha[inner])

    each(sharpen, product(range(0, height, _TILE), range(0, width, _TILE)))
    return alpha
