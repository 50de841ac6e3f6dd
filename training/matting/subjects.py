"""Random subjects about a unit tall: people, busts, animals, plants and props."""

import numpy as np

from rigmatte.arrays import Array
from training.matting.chance import Chance, unit
from training.matting.geometry import UP, Material, Mesh, Subject, limb, tube
from training.matting.strands import foliage, fur, hair, hair_colour
from training.matting.textures import Textures

TEXTURE_SIZE = 320


def random_subject(chance: Chance, textures: Textures, size: float) -> Subject:
    """A subject that stands on the floor, with strands that suit a picture in which it is `size` pixels across."""
    builder = _Builder(chance, textures, 1.1 / size)
    kinds = [builder.person, builder.bust, builder.animal, builder.toy, builder.plant, builder.prop]
    chance.choice(kinds, p=[0.14, 0.22, 0.12, 0.15, 0.11, 0.26])()
    subject = builder.subject
    lowest = min(mesh.vertices[:, 1].min() for mesh in subject.meshes)
    for points in [mesh.vertices for mesh in subject.meshes] + [strands.points for strands in subject.strands]:
        points[..., 1] = np.maximum(points[..., 1] - lowest, 0)
    return subject


class _Builder:
    def __init__(self, chance: Chance, textures: Textures, pixel: float) -> None:
        self.chance, self.textures, self.pixel, self.subject = chance, textures, pixel, Subject()

    def material(self, faceted: float = 0, colour: Array | None = None) -> Material:
        chance = self.chance
        texture = self.textures.any(chance, TEXTURE_SIZE, TEXTURE_SIZE, 0.5 if colour is None else 1)
        if colour is not None:
            texture *= (colour / texture.mean(axis=(0, 1))).astype(np.float32)
        projection = np.linalg.qr(chance.normal(size=(3, 2)))[0] * chance.scale(0.3, 1.4) / self.pixel / TEXTURE_SIZE
        metal = colour is None and chance.flip(0.12)
        return Material(texture.clip(0, 1), projection, chance.scale(0.03, 1), metal, chance.flip(faceted))

    def skin(self) -> Material:
        return self.material(colour=np.array([0.8, 0.55, 0.44]) ** self.chance.scale(1, 4) * 0.75)

    def limb(self, joints: list[Array], radii: Array | list[float], material: Material, flatness: float = 1) -> Mesh:
        self.subject.meshes.append(limb(self.chance, np.array(joints), np.array(radii), material, flatness))
        return self.subject.meshes[-1]

    def chain(self, start: Array, heading: Array, lengths: list[float], bend: float) -> list[Array]:
        joints = [start]
        for length in lengths:
            heading = unit(unit(heading) + self.chance.normal(0, bend, 3))
            joints.append(joints[-1] + heading * length)
        return joints

    def lathe(self, base: Array, height: float, radius: float, material: Material) -> None:
        chance = self.chance
        knots = chance.uniform(chance.uniform(0.2, 1), 1, chance.integers(2, 6))
        along = np.linspace(0, 1, len(knots) if material.faceted else 40)
        radii = radius * np.interp(along, np.linspace(0, 1, len(knots)), knots)
        radii *= 1 + chance.flip(0.3) * 0.04 * np.sin(along * chance.uniform(15, 60))
        path = base + UP * height * along[:, None]
        self.subject.meshes.append(tube(chance, path, radii, material, chance.choice([1, 1, 0.6])))

    def head(self, centre: Array, size: float, skin: Material, hairy: float) -> None:
        chance = self.chance
        self.limb([centre, centre + np.array([0, -0.55, 0.2]) * size], [size, 0.72 * size], skin, 0.92)
        self.limb([centre - UP * size, centre - UP * 1.9 * size], [0.5 * size] * 2, skin)
        for side in ([0.97, -0.3, 0], [-0.97, -0.3, 0], [0, -0.35, 0.97]):  # ears and nose
            self.limb([centre + np.array(side) * size - UP * drop * size for drop in (0, 0.2)], [0.14 * size] * 2, skin)
        if not chance.flip(hairy):
            return
        long = chance.flip(0.8)
        strands = hair(chance, centre, size, self.pixel) if long else []
        colour = strands[0].colours.mean(axis=0) if long else hair_colour(chance)
        crown = [centre + np.array([0, rise, -0.12]) * size for rise in (0.05, 0.15)]
        scalp = self.limb(crown, [0.96 * size] * 2, self.material(colour=0.6 * colour))
        self.subject.strands += strands or [fur(chance, [scalp], self.pixel, colour, size * chance.scale(0.08, 0.5))]

    def person(self) -> None:
        chance, skin, shirt, trousers, shoes = self.chance, self.skin(), *(self.material() for _ in range(3))
        girth, hip, chest = chance.uniform(0.8, 1.3), UP * 0.52, UP * 0.76 + chance.normal(0, 0.015, 3)
        self.limb([hip, (hip + chest) / 2, chest], np.array([0.085, 0.08, 0.09]) * girth, shirt, 0.8)
        self.head(chest + UP * 0.175, 0.056, skin, 0.85)
        for side in np.array([[1.0, 0, 0], [-1, 0, 0]]):
            leg = self.chain(hip + side * 0.045, side * 0.1 - UP, [0.24, 0.24], chance.scale(0.04, 0.35))
            self.limb(leg, np.array([0.052, 0.038, 0.026]) * girth, trousers)
            self.limb(self.chain(leg[-1] - UP * 0.02, np.array([0, 0, 1.0]), [0.08], 0.2), [0.026, 0.019], shoes)
            arm = self.chain(chest + side * 0.09 + UP * 0.04, side * 0.5 - UP, [0.17, 0.15], chance.scale(0.1, 0.8))
            self.limb(arm, np.array([0.034, 0.027, 0.018]) * girth, shirt if chance.flip(0.7) else skin)
            for _ in range(4):
                self.limb(self.chain(arm[-1], arm[-1] - arm[-2], [0.04, 0.04], 0.22), [0.013, 0.007, 0.005], skin)
        if chance.flip(0.25):
            self.lathe(UP * (hem := chance.uniform(0.05, 0.35)), 0.56 - hem, 0.15, trousers)

    def bust(self) -> None:
        chance, size, shirt = self.chance, self.chance.uniform(0.12, 0.22), self.material()
        self.head(UP * (0.42 + 1.7 * size), size, self.skin(), 0.97)
        span = np.array([size * chance.uniform(0.6, 1.5), 0, 0])
        self.limb([UP * 0.32 - span, UP * 0.35, UP * 0.32 + span], [0.09, 0.13, 0.09], shirt)
        self.lathe(UP * (waist := chance.uniform(0, 0.2)), 0.36 - waist, span[0] + 0.06, shirt)
        if chance.flip(0.15):  # wool
            self.coat(self.subject.meshes[-2:], shirt.texture.mean(axis=(0, 1)), chance.scale(0.005, 0.02))

    def coat(self, meshes: list[Mesh], colour: Array, length: float) -> None:
        self.subject.strands.append(fur(self.chance, meshes, self.pixel, colour, length))

    def animal(self) -> None:
        chance, colour = self.chance, hair_colour(self.chance)
        hide = self.material(0.35, colour if chance.flip(0.6) else None)
        feet = hide if chance.flip(0.5) else self.material(hide.faceted, hair_colour(chance) * 0.3)
        girth, forward, slim = chance.uniform(0.06, 0.15), np.array([1.0, 0, 0]), chance.scale(0.008, 0.035)
        self.limb([-0.2 * forward, 0 * UP, 0.2 * forward], girth * chance.uniform(0.75, 1.1, 3), hide, 0.85)
        neck = self.chain(0.22 * forward, forward + UP, [chance.uniform(0.1, 0.22)], 0.2)
        self.limb(neck, [0.7 * girth, 0.5 * girth], hide)
        self.limb(self.chain(neck[1], forward, [0.06, 0.07], 0.25), girth * np.array([0.65, 0.45, 0.15]), hide)
        tail = self.chain(-0.24 * forward, -forward, [chance.uniform(0.04, 0.12)] * 3, 0.35)
        self.limb(tail, chance.scale(0.006, 0.05) * np.array([0.6, 1, 1, 0.3]), hide)
        height = chance.uniform(0.08, 0.17)
        for side in np.array([[0, 0, 1.0], [0, 0, -1]]):
            self.limb(self.chain(neck[1] + side * 0.03, UP + side / 2, [girth * 1.1], 0.2), [0.03, 0.005], hide, 0.4)
            for end in (-0.2, 0.2):
                leg = self.chain(end * forward + side * girth / 2, -UP, [height, height, height / 2], 0.35)
                self.limb(leg[:2], [girth / 2, slim * 1.3], hide)
                self.limb(leg[1:], [slim * 1.3, slim, slim], feet)
        if not hide.faceted and chance.flip(0.6):
            self.coat(self.subject.meshes, colour, chance.scale(0.008, 0.07))

    def toy(self) -> None:
        chance, length = self.chance, self.chance.scale(0.02, 0.17)
        for start in [UP * 0.25, UP * 0.5 + chance.normal(0, 0.15, 3)]:
            colour, first = hair_colour(chance), len(self.subject.meshes)
            cloth, girth = self.material(colour=colour * chance.uniform(0.4, 1)), chance.uniform(0.12, 0.26)
            self.limb(self.chain(start, UP, [chance.uniform(0.03, 0.25)], 1), [girth, 0.85 * girth], cloth)
            for _ in range(chance.integers(5)):
                paw = self.chain(start, chance.normal(size=3), [girth, chance.uniform(0.03, 0.2)], 0.3)
                self.limb(paw, girth * chance.uniform(0.2, 0.45, 3), cloth)
            self.coat(self.subject.meshes[first:], colour, length * chance.uniform(0.7, 1.2))

    def plant(self) -> None:
        height = self.chance.uniform(0.1, 0.3)
        self.lathe(0 * UP, height, self.chance.uniform(0.08, 0.18), self.material(0.2))
        self.subject.strands += foliage(self.chance, UP * height, self.pixel)

    def prop(self) -> None:
        chance = self.chance
        materials = [self.material(0.25) for _ in range(chance.integers(1, 4))]
        self.lathe(0 * UP, height := chance.scale(0.06, 0.9), chance.uniform(0.15, 0.45), materials[0])
        self.limb(self.chain(UP * height, UP, [0.15, 0.15], 0.3), chance.uniform(0.04, 0.3, 3), materials[-1])
        for _ in range(chance.count(1, 12)):
            parent = self.subject.meshes[chance.integers(len(self.subject.meshes))]
            (start, *_), (normal, *_) = parent.sample(chance, 0)
            girth, reach = chance.scale(0.003, 0.13), chance.scale(0.02, 0.14)
            joints = self.chain(start - normal * girth / 2, normal, [reach] * chance.integers(1, 6), 0.5)
            radii = girth * chance.uniform(0.5, 1.1, len(joints))
            self.limb(joints, radii, chance.choice(materials), chance.choice([1, 1, 0.25]))
        for mesh in self.subject.meshes:  # it stands on its base, and not on a spike
            mesh.vertices[:, 1] = mesh.vertices[:, 1].clip(0.01)
