"""Composite a rendered subject into a random set, and photograph it with and without the subject."""

from dataclasses import dataclass

import cv2
import numpy as np

from rigmatte.arrays import Array
from training.matting.chance import Chance
from training.matting.layers import Layer
from training.matting.optics import Camera, blurred, defocused, motion_blurred, patches_of, warped
from training.matting.textures import Textures


@dataclass
class Scene:
    """A linear `image`, its true `alpha`, and an expected `background` that is unknown where `trust` is 0."""

    image: Array
    alpha: Array
    background: Array
    trust: Array


def compose(chance: Chance, layer: Layer, textures: Textures, props: list[Layer]) -> Scene:
    """`props` are other subjects, which clutter the set."""
    rgba, light = _posed(chance, _roughened(chance, layer.rgba, textures), layer.light)
    alpha = rgba[..., 3:].clip(0, 1)
    empty, floor = _set(chance, alpha.shape, textures, props)
    colour = _local_colour(chance, rgba)
    if chance.flip(0.2):  # camouflage
        wanted = colour * chance.lognormal(0, 0.3) * chance.lognormal(0, 0.12, 3)
        empty *= np.float32((wanted + 0.003) / (np.array(cv2.mean(empty)[:3]) + 0.003)) ** chance.uniform(0.7, 1)
    depth = np.float32(chance.uniform(0.4, 2.2) * chance.lognormal(0, 0.08, 3) * chance.flip(0.9))
    shadow = cv2.resize(light.clip(0.03)[..., None] ** depth, alpha.shape[1::-1])
    behind = empty * (1 + (shadow - 1) * floor)
    if chance.flip(0.15):  # a shadow on the wall, or just beside the subject
        cast = warped(blurred(alpha, chance.scale(1, 9)), np.tile(chance.normal(0, 12, 2), (*alpha.shape[:2], 1)))
        behind *= 1 - np.float32(chance.uniform(0.2, 0.8)) * cast[..., None]
    if chance.flip(0.4):  # the dark line where it touches the floor
        width = chance.scale(1.5, 8)
        foot = np.flatnonzero(alpha.max(axis=(1, 2)) > 0.5 * alpha.max())[-1]
        low = (1 - (foot - np.arange(len(alpha), dtype="f")) / (len(alpha) * chance.uniform(0.1, 0.4))).clip(0, 1)
        under = np.roll(blurred(alpha, width), int(width * chance.uniform(0.3, 1.5)), axis=0) * low[:, None] ** 0.5
        behind *= 1 - np.float32(chance.uniform(0.5, 0.97)) * under[..., None].astype(np.float32)
    if chance.flip(0.2):  # a bystander, who is not in the clean plate
        _scatter(chance, behind, props[chance.integers(len(props))])
    front = rgba[..., :3]
    if chance.flip(0.5):  # spill
        rim = (1 - blurred(alpha, chance.scale(1, 6)))[..., None] * np.float32(chance.scale(0.1, 1))
        wash = cv2.blur(behind, (41, 41))
        front = front + rim * wash * (front + np.float32(chance.scale(0.01, 0.25)) * alpha)
    if chance.flip(0.25):  # pictures that are resized after encoding blend their edges in the code's values
        power = chance.uniform(0.45, 0.8)
        coded = cv2.pow(front / (alpha + 1e-5) + 1e-6, power) * alpha + cv2.pow(behind + 1e-6, power) * (1 - alpha)
        image = cv2.pow(coded, 1 / power)
    else:
        image = front + behind * (1 - alpha)
    background, trust = _expected(chance, empty, behind, floor, image, alpha)
    brightest = np.percentile(image[::8, ::8].max(axis=2), 97) + 1e-4
    camera = Camera(chance, brightest * (chance.scale(0.7, 2) if chance.flip(0.8) else chance.scale(2, 14)))
    return Scene(camera.record(image), alpha[..., 0], camera.record(background), trust)


