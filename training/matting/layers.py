"""A rendered subject, ready to be composited."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from rigmatte.arrays import Array

HEADROOM = 2
"""The brightest linear value that a saved layer holds."""


@dataclass
class Layer:
    """Premultiplied linear `rgba` (height, width, 4), and the share of `light` that reaches the floor, at any size."""

    rgba: Array
    light: Array

    def save(self, path: Path) -> None:
        colour = (self.rgba[..., 2::-1] / HEADROOM).clip(0, 1) ** (1 / 2.2)
        quality = [cv2.IMWRITE_JPEG_QUALITY, 93]
        cv2.imwrite(str(path.with_suffix(".png")), _bytes(self.rgba[..., 3]), [cv2.IMWRITE_PNG_COMPRESSION, 9])
        cv2.imwrite(str(path.with_suffix(".shadow.png")), _bytes(self.light))
        cv2.imwrite(str(path), _bytes(colour), quality)

    @staticmethod
    def load(path: Path) -> "Layer":
        colour = HEADROOM * (cv2.imread(str(path), cv2.IMREAD_COLOR_RGB) / np.float32(255)) ** 2.2
        alpha, light = (cv2.imread(str(path.with_suffix(s)), 0) / np.float32(255) for s in (".png", ".shadow.png"))
        return Layer(np.dstack([np.minimum(colour, 2 * HEADROOM * alpha[..., None]), alpha]), light)


def _bytes(values: Array) -> Array:
    return np.rint(values.clip(0, 1) * 255).astype(np.uint8)
