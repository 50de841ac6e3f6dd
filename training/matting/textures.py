"""Linear RGB textures for subjects and backgrounds: pieces of photographs, and drawn patterns."""

from pathlib import Path

import cv2
import numpy as np

from rigmatte.arrays import Array
from training.matting.chance import Chance

_LINEAR = ((np.arange(256) / 255) ** 2.2).astype(np.float32)


class Textures:
    def __init__(self, photographs: Path) -> None:
        self._photographs = [cv2.imread(str(path), cv2.IMREAD_COLOR_RGB) for path in sorted(photographs.glob("*.jpg"))]

    def photograph(self, chance: Chance, height: int, width: int) -> Array:
        picture = self._photographs[chance.integers(len(self._photographs))]
        zoom = chance.scale(0.25, 1.3)
        rows, columns = min(int(height / zoom) + 1, picture.shape[0]), min(int(width / zoom) + 1, picture.shape[1])
        top, left = chance.integers(picture.shape[0] - rows + 1), chance.integers(picture.shape[1] - columns + 1)
        piece = picture[top : top + rows, left : left + columns]
        piece = cv2.resize(piece, (width, height), interpolation=cv2.INTER_AREA if zoom < 0.6 else cv2.INTER_CUBIC)
        piece = cv2.LUT(cv2.flip(piece, int(chance.integers(-1, 2))), _LINEAR)
        if chance.flip(0.5):
            saturation = chance.uniform(0.1, 1)
            mixing = saturation * np.eye(3)[chance.permutation(3)] + (1 - saturation) / 3
            piece = cv2.transform(piece, mixing * chance.scale(0.5, 1.5))
        return piece

    def any(self, chance: Chance, height: int, width: int, plain: float) -> Array:
        """A texture (height, width, 3), which is of nearly one colour with the probability `plain`."""
        if chance.flip(plain):
            return _mottled(chance, np.tile(chance.colour(), (height, width, 1)), chance.scale(0.004, 0.15))
        if chance.flip(0.45):
            return self.photograph(chance, height, width)
        if chance.flip(0.12):  # speckle
            speckle = chance.field((height, width), chance.scale(1.2, 8), 3)
            mixing = chance.scale(0.1, 0.7) * np.eye(3) + chance.uniform(0, 0.3)
            return (chance.colour() * np.exp(cv2.transform(speckle, mixing))).clip(0, 1)
        canvas = np.empty((height, width, 3), np.uint8)
        palette = np.array([chance.colour() for _ in range(chance.choice([1, 1, 2, 3, 12]))])
        colours = palette[chance.integers(len(palette), size=257)] * np.exp(
            chance.normal(0, chance.uniform(0.2, 0.9), (257, 1)) + chance.normal(0, chance.scale(0.02, 0.2), (257, 3))
        )
        inks = (255 * colours.clip(0, 1) ** (1 / 2.2)).tolist()
        canvas[:] = np.array(inks.pop()) * chance.uniform(0.4, 1)
        chance.choice([_pebbles, _pebbles, _straw, _straw, _tiles, _lines, _print])(chance, canvas, inks)
        return _mottled(chance, cv2.LUT(canvas, _LINEAR), chance.scale(0.02, 0.3))


def _mottled(chance: Chance, texture: Array, depth: float) -> Array:
    slope = chance.uniform(-0.2, 0.5)
    octaves = sum(chance.field(texture.shape, size) * (size / 8) ** slope for size in (chance.scale(1.3, 4), 9, 60))
    return texture * np.exp(np.float32(depth * 0.6) * octaves)


def _pebbles(chance: Chance, canvas: Array, inks: list[list[float]]) -> None:
    size, sides = chance.scale(3.5, 40), int(chance.choice([3, 4, 5, 9]))
    count = min(int(canvas.size / 3 / size**2 * chance.scale(0.15, 0.9)), 7000) + 3
    angles = np.arange(sides) * 2 * np.pi / sides + chance.uniform(0, 7, (count, 1))
    radii = size * chance.lognormal(0, 0.4, (count, 1, 1)) * chance.uniform(0.6, 1.2, (count, sides, 1))
    corners = np.dstack([np.cos(angles), np.sin(angles)]) * radii + chance.random((count, 1, 2)) * canvas.shape[1::-1]
    shadow = chance.flip(0.6)
    for index, polygon in enumerate((corners * 16).astype(np.int32)):
        ink = inks[index % 256]
        if shadow:
            cv2.fillConvexPoly(canvas, polygon + int(3 * size), [value * 0.45 for value in ink], cv2.LINE_8, 4)
        cv2.fillConvexPoly(canvas, polygon, ink, cv2.LINE_AA, 4)


def _straw(chance: Chance, canvas: Array, inks: list[list[float]]) -> None:
    length, thickness = chance.scale(6, 60), int(chance.choice([1, 1, 2, 3]))
    count = min(int(canvas.size / 3 / length / thickness**2 * chance.scale(0.1, 0.8)), 14000) // 64 + 1
    angles = chance.normal(chance.uniform(0, 7), chance.scale(0.15, 3), (64, count, 1))
    angles = angles + chance.normal(0, 0.25, (64, count, 3))
    steps = np.stack([np.cos(angles), np.sin(angles)], -1) * length * chance.uniform(0.2, 0.8, (64, count, 1, 1))
    blades = steps.cumsum(2) + chance.random((64, count, 1, 2)) * canvas.shape[1::-1]
    for ink, group in zip(inks, (blades * 16).astype(np.int32), strict=False):
        cv2.polylines(canvas, group, False, ink, thickness, cv2.LINE_AA, 4)


def _tiles(chance: Chance, canvas: Array, inks: list[list[float]]) -> None:
    height = chance.count(6, 70)
    width, joint = int(height * chance.choice([1, 1, 2.5, 40])), int(height * chance.uniform(0, 0.2))
    stagger, kinds = chance.choice([0, width // 2]), chance.choice([1, 2, 256])
    for row, y in enumerate(range(0, canvas.shape[0], height)):
        for column, x in enumerate(range(-stagger * (row % 2), canvas.shape[1], width)):
            corner = (x + width - joint - 1, y + height - joint - 1)
            cv2.rectangle(canvas, (x, y), corner, inks[(row * 17 + column) % kinds], -1)


def _lines(chance: Chance, canvas: Array, inks: list[list[float]]) -> None:
    """Cables, cracks and the edges of furniture."""
    for ink in inks[: chance.count(3, 60)]:
        ends = chance.uniform(-0.3, 1.3, (2, 2)) * canvas.shape[1::-1]
        if chance.flip(0.5):
            axis = chance.integers(2)
            ends[1, axis] = ends[0, axis] + chance.normal(0, 8)
        cv2.polylines(canvas, [(ends * 16).astype(np.int32)], False, ink, chance.count(1, 14), cv2.LINE_AA, 4)


def _print(chance: Chance, canvas: Array, inks: list[list[float]]) -> None:
    for ink in inks[: chance.count(8, 60)]:
        x, y = (chance.uniform(-0.1, 1, 2) * canvas.shape[1::-1]).astype(int).tolist()
        if chance.flip(0.4):
            cv2.rectangle(canvas, (x, y, chance.count(8, 200), chance.count(8, 200)), ink, chance.choice([-1, -1, 2]))
        else:
            text = "".join(map(chr, chance.integers(48, 122, 9)))
            cv2.putText(canvas, text, (x, y), 0, chance.scale(0.4, 3), ink, chance.count(1, 4), cv2.LINE_AA)
