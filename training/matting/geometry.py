"""What both renderers draw: meshes and strands, in a world with Y up and the floor at 0."""

from dataclasses import dataclass, field

import numpy as np

from rigmatte.arrays import Array
from training.matting.chance import Chance, unit

UP = np.array([0.0, 1, 0])


@dataclass
class Material:
    """A `texture` (size, size, 3) that `projection` (3, 2) lays on a mesh, mirrored at whole units."""

    texture: Array
    projection: Array
    gloss: float
    metal: bool
    faceted: bool


@dataclass
class Mesh:
    vertices: Array
    faces: Array
    material: Material

    def face_normals(self) -> Array:
        """Outward, and each as long as its face's area."""
        a, b, c = self.vertices[self.faces.T]
        return np.cross(b - a, c - a) / 2

    def sample(self, chance: Chance, density: float) -> tuple[Array, Array]:
        """Points and normals (n, 3), about `density` to each unit of area."""
        normals = self.face_normals()
        areas = np.linalg.norm(normals, axis=1).cumsum()
        picks = areas.searchsorted(chance.uniform(0, areas[-1], int(density * areas[-1]) + 2))
        weights = chance.dirichlet(np.ones(3), len(picks))
        return np.einsum("ni,nij->nj", weights, self.vertices[self.faces[picks]]), unit(normals[picks])


@dataclass
class Strands:
    """Hairs, needles or leaves: `points` (n, m, 3) with `radii` (n, m), and linear `colours` (n, 3)."""

    points: Array
    radii: Array
    colours: Array
    gloss: float


@dataclass
class Subject:
    meshes: list[Mesh] = field(default_factory=list)
    strands: list[Strands] = field(default_factory=list)


@dataclass
class View:
    """An orthographic camera. A point lands at `(rotation @ point - corner) * scale`: right, down and away."""

    rotation: Array
    corner: Array
    scale: float
    shape: tuple[int, int]

    @staticmethod
    def framing(subject: Subject, chance: Chance, size: float) -> "View":
        """A view from anywhere around, in which the subject is `size` pixels across and has a margin."""
        yaw, pitch = chance.uniform(0, 7), chance.uniform(0.06, 0.45 if chance.flip(0.8) else 1.2)
        away = np.array([np.sin(yaw) * np.cos(pitch), -np.sin(pitch), np.cos(yaw) * np.cos(pitch)])
        right = unit(np.cross(away, UP))
        rotation = np.array([right, np.cross(away, right), away])
        points = [mesh.vertices for mesh in subject.meshes]
        points += [strands.points[:: len(strands.points) // 150 + 1, -1] for strands in subject.strands]
        seen = np.concatenate(points) @ rotation.T
        extent = np.ptp(seen, axis=0)
        margin = 0.11 * extent + 0.02 * extent[:2].max()
        scale = size / extent[:2].max()
        width, height, _ = ((extent + 2 * margin) * scale).astype(int).clip(48).tolist()
        return View(rotation, seen.min(axis=0) - margin, scale, (height, width))

    def project(self, points: Array) -> Array:
        return ((points @ self.rotation.T - self.corner) * self.scale).astype(np.float32)


def tube(chance: Chance, path: Array, radii: Array, material: Material, flatness: float = 1) -> Mesh:
    """A closed, wrinkled surface with `radii` (n,) around a `path` (n, 3). A faceted material gets few sides."""
    sides = int(chance.choice([4, 4, 5, 6, 8])) if material.faceted else 40
    path, radii = np.vstack([path[0], path, path[-1]]), np.r_[0, radii, 0]
    tangents = unit(np.gradient(path, axis=0))
    across = unit(np.cross(tangents, np.cross(path[-1] - path[0] + 1e-4, chance.normal(size=3))))
    angles = (np.arange(sides) + 0.5)[:, None] * 2 * np.pi / sides
    ring = np.cos(angles) * across[:, None] + flatness * np.sin(angles) * np.cross(tangents, across)[:, None]
    vertices = path[:, None] + ring * radii[:, None, None]
    for frequency in (1, 4):
        depth = chance.scale(0.004, 0.16) / frequency**0.7
        vertices += ring * radii[:, None, None] * depth * chance.waves(vertices, frequency / radii.max())[..., :1]
    here = np.arange((len(path) - 1) * sides).reshape(-1, sides)
    beside = np.roll(here, -1, axis=1)
    faces = np.stack([here, beside, beside + sides, here, beside + sides, here + sides], -1).reshape(-1, 3)
    return Mesh(vertices.reshape(-1, 3), faces, material)


def limb(chance: Chance, joints: Array, radii: Array, material: Material, flatness: float = 1) -> Mesh:
    """A tube with round ends through `joints` (n, 3), which have `radii` (n,)."""
    steps = np.linspace(0, len(joints) - 1, len(joints) + 2 if material.faceted else 30)
    rows = np.column_stack([np.interp(steps, range(len(joints)), v) for v in (*np.transpose(joints), radii)])
    for _ in range(0 if material.faceted else 5):
        rows[1:-1] = (rows[:-2] + rows[1:-1] + rows[2:]) / 3
    arc = np.linspace(0, 1.45, 2 if material.faceted else 8)[1:, None]
    first, last = (
        np.hstack([end[:3] + unit(end[:3] - inner[:3]) * end[3] * np.sin(arc), end[3] * np.cos(arc)])
        for end, inner in (rows[:2], rows[:-3:-1])
    )
    rows = np.vstack([first[::-1], rows, last])
    return tube(chance, rows[:, :3], rows[:, 3], material, flatness)
