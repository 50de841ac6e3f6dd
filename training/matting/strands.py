"""Fur, hair and foliage. `pixel` is about the width of a pixel in the world, which sets how fine strands are."""

import numpy as np
from scipy.spatial import KDTree

from rigmatte.arrays import Array
from training.matting.chance import Chance, unit
from training.matting.geometry import UP, Mesh, Strands

_MOST_POINTS = 200_000
"""In one coat or head of hair, to bound the time that it takes to draw."""


def hair_colour(chance: Chance) -> Array:
    """From blond through red and brown to black, or white, or dyed."""
    if chance.flip(0.25):
        return chance.colour()
    return 0.85 * np.exp(-chance.scale(0.15, 7) * np.array([0.6, chance.uniform(0.8, 1.1), chance.uniform(1.2, 2)]))


def _dressed(chance: Chance, points: Array, radius: Array | float, colour: Array, gloss: float) -> Strands:
    shade = chance.normal(0, chance.uniform(0.05, 0.4), (len(points), 1))
    shade = shade + chance.waves(points[:, 0], chance.scale(4, 30))[:, :1] * chance.scale(0.03, 0.6)
    tint = chance.normal(0, 0.05, (len(points), 3))
    radii = radius * chance.uniform(0.7, 1.3, (len(points), 1)) * np.ones(points.shape[:2])
    return Strands(points, radii, (colour * np.exp(shade + tint)).clip(0.003, 0.95), gloss)


def _tapered(chance: Chance, radius: float, count: int) -> Array:
    return radius * (1 - chance.uniform(0.2, 0.9) * np.linspace(0, 1, count) ** chance.uniform(1, 3))


def _wander(chance: Chance, shape: tuple[int, ...], stiffness: int) -> Array:
    """Random walks (n, m, 3) from 0 that end about a unit away. A `stiffness` of 2 makes arcs, and 1 crinkles."""
    walk = chance.standard_normal((*shape[:2], 3), np.float32)
    walk[:, 0] = 0
    for _ in range(stiffness):
        walk = walk.cumsum(axis=1)
    return walk / walk[:, -1].std()


def fur(chance: Chance, meshes: list[Mesh], pixel: float, colour: Array, length: float) -> Strands:
    radius = pixel * chance.scale(0.08, 0.7)
    area = sum(np.linalg.norm(mesh.face_normals(), axis=1).sum() for mesh in meshes)
    density = min(chance.scale(0.6, 8) / (2 * radius * length), _MOST_POINTS / 5 / area)
    roots, normals = map(np.concatenate, zip(*(mesh.sample(chance, density) for mesh in meshes), strict=True))
    comb = chance.waves(roots, chance.scale(3, 40)) * chance.scale(0.05, 0.7) + chance.normal(0, 0.3, 3)
    heading = unit(normals + comb + chance.normal(0, chance.scale(0.08, 0.6), roots.shape))
    lengths = length * chance.lognormal(0, chance.uniform(0.1, 0.35), len(roots))
    lengths[chance.random(len(roots)) < chance.scale(0.001, 0.04)] *= chance.uniform(1.2, 2.2)  # guard hairs
    along = np.linspace(0, 1, 5)[:, None]
    shapes = heading[:, None] * along - UP * chance.uniform(0, 0.6) * along**2
    shapes += _wander(chance, shapes.shape, int(chance.integers(1, 3))) * chance.scale(0.02, 0.3)
    points = roots[:, None] + shapes * lengths[:, None, None]
    if chance.flip(0.55):
        guides = points[:: chance.count(10, 100)]
        points += (guides[KDTree(guides[:, 0]).query(roots)[1]] - points) * along * chance.uniform(0.3, 0.9)
    return _dressed(chance, points, _tapered(chance, radius, 5), colour, chance.scale(0.05, 1))