def _roughened(chance: Chance, rgba: Array, textures: Textures) -> Array:
    """Real subjects are less even than rendered ones, and the network must not learn to tell them by that."""
    rgba = cv2.transform(rgba, np.diag([*chance.lognormal(0, 0.3) * chance.lognormal(0, 0.1, 3), 1]))
    alpha, size = rgba[..., 3:], max(rgba.shape)
    stranded = np.count_nonzero((alpha > 0.05) & (alpha < 0.95)) > 14 * size
    if chance.flip(0.12 if stranded else 0.55):
        picture = textures.photograph(chance, *rgba.shape[:2]) + np.float32(0.004)
        if stranded or chance.flip(0.5):
            rgba[..., :3] *= cv2.pow(picture / np.float32(cv2.mean(picture)[:3]), chance.uniform(0.3, 0.9))
        else:
            shading = cv2.pow(rgba[..., 1] * alpha[..., 0] / (rgba[..., 1].sum() / alpha.sum()) + 1e-9, 0.5)
            rgba[..., :3] = picture * shading[..., None]
    if chance.flip(0.3):  # parts in deep shade
        rgba[..., :3] *= 1 - np.float32(chance.uniform(0.5, 0.96)) * patches_of(chance, rgba.shape, size / 4, 1.2)
    if not stranded and chance.flip(0.4):  # folds and chips
        wavelength = chance.scale(5, 50)
        rgba = warped(rgba, chance.field(rgba.shape, wavelength, 2) * np.float32(wavelength * chance.scale(0.03, 0.13)))
    return rgba


def _posed(chance: Chance, rgba: Array, light: Array) -> tuple[Array, Array]:
    if chance.flip(0.24):
        rgba = motion_blurred(chance, rgba)
    if chance.flip(0.27):
        rgba = defocused(
            chance, rgba, chance.scale(0.7, 3) if chance.flip(0.88) else chance.scale(3, len(rgba) / 50 + 3)
        )
    else:
        rgba = blurred(rgba, chance.uniform(0, 0.7))
    if chance.flip(0.15) and len(rgba) > 300:  # the frame cuts it off
        keep = chance.uniform(0.55, 0.85)
        rgba, light = rgba[: int(len(rgba) * keep)], light[: int(len(light) * keep)]
    return rgba, light


