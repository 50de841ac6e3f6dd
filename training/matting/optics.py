"""What a lens, a shutter, a sensor and a codec do to a picture."""

import cv2
import numpy as np

from rigmatte.arrays import Array
from training.matting.chance import Chance


def blurred(picture: Array, sigma: float) -> Array:
    return cv2.GaussianBlur(picture, (0, 0), sigma) if sigma > 0.25 else picture


def warped(picture: Array, shift: Array) -> Array:
    """A picture sampled at each pixel plus `shift` (height, width, 2)."""
    y, x = np.ogrid[: picture.shape[0], : picture.shape[1]]
    columns, rows = np.add(shift[..., 0], x, dtype="f"), np.add(shift[..., 1], y, dtype="f")
    return cv2.remap(picture, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)


def patches_of(chance: Chance, shape: tuple[int, ...], wavelength: float, softness: float) -> Array:
    """Random regions (height, width, 1), from 0 to 1."""
    return ((chance.field(shape, wavelength) + np.float32(chance.normal(0, 0.5))) / softness + 0.5).clip(0, 1)


def defocused(chance: Chance, picture: Array, sigma: float) -> Array:
    """Blurred all over, or in some regions only."""
    soft = blurred(picture, sigma)
    if chance.flip(0.5):
        return soft
    return picture + (soft - picture) * patches_of(chance, picture.shape, max(picture.shape) / 2, 1)


def motion_blurred(chance: Chance, rgba: Array) -> Array:
    """The whole moves a little and some regions, as limbs do, a lot."""
    size = max(rgba.shape)
    speed = size * chance.scale(0.004, 0.04)
    swing = chance.field(rgba.shape, size / 4, 2) * patches_of(chance, rgba.shape, size / 3, 1.5)
    if chance.flip(0.5):
        swing *= np.linspace(0, 1.3, len(rgba), dtype="f")[:, None, None] ** 2
    flow = np.float32(speed) * (swing + np.float32(chance.normal(0, chance.scale(0.05, 0.7), 2) * [1, 0.4]))
    for step in range(int(np.log2(speed + 1)) + 1):  # each pass doubles the number of samples
        part = flow / 2 ** (step + 2)
        rgba = cv2.addWeighted(warped(rgba, part), 0.5, warped(rgba, -part), 0.5, 0)
    return rgba


class Camera:
    """One camera's faults, which a plate and its clean plate share. `white` is the linear value that it clips at."""

    def __init__(self, chance: Chance, white: float) -> None:
        self._chance, self._white = chance, np.float32(white)
        self._grain, self._grain_size = chance.scale(0.001, 0.022), chance.choice([1, 1, 1.5, 2.2])
        self._sharpening = chance.flip(0.3) * chance.scale(0.2, 1.4), chance.uniform(0.7, 2)
        self._fringe = chance.flip(0.15) * chance.normal(0, 0.45, 2)
        self._quality = chance.flip(0.7) * (100 - chance.count(3, 45))
        self._chroma = 0x221111 if chance.flip(0.7) else 0x111111  # 4:2:0 or 4:4:4

    def record(self, linear: Array) -> Array:
        chance, (height, width, _) = self._chance, linear.shape
        linear = linear / self._white
        if self._fringe.any():
            for channel, sign in ((0, 1), (2, -1)):
                move = np.column_stack([np.eye(2), sign * self._fringe])
                linear[..., channel] = cv2.warpAffine(linear[..., channel], move, (width, height), borderMode=1)
        coded = cv2.pow(linear.clip(1e-6, 1 if self._quality else 16), 1 / 2.2)
        noise = chance.standard_normal((int(height / self._grain_size), int(width / self._grain_size), 3), "f")
        coded += cv2.resize(cv2.transform(noise, self._grain * (0.6 * np.eye(3) + 0.3)), (width, height))
        amount, radius = self._sharpening
        if amount:
            coded = cv2.addWeighted(coded, 1 + amount, blurred(coded, radius), -amount, 0)
        if self._quality:
            options = [cv2.IMWRITE_JPEG_QUALITY, self._quality, cv2.IMWRITE_JPEG_SAMPLING_FACTOR, self._chroma]
            file = cv2.imencode(".jpg", cv2.convertScaleAbs(coded[..., ::-1].clip(0), alpha=255), options)[1]
            coded = cv2.imdecode(file, cv2.IMREAD_COLOR_RGB) / np.float32(255)
        return cv2.pow(coded.clip(1e-4), 2.2)
