"""Run the matting network: its context part on a whole picture, and its detail part only where alpha is soft.

`training/matting` makes the two ONNX files beside this one.
"""

from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from rigmatte.arrays import Array
from rigmatte.models.runtime import session

DECIDED = 2.0
"""The size of a guide's value where the user has decided. Elsewhere it runs from -1 to 1."""

_FOLDER = Path(__file__).parent
_CELL, _MULTIPLE, _HALO = 4, 32, 12
"""Pixels: to a cell of the context's outputs, that its sides are a multiple of, and that detail reads around itself."""
_STRIP = 12
"""The height, in cells, of the strips in which detail is drawn."""
_FADE = 0.03, 0.1
"""Detail fades in between these probabilities that a cell is soft, so that no strip leaves a seam."""
_SNAP = 0.02
"""Alpha within this of 0 or 1 becomes exact."""


@cache
def _session(part: str) -> Any:
    return session(_FOLDER / f"matting_{part}.onnx")


def predict(image: Array, guide: Array, background: Array, trust: Array, enlarged: bool = False) -> Array:
    """Alpha (height, width) for a normalised `image` and its `guide` (height, width), all float32.

    `background` is what is expected behind the subject, and is the image where `trust` (height, width) is 0.
    `enlarged` says that the guide is this network's alpha from a lower resolution, and not a segmentation.
    """
    height, width = guide.shape
    given = {"image": image, "background": background, "trust": trust, "guide": guide}
    inputs = {name: _padded_planes(picture) for name, picture in given.items()}
    inputs["enlarged"] = np.full((1, 1, 1, 1), enlarged, np.float32)
    pixels, features, layers, coarse = _session("context").run(None, inputs)
    halo, rows, columns = _HALO // _CELL, -(-height // _CELL), -(-width // _CELL)
    mean, softness = coarse[0, :, halo : halo + rows, halo : halo + columns]
    solid = (mean > 0).astype(np.float32)
    share = ((_sigmoid(softness) - _FADE[0]) / (_FADE[1] - _FADE[0])).clip(0, 1)
    share = np.maximum(share, cv2.morphologyEx(solid, cv2.MORPH_GRADIENT, None))
    size = columns * _CELL, rows * _CELL
    alpha, weight = cv2.resize(solid, size, interpolation=cv2.INTER_NEAREST), cv2.resize(share, size)
    for top, bottom, left, right in _strips(cv2.dilate(share, None) > 0):
        cells = np.s_[..., top : bottom + 2 * halo, left : right + 2 * halo]
        around = np.s_[..., top * _CELL : bottom * _CELL + 2 * _HALO, left * _CELL : right * _CELL + 2 * _HALO]
        strip = np.s_[top * _CELL : bottom * _CELL, left * _CELL : right * _CELL]
        parts = {"pixels": pixels[around], "features": features[cells], "layers": layers[cells]}
        (detail,) = _session("detail").run(None, {name: part.copy() for name, part in parts.items()})
        drawn = ((_sigmoid(detail[0, 0]) - _SNAP) / (1 - 2 * _SNAP)).clip(0, 1)
        alpha[strip] += weight[strip] * (drawn - alpha[strip])
    return np.ascontiguousarray(alpha[:height, :width])


def _sigmoid(log_odds: Array) -> Array:
    return 0.5 + 0.5 * np.tanh(log_odds / 2)


def _padded_planes(picture: Array) -> Array:
    """(1, channels, height, width), mirrored by at least `_HALO` pixels on each side."""
    below, right = (_HALO + -(side + 2 * _HALO) % _MULTIPLE for side in picture.shape[:2])
    planes = cv2.split(picture)
    padded = np.empty((1, len(planes), _HALO + picture.shape[0] + below, _HALO + picture.shape[1] + right), np.float32)
    for plane, target in zip(planes, padded[0], strict=True):
        cv2.copyMakeBorder(plane, _HALO, below, _HALO, right, cv2.BORDER_REFLECT, target)
    return padded


def _strips(wanted: Array) -> Iterator[tuple[int, int, int, int]]:
    """Boxes (top, bottom, left, right) that cover a boolean map. A gap is bridged if two halos would cost more."""
    for top in range(0, len(wanted), _STRIP):
        band = wanted[top : top + _STRIP]
        columns = np.flatnonzero(band.any(axis=0))
        for run in np.split(columns, np.flatnonzero(np.diff(columns) > 2 * _HALO // _CELL) + 1) if len(columns) else ():
            rows = np.flatnonzero(band[:, run].any(axis=1))
            yield top + rows[0], top + rows[-1] + 1, run[0], run[-1] + 1
