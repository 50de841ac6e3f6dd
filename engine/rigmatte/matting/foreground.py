"""Unmix the foreground colour from a plate and its alpha, in linear light and without clamping.

The cost is that of Levin et al. 2008: `alpha F + (1 - alpha) B` matches the plate, and both layers are smooth, most
of all where alpha changes. It is relaxed from coarse to fine, as Germer et al. 2020 do. `B` is a pattern times the
light on it, and only the light need be smooth. The pattern is the clean plate if there is one, and otherwise plain.
"""

import cv2
import numba
import numpy as np

from rigmatte.arrays import Array
from rigmatte.core.exposure import white_level
from rigmatte.core.masks import bounds, dilated, window

SKIRT = 6
"""How many pixels the edge colour is carried into alpha 0."""

_OPAQUE = 0.9995
"""The alpha above which a half float stores 1."""
_GIVE_PLAIN, _GIVE_CLEAN = 12.0, 1.5
"""The weight of the background, against the foreground's 1, in absorbing the compositing residual."""


def unmix(plate: Array, alpha: Array, clean: Array | None = None) -> Array:
    """The unpremultiplied foreground (height, width, 3): the plate where alpha is 1, and black beyond the skirt.

    `clean` is the plate without the subject, or NaN where that is unknown.
    """
    result = np.zeros(plate.shape, np.float32)
    if not alpha.any():
        return result
    crop = window(bounds(alpha > 0, SKIRT + 2))
    given, alpha = plate[crop], np.ascontiguousarray(alpha[crop], np.float32)
    image = np.nan_to_num(np.array(given, np.float32, order="C"), copy=False, posinf=0, neginf=0)
    cv2.copyTo(image, (alpha > _OPAQUE).view(np.uint8), result[crop])
    white = white_level([image])
    specks, excess = _despeckle(image, white)
    if clean is None:
        pattern = np.ones((1, 1, 3), np.float32)
    else:
        pattern = cv2.patchNaNs(clean[crop].astype(np.float32) / white, 0.3).clip(0, 16) + np.float32(0.03)
    active = (dilated(alpha > 0, SKIRT) & (alpha <= _OPAQUE)).view(np.uint8)
    foreground = _layers(image, alpha, active, pattern, _GIVE_PLAIN if clean is None else _GIVE_CLEAN)[0]
    share = alpha[specks[:2]]  # a speck is shared out in its own pixel alone
    foreground[specks] += excess * share / (share**2 + (1 - share) ** 2)
    cv2.copyTo(foreground, active, result[crop])
    return result


def _despeckle(image: Array, white: float) -> tuple[tuple[Array, ...], Array]:
    """Hold each lone value of an image, such as a firefly, to a few times `white` or the level around it, in place.

    Returns the index of those values, and what each lost.
    """
    places = np.unravel_index(np.flatnonzero((image > 2 * white) | (image < -2 * white)), image.shape)
    if not len(places[0]):
        return places, np.zeros(0, np.float32)
    level = np.abs(image)
    limit = 4 * cv2.morphologyEx(level, cv2.MORPH_OPEN, None, level)[places] + np.float32(2 * white)
    excess = image[places] - (held := image[places].clip(-limit, limit))
    image[places] = held
    return places, excess


def _layers(image: Array, alpha: Array, active: Array, pattern: Array, give: float) -> tuple[Array, Array]:
    """The foreground and the light, refined in the `active` pixels from the solution at half the size.

    A plain `pattern` is one pixel.
    """
    height, width = alpha.shape
    if max(height, width) <= 4:
        layers = image.copy(), image / pattern
    else:
        half = ((width + 1) // 2, (height + 1) // 2)
        small = [
            cv2.resize(a, half, interpolation=cv2.INTER_AREA) if a.shape[:2] == alpha.shape else a
            for a in (image, alpha, active * 255, pattern)
        ]
        coarse = _layers(small[0], small[1], cv2.dilate(np.sign(small[2]), None, iterations=2), small[3], give)
        layers = cv2.resize(coarse[0], (width, height)), cv2.resize(coarse[1], (width, height))
        cv2.copyTo(image, (alpha >= 1).view(np.uint8), layers[0])
        cv2.copyTo(image if pattern.size == 3 else image / pattern, (alpha <= 0).view(np.uint8), layers[1])
    _relax(image, alpha, active, pattern, give, *layers, 12 if max(height, width) <= 64 else 4)
    return layers


@numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _relax(
    image: Array, alpha: Array, active: Array, pattern: Array, give: float, front: Array, light: Array, sweeps: int
) -> None:
    """Gauss-Seidel sweeps: each pixel solves its own 2x2 system, given its four neighbours."""
    height, width = alpha.shape
    for _ in range(sweeps):
        for y in range(height):
            up, down = max(y - 1, 0), min(y + 1, height - 1)
            for x in range(width):
                if not active[y, x]:
                    continue
                left, right, a, b = max(x - 1, 0), min(x + 1, width - 1), alpha[y, x], 1.0 - alpha[y, x]
                n, s = 0.02 + abs(a - alpha[up, x]), 0.02 + abs(a - alpha[down, x])
                w, e = 0.02 + abs(a - alpha[y, left]), 0.02 + abs(a - alpha[y, right])
                mean, share = 1 / (n + s + w + e), 1 / (a * a + give * b * b + (n + s + w + e) / 2)
                behind = pattern[min(y, pattern.shape[0] - 1), min(x, pattern.shape[1] - 1)]
                for c in range(3):
                    f = n * front[up, x, c] + s * front[down, x, c] + w * front[y, left, c] + e * front[y, right, c]
                    g = n * light[up, x, c] + s * light[down, x, c] + w * light[y, left, c] + e * light[y, right, c]
                    missing = share * (image[y, x, c] - mean * (a * f + b * g * behind[c]))
                    front[y, x, c] = mean * f + a * missing
                    light[y, x, c] = mean * g + give * b * missing / behind[c]
