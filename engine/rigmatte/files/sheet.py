"""The contact sheet: a row for each view, of plate, trimap, matte and foreground over grey."""

import colorsys

import cv2
import numpy as np

from rigmatte.arrays import Array
from rigmatte.core.camera import Box
from rigmatte.core.exposure import linear_to_srgb
from rigmatte.core.masks import bounds, window
from rigmatte.core.matte import Layers, Matte

NAME = "contact_sheet.png"
MOST_ROWS = 32
_TILE = (400, 300)
_THUMBNAIL = (244, 204)
_GREY = 0.18


def shown(count: int) -> list[int]:
    """Which of `count` results the sheet has room for."""
    return np.linspace(0, count - 1, min(count, MOST_ROWS)).round().astype(int).tolist()


def sheet_row(label: str, plate: Array, matte: Matte) -> Array:
    """The whole plate with the close-up marked on it, then three close-ups of the subject; uint8 sRGB."""
    box = _close_up(matte)
    crop = window(box)
    whole = encoded(fitted(plate))
    x0, y0, x1, y1 = (round(side * len(whole) / len(plate)) for side in box)
    cv2.rectangle(whole, (x0, y0), (x1 - 1, y1 - 1), (255, 200, 0))
    trimap, layers = np.dstack([fitted(matte.trimap[crop])] * 3), matte.cropped_layers()
    coverage = _coloured(layers, box) if len(layers) > 1 else np.dstack([fitted(matte.alpha[crop])] * 3)
    over_grey = _over_grey(matte, box, _TILE)
    row = np.hstack([centred(tile) for tile in (whole, trimap, np.round(255 * coverage).astype(np.uint8), over_grey)])
    row = np.pad(row, ((22, 0), (0, 0), (0, 0)), constant_values=32)
    for column, title in enumerate((label, "trimap", "matte", "foreground over grey")):
        cv2.putText(row, title, (column * _TILE[0] + 6, 16), cv2.FONT_HERSHEY_SIMPLEX, 0.5, (220,) * 3, 1, cv2.LINE_AA)
    return np.vstack([row, _legend([*layers], row.shape[1])]) if len(layers) > 1 else row


def _legend(subjects: list[str], width: int) -> Array:
    """A strip with each subject's name in its colour."""
    strip = np.full((22, width, 3), 32, np.uint8)
    for index, name in enumerate(subjects):
        place, colour = (6 + index * width // max(len(subjects), 12), 16), (255 * subject_colour(index)).tolist()
        cv2.putText(strip, name, place, cv2.FONT_HERSHEY_SIMPLEX, 0.5, colour, 1, cv2.LINE_AA)
    return strip


def thumbnail(matte: Matte) -> Array:
    """A small close-up of the foreground over grey; uint8 sRGB."""
    return _over_grey(matte, _close_up(matte), _THUMBNAIL)


def _close_up(matte: Matte) -> Box:
    """The box around the subjects, or the whole frame if there are none."""
    shown, (height, width) = matte.alpha > 0, matte.alpha.shape
    return bounds(shown, height // 30) if shown.any() else (0, 0, width, height)


def _over_grey(matte: Matte, box: Box, size: tuple[int, int]) -> Array:
    x0, y0, x1, y1 = box
    step = max(max(x1 - x0, y1 - y0) // (2 * max(size)), 1)
    crop = np.s_[y0:y1:step, x0:x1:step]
    alpha = matte.alpha[crop][..., None]
    return encoded(fitted(matte.foreground[crop] * alpha + np.float32(_GREY) * (1 - alpha), size))


def subject_colour(index: int) -> Array:
    """sRGB (3,) from 0 to 1. Hues step by the golden angle, so that any number of subjects are told apart."""
    return np.array(colorsys.hsv_to_rgb((0.08 + 0.382 * index) % 1, 0.7, 1), np.float32)


def _coloured(layers: Layers, box: Box) -> Array:
    """A tile of a box of the frame, with each subject's alpha in its colour."""
    tiles = [fitted(layers.part(name, box))[..., None] * subject_colour(index) for index, name in enumerate(layers)]
    return np.sum(tiles, axis=0).clip(0, 1)


def fitted(image: Array, tile: tuple[int, int] = _TILE) -> Array:
    scale = min((tile[0] - 4) / image.shape[1], (tile[1] - 4) / image.shape[0])
    size = (max(int(image.shape[1] * scale), 1), max(int(image.shape[0] * scale), 1))
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR)


def encoded(linear: Array) -> Array:
    return np.round(255 * linear_to_srgb(np.nan_to_num(linear).clip(0, 1))).astype(np.uint8)


def centred(tile: Array) -> Array:
    across, down = _TILE[0] - tile.shape[1], _TILE[1] - tile.shape[0]
    padding = ((down // 2, down - down // 2), (across // 2, across - across // 2), (0, 0))
    return np.pad(tile, padding, constant_values=32)
