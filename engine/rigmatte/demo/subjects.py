"""Subjects about one unit tall, standing on the origin."""

from collections.abc import Callable

import numpy as np

from rigmatte.arrays import Array
from rigmatte.demo.shapes import Random, Solid, Thing, block, ellipsoid, limb, mottled, paint, printed, unit

_KNOTS = 8


def creature(random: Random) -> Thing:
    """A furry animal with a head of another colour."""
    coat, face = paint(random, 0.8), paint(random, 0.8)
    parts = [((0.0, 0.0, 0.42), (0.33, 0.22, 0.22), coat), ((0.3, 0.0, 0.72), (0.18, 0.16, 0.16), face)]
    parts += [((0.27, side * 0.11, 0.92), (0.035, 0.045, 0.11), coat) for side in (-1, 1)]
    parts += [((x, y, 0.16), (0.06, 0.06, 0.17), coat * 0.7) for x in (-0.19, 0.19) for y in (-0.11, 0.11)]
    solids = [ellipsoid(centre, radii, mottled(random, colour)) for centre, radii, colour in parts]
    length = random.uniform(0.03, 0.07)
    tufts = [_tuft(random, solid, 5000, length, -1) for solid in solids[:2]]
    colours = [_shades(random, colour, 5000) for colour in (coat, face)]
    return Thing(solids, np.concatenate(tufts), np.concatenate(colours))


def figure(random: Random) -> Thing:
    """A person whose hair, skin, shirt, trousers and shoes all differ."""
    skin = mottled(random, np.array([0.55, 0.33, 0.23]) * random.uniform(0.3, 1.2), 0.04)
    shirt = printed(random) if random.random() < 0.5 else mottled(random, paint(random, 0.9), 0.08)
    trousers, shoes = mottled(random, paint(random)), mottled(random, paint(random))
    head = ellipsoid((0, 0, 0.91), (0.07, 0.065, 0.08), skin)
    solids = [head, ellipsoid((0, 0, 0.66), (0.085, 0.125, 0.2), shirt)]
    solids.append(ellipsoid((0, 0, 0.5), (0.08, 0.115, 0.09), trousers))
    for side in (-1, 1):
        shoulder, hip = np.array([0, side * 0.1, 0.78]), np.array([0, side * 0.055, 0.5])
        elbow = shoulder + 0.18 * unit(np.array([random.normal(0, 0.5), side, random.uniform(-1.5, 0.2)]))
        hand = elbow + 0.18 * unit(np.array([1, side * random.random(), random.normal()]))
        ankle = np.array([random.normal(0, 0.08), side * random.uniform(0.07, 0.16), 0.04])
        knee = (hip + ankle) / 2 + (0.03, 0, 0)
        solids += [limb(shoulder, elbow, (0.04, 0.04), shirt), limb(elbow, hand, (0.028, 0.028), skin)]
        solids += [limb(hip, knee, (0.06, 0.06), trousers), limb(knee, ankle, (0.045, 0.045), trousers)]
        solids.append(ellipsoid(ankle + np.array([0.03, 0, -0.015]), (0.07, 0.035, 0.03), shoes))
    hair = np.array([0.3, 0.16, 0.07]) * random.uniform(0.1, 1.5)
    return Thing(solids, _tuft(random, head, 1500, random.uniform(0.06, 0.14), 0.1), _shades(random, hair, 1500))


def plant(random: Random) -> Thing:
    """Leaves on thin stems, in a pot."""
    green = np.array([0.07, 0.2, 0.04]) * np.exp(random.normal(0, 0.3, 3))
    leaf, soil = mottled(random, green), np.array([0, 0, 0.24])
    solids = [block((0, 0, 0.13), (0.12, 0.12, 0.13), random.random(), mottled(random, paint(random), 0.05))]
    for _ in range(14):
        tip = soil + random.uniform(0.4, 0.7) * unit(np.array([*random.normal(0, 0.45, 2), 1]))
        solids.append(limb(soil, tip, (0.008, 0.008), leaf))
        for along in np.linspace(0.3, 1, 6):
            start = soil + along * (tip - soil)
            solids.append(limb(start, start + 0.12 * unit(random.normal(size=3)), (0.03, 0.005), leaf))
    return Thing(solids, np.zeros((0, _KNOTS, 3)), np.zeros((0, 3)))


def ornament(random: Random) -> Thing:
    """Hard shapes of different materials, one on another."""
    solids, top = [block((0, 0, 0.07), (0.25, 0.2, 0.07), random.random(), mottled(random, paint(random)))], 0.14
    for _ in range(3):
        radii = random.uniform(0.1, 0.22, 3)
        texture = printed(random) if random.random() < 0.3 else mottled(random, paint(random), random.uniform(0, 0.2))
        solids.append(ellipsoid((*random.normal(0, 0.03, 2), top + 0.8 * radii[2]), radii, texture))
        top += 1.6 * radii[2]
    return Thing(solids, np.zeros((0, _KNOTS, 3)), np.zeros((0, 3)))


SUBJECTS: dict[str, Callable[[Random], Thing]] = {make.__name__: make for make in (creature, figure, plant, ornament)}


def _tuft(random: Random, skin: Solid, count: int, length: float, lowest: float) -> Array:
    """Strands that leave an ellipsoid above latitude `lowest` (-1 to 1) and droop."""
    directions = unit(random.normal(size=(4 * count, 3)))
    directions = directions[directions[:, 2] > lowest][:count, None]
    along = np.linspace(0, 1, _KNOTS)[:, None] * random.uniform(0.4, 1.2, (count, 1, 1))
    bend = random.normal(0, 0.25, (count, 1, 3)) - (0, 0, 0.5)
    return skin.centre + directions @ skin.axes + length * (along * directions + along**2 * bend)


def _shades(random: Random, colour: Array, count: int) -> Array:
    return colour * np.exp(random.normal(0, 0.3, (count, 1)))