def _local_colour(chance: Chance, rgba: Array) -> Array:
    solid = rgba[::6, ::6][rgba[::6, ::6, 3] > 0.5 * rgba[::6, ::6, 3].max()]
    part = solid[(start := chance.integers(len(solid))) : start + len(solid) // 6 + 1].sum(axis=0)
    return part[:3] / part[3]


def _set(chance: Chance, shape: tuple[int, ...], textures: Textures, props: list[Layer]) -> tuple[Array, Array]:
    """The picture without the subject, and where (height, width, 1) it shows the floor."""
    height, width = shape[:2]
    picture = (
        textures.photograph(chance, height, width) if chance.flip(0.3) else textures.any(chance, height, width, 0.3)
    )
    floor = np.ones((height, width, 1), np.float32)
    if chance.flip(0.7):
        horizon = int(height * max(chance.uniform(-0.3, 0.7), 0))
        floor[:horizon] = 0
        picture[horizon:] = _floor(chance, textures.any(chance, 512, 512, 0.22), height - horizon, width)
    for _ in range(chance.choice([0, 0, 1, 2, 5])):
        rows, columns = (int(side * chance.scale(0.08, 0.5)) + 2 for side in (height, width))
        top, left = chance.integers(int(0.7 * (height - rows)) + 1), chance.integers(width - columns)
        picture[top : top + rows, left : left + columns] = textures.any(chance, rows, columns, 0.3)
        floor[top : top + rows, left : left + columns] = 0
    for _ in range(chance.choice([0, 0, 0, 1, 3])):
        _scatter(chance, picture, props[chance.integers(len(props))])
    picture *= np.exp(chance.field(shape, max(shape) / chance.scale(1, 6)) * np.float32(chance.scale(0.03, 0.5)))
    if chance.flip(0.4):
        return defocused(chance, picture, chance.scale(0.8, 6)), floor
    return blurred(picture, chance.uniform(0, 0.8)), floor


def _floor(chance: Chance, texture: Array, height: int, width: int) -> Array:
    """A texture in perspective, drawn large and reduced so that it does not alias."""
    turn, stretch, far = chance.uniform(0, 7), chance.uniform(1, 2.4), chance.uniform(0.45, 1)
    spin = np.array([[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]]) * chance.scale(0.5, 1.6)
    ground = np.array([[-0.5 / far, stretch / far], [0.5 / far, stretch / far], [0.5, 0], [-0.5, 0]]) * [width, height]
    corners = np.float32([[0, 0], [1, 0], [1, 1], [0, 1]]) * np.float32([width, 2 * height])
    homography = cv2.getPerspectiveTransform(np.float32(ground @ spin), corners)
    large = cv2.warpPerspective(texture, homography, (width, 2 * height), borderMode=cv2.BORDER_REFLECT)
    return cv2.resize(large, (width, height), interpolation=cv2.INTER_AREA)


def _scatter(chance: Chance, picture: Array, prop: Layer) -> None:
    """Put a prop somewhere off the middle of a picture."""
    height, width, _ = picture.shape
    scale = min(max(height, width) * chance.uniform(0.2, 0.7) / max(prop.rgba.shape), 1.2)
    small = cv2.resize(prop.rgba, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    centre = np.array([chance.choice([0, 1]) + chance.normal(0, 0.12), chance.uniform(0, 0.8)]) * [width, height]
    placed = cv2.warpAffine(
        small, np.column_stack([np.eye(2), centre - np.array(small.shape[1::-1]) / 2]), (width, height)
    )
    picture *= 1 - placed[..., 3:]
    picture += placed[..., :3]


def _expected(
    chance: Chance, empty: Array, behind: Array, floor: Array, image: Array, alpha: Array
) -> tuple[Array, Array]:
    """A clean plate, a temporal median or the floor as other views see it, each with its faults, and its trust."""
    shape, size, kind = empty.shape, max(empty.shape), chance.choice(["clean", "median", "floor"], p=[0.6, 0.15, 0.25])
    trust, known = (
        {"clean": 1, "median": chance.uniform(0.6, 1), "floor": chance.uniform(0.15, 0.6)}[kind],
        1 + 0 * floor,
    )
    expected, misfit = empty, chance.flip(0.25) * chance.scale(0.15, 2.5)
    if kind == "median":  # a subject that lingers leaves a ghost
        lingering = patches_of(chance, shape, size / 4, 0.3) * chance.flip(0.4)
        expected = empty + lingering * (image - empty) * np.float32(chance.choice([1, chance.random()]))
    elif kind == "floor":
        expected, misfit = blurred(behind, chance.uniform(0.3, 1.5)), chance.scale(0.2, 3)
        known = floor * (patches_of(chance, shape, size / 4, 0.1) + chance.flip(0.5) > 0.5)
    if chance.flip(0.6 if kind == "floor" else 0.12):  # something else was there
        wrong = patches_of(chance, shape, size / 3, 0.05) * patches_of(chance, shape, size / 5, 0.05)
        expected = expected + wrong * (empty[::-1, ::-1] * np.float32(chance.lognormal(0, 0.5, 3)) - expected)
    if chance.flip(0.04):  # it does not fit at all
        misfit = chance.scale(4, 40)
    if misfit:
        expected = warped(expected, chance.field(shape, size / 2, 2) * np.float32(misfit))
    drift = chance.scale(0.004, 0.15)
    expected = expected * np.float32(chance.lognormal(0, drift / 3, 3)) * np.exp(drift * chance.field(shape, size / 2))
    if chance.flip(0.1):
        known = known * (patches_of(chance, shape, size / 2, 0.1) > 0.5)
    return expected, (known * np.float32(trust))[..., 0]