def hair(chance: Chance, centre: Array, size: float, pixel: float) -> list[Strands]:
    """Locks and fly-aways on a head of radius `size`."""
    colour, gloss, radius = hair_colour(chance), chance.scale(0.1, 1), pixel * chance.scale(0.07, 0.65)
    length, curl = size * chance.scale(0.8, 5), size * chance.scale(0.02, 0.16) * chance.flip(0.5)
    steps, locks = 30 if curl else 14, chance.count(40, 400)
    normals = unit(chance.normal(size=(locks * 4, 3)))
    normals = normals[normals @ [0, 1, -0.5] > chance.uniform(-0.4, 0.3)][:locks]
    heading = unit(normals * chance.scale(0.3, 3) + chance.normal(0, 0.3, normals.shape) + chance.normal(0, 0.3, 3))
    pull = (chance.normal(0, 0.25, 3) - UP) * chance.scale(0.3, 5) / size
    stride = length / steps * chance.uniform(chance.uniform(0.4, 0.9), 1.1, (len(normals), 1))
    path, layer = [normals * size], size * (1 + chance.random(len(normals)) * chance.scale(0.08, 0.5))
    for step in range(1, steps):
        heading = unit(heading + pull * stride + chance.normal(0, 0.05, heading.shape))
        ahead = path[-1] + heading * stride
        least = size + (layer - size) * min(3 * step / steps, 1)
        ahead *= np.maximum(least / np.linalg.norm(ahead, axis=1), 1)[:, None]
        heading = unit(ahead - path[-1])
        path.append(ahead)
    guides, along = centre + np.stack(path, 1), np.linspace(0, 1, steps)[:, None]
    phase = along * chance.uniform(6, 22) * chance.uniform(0.7, 1.2, (len(guides), 1, 1))
    guides += curl * along**0.5 * np.sin(phase + chance.uniform(0, 7, (len(guides), 1, 3)))

    def children(count: int, frizz: float, stiffness: int) -> Strands:
        spread = chance.normal(0, size * chance.uniform(0.04, 0.14), (count, 1, 3))
        points = guides[chance.integers(len(guides), size=count)] + spread * (1 - chance.uniform(-0.3, 0.9) * along)
        points += _wander(chance, points.shape, stiffness) * frizz * chance.lognormal(0, 0.5, (count, 1, 1))
        cut = along[:, 0] * (steps - 1.001) * chance.uniform(0.6, 1, (count, 1))
        rows, before, part = np.arange(count)[:, None], cut.astype(int), cut[..., None] % 1
        points = points[rows, before] * (1 - part) + points[rows, before + 1] * part
        return _dressed(chance, points, _tapered(chance, radius, steps), colour, gloss)

    count = min(int(chance.scale(15, 160) * size**2 / (radius * length)), _MOST_POINTS // steps)
    return [
        children(count + 20, size * chance.scale(0.008, 0.08), int(chance.integers(1, 3))),
        children(chance.count(8, 500), (size * length) ** 0.5 * chance.scale(0.05, 0.3), 2),
    ]


def foliage(chance: Chance, root: Array, pixel: float) -> list[Strands]:
    """Stems and twigs that bear needles, leaves or petals."""
    green = np.array([chance.uniform(0.25, 0.9), 1, chance.uniform(0.08, 0.5)]) * chance.scale(0.06, 0.45)
    colour, along = green if chance.flip(0.7) else chance.colour(), np.linspace(0, 1, 10)[:, None]

    def shoots(starts: Array, headings: Array, length: float, at: Array) -> Array:
        shapes = unit(headings)[:, None] * at - UP * chance.uniform(-0.1, 0.45) * at**2
        shapes += _wander(chance, shapes.shape, 2) * chance.scale(0.01, 0.12)
        return starts[:, None] + shapes * length * chance.uniform(0.5, 1.1, (len(starts), 1, 1))

    def sprouting(stems: Array, count: int, first: float) -> tuple[Array, Array]:
        which, where = chance.integers(len(stems), size=count), chance.uniform(first, 8.999, count)
        start = stems[which, where.astype(int)]
        step = stems[which, where.astype(int) + 1] - start
        headings = unit(step) * chance.uniform(0.2, 1.3) + unit(chance.normal(size=(count, 3)))
        return start + step * (where % 1)[:, None], headings

    count = chance.count(4, 45)
    headings = UP + chance.normal(0, chance.uniform(0.2, 0.8), (count, 3)) * [1, 0.3, 1]
    stems = shoots(root + chance.normal(0, 0.02, (count, 3)), headings, 0.75, along)
    if chance.flip(0.65):
        twigs = shoots(*sprouting(stems, count * chance.count(1, 7), 2), chance.uniform(0.1, 0.3), along)
        stems = np.vstack([stems, twigs])
    bark = colour * 0.6 if chance.flip(0.5) else hair_colour(chance) * 0.4
    wood = _dressed(chance, stems, _tapered(chance, max(chance.scale(0.0015, 0.006), 0.4 * pixel), 10), bark, 0.1)
    if chance.flip(0.6):
        length, radius = chance.scale(0.018, 0.08), max(chance.scale(0.0007, 0.003), 0.3 * pixel)
        profile = np.array([0.8, 1, 1, 0.4])
    else:
        length = chance.scale(0.04, 0.28)
        radius = length * chance.scale(0.03, 0.25)
        profile = np.sin(np.linspace(0.3, 1.74, 10) ** 2) * chance.uniform(0.8, 1, 10)
    count = min(int(chance.scale(0.2, 1.8) / (2 * radius * length)) + 5, 14000)
    leaves = shoots(*sprouting(stems, count, chance.uniform(0, 4)), length, np.linspace(0, 1, len(profile))[:, None])
    return [wood, _dressed(chance, leaves, radius * profile, colour, chance.scale(0.03, 0.6))]
