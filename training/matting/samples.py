"""The workers' side of training: render a subject, composite it several times, and cut patches along its outline."""

from collections import deque
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from rigmatte.arrays import Array
from training.matting.chance import Chance
from training.matting.geometry import View
from training.matting.guides import hard_mask, trimap
from training.matting.layers import Layer
from training.matting.rasteriser import rasterise
from training.matting.scenes import Scene, compose
from training.matting.subjects import random_subject
from training.matting.textures import Textures

PATCH = 320
SAM_SIDES = (448, 512)
CHANNELS = 10
"""Of a patch: the image (3), the expected background (3), its trust, alpha, a hard mask and a trimap."""


@dataclass
class Sample:
    """One scene.

    SAM is shown `picture` (side, side, 3) in sRGB bytes, with a `box` (4,) and `points` (3, 2) that are `inside` or
    not. `truth` is alpha at the size of its logits. `patches` (n, CHANNELS, PATCH, PATCH) have their top left
    `corners` (n, 2), as x and y, in a scene of `size` (width, height), which is mirrored beyond its edges.
    """

    picture: Array
    box: Array
    points: Array
    inside: Array
    truth: Array
    patches: Array
    corners: Array
    size: tuple[int, int]


class Sampler:
    def __init__(self, data: Path) -> None:
        self._textures, self._renders = Textures(data / "photographs"), sorted(data.glob("renders/*.jpg"))
        self._props: deque[Layer] = deque(maxlen=6)

    def samples(self, seed: int) -> list[Sample]:
        chance = Chance(seed)
        layer = self._path_traced(chance) if self._renders and chance.flip(0.1) else self._rasterised(chance)
        scenes = [compose(chance, layer, self._textures, [*self._props] or [layer]) for _ in range(2)]
        self._props.append(layer)
        return [_sample(chance, scene) for scene in scenes if (scene.alpha > 0.5).sum() > 400]

    def _rasterised(self, chance: Chance) -> Layer:
        size = chance.uniform(380, 1050) if chance.flip(0.75) else chance.uniform(150, 450)
        subject = random_subject(chance, self._textures, size)
        return rasterise(chance, subject, View.framing(subject, chance, size))

    def _path_traced(self, chance: Chance) -> Layer:
        layer, scale = Layer.load(self._renders[chance.integers(len(self._renders))]), chance.uniform(0.6, 1.3)
        method = cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
        return Layer(cv2.resize(layer.rgba, None, None, scale, scale, method), layer.light)


def _sample(chance: Chance, scene: Scene) -> Sample:
    side, (height, width) = int(chance.choice(SAM_SIDES)), scene.alpha.shape
    picture = cv2.resize(scene.image, (side, side), interpolation=cv2.INTER_AREA)
    picture /= np.percentile(picture[::8, ::8].max(axis=2), 97) * chance.uniform(0.9, 1.6) + 1e-4
    truth = cv2.resize(scene.alpha, (side // 4, side // 4), interpolation=cv2.INTER_AREA)
    x, y, across, down = cv2.boundingRect((scene.alpha > 0.5).view(np.uint8))
    box = np.array([x, y, x + across, y + down]) + chance.normal(0, 0.015, 4) * [across, down, across, down]
    smooth = cv2.blur(truth, (7, 7))
    inside = np.array([True, True, chance.flip(0.5)])
    places = [chance.choice(np.argwhere(smooth >= 0.9 * smooth.max() if i else smooth <= smooth.min())) for i in inside]

    # Patches are centred on the outline, more often where it is soft. Some show only the solid inside.
    soft = (truth * (1 - truth)).clip(0).astype(np.float64).ravel() ** 0.5 + 1e-9
    deep = cv2.distanceTransform((truth > 0.99).view(np.uint8), cv2.DIST_L2, 3).ravel().astype(np.float64) ** 3
    soft = soft / soft.sum() + 0.25 * deep / (deep.sum() + 1e5)
    count = int(np.clip(height * width / PATCH**2 * 0.7 + chance.random(), 1, 6))
    rows, columns = np.divmod(chance.choice(soft.size, count, p=soft / soft.sum()), side // 4)
    centres = np.column_stack([columns * width, rows * height]) * 4 / side + chance.normal(0, 25, (count, 2))
    corners = np.minimum((centres - PATCH / 2).clip(-48), np.array([width, height]) - PATCH + 48).astype(int)
    return Sample(
        cv2.convertScaleAbs(cv2.pow(picture.clip(1e-6, 1), 1 / 2.2), alpha=255),
        np.float32(box * side / [width, height, width, height]),
        np.float32(places)[:, ::-1] * 4 + 2,
        inside,
        truth,
        np.stack([_patch(chance, scene, *corner) for corner in corners]),
        corners,
        (width, height),
    )


def _patch(chance: Chance, scene: Scene, left: int, top: int) -> Array:
    move = np.float32([[1, 0, -left], [0, 1, -top]])
    image, background, trust, alpha = (
        cv2.warpAffine(picture, move, (PATCH, PATCH), flags=cv2.INTER_NEAREST, borderMode=cv2.BORDER_REFLECT)
        for picture in (scene.image, scene.background, scene.trust, scene.alpha)
    )
    planes = [*cv2.split(image), *cv2.split(background), trust, alpha, hard_mask(chance, alpha), trimap(chance, alpha)]
    return np.stack(planes, dtype=np.float16)
