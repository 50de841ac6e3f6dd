"""A quick renderer: meshes through a depth buffer, then strands from back to front by their exact coverage."""

import cv2
import numba
import numpy as np

from rigmatte.arrays import Array
from training.matting.chance import Chance, unit
from training.matting.geometry import Mesh, Strands, Subject, View
from training.matting.layers import Layer
from training.matting.lighting import Lighting

_OVERSAMPLING = 2


def rasterise(chance: Chance, subject: Subject, view: View) -> Layer:
    lighting, shape = Lighting(chance, subject), (view.shape[0] * _OVERSAMPLING, view.shape[1] * _OVERSAMPLING)
    fine = View(view.rotation, view.corner, view.scale * _OVERSAMPLING, shape)
    rgba, depth = np.zeros((*shape, 4), np.float32), np.full(shape, 1e9, np.float32)
    ambient = chance.scale(0.03, 0.35)
    for mesh in subject.meshes:
        _draw_triangles(rgba, depth, _lit_corners(chance, mesh, fine, lighting, ambient), mesh.material.texture)
    if subject.strands:
        segments = np.concatenate([_lit_segments(chance, each, fine, lighting, ambient) for each in subject.strands])
        _draw_segments(rgba, depth, segments, np.argsort(-segments[:, 0, 2]))
    rgba = cv2.resize(cv2.GaussianBlur(rgba, (3, 3), 0.6), view.shape[::-1], interpolation=cv2.INTER_AREA)
    return Layer(rgba, lighting.on_floor(view))


def _lit_corners(chance: Chance, mesh: Mesh, view: View, lighting: Lighting, ambient: float) -> Array:
    """For each corner of the front faces (n, 3, 11): place, texture place, diffuse and specular light."""
    material, face_normals = mesh.material, mesh.face_normals()
    if material.faceted:
        points, normals = mesh.vertices[mesh.faces.ravel()], unit(face_normals).repeat(3, axis=0)
        faces = np.arange(len(points)).reshape(-1, 3)
    else:
        points, faces = mesh.vertices, mesh.faces
        normals = unit(np.column_stack([np.bincount(faces.ravel(), axis.repeat(3)) for axis in face_normals.T]))
        normals = unit(normals + chance.waves(points, 60) * chance.scale(0.01, 0.3))
    reaching = lighting.reaching(points + 0.01 * normals)
    diffuse = (reaching * (normals @ lighting.directions.T).clip(0)) @ lighting.colours
    diffuse += ambient * (0.4 + reaching.mean(axis=1, keepdims=True))
    halfway = unit(lighting.directions - view.rotation[2])
    specular = (reaching * (normals @ halfway.T).clip(0.3) ** (5 + 60 * material.gloss)) @ lighting.colours
    grazing = (1 - np.abs(normals @ view.rotation[2]))[:, None] ** 3
    specular = material.gloss * (0.5 * specular + 0.3 * grazing * lighting.colours[1] * 4)
    if material.metal:
        diffuse = 0.35 * diffuse + 5 * specular
    places = points @ material.projection * (len(material.texture) - 1)
    corners = np.hstack([view.project(points), places, diffuse, specular], dtype=np.float32)
    return corners[faces[face_normals @ view.rotation[2] < 0]]


def _lit_segments(chance: Chance, strands: Strands, view: View, lighting: Lighting, ambient: float) -> Array:
    """For both ends of each segment (n, 2, 7): place, radius and colour, shaded as by Kajiya and Kay (1989)."""
    points = strands.points.reshape(-1, 3)
    tangents = unit(np.gradient(strands.points.astype(np.float32), axis=1)).reshape(-1, 3)
    reaching = lighting.reaching(points, 1)
    slant = tangents @ lighting.directions.T
    backlit = 1 + np.float32(chance.scale(0.05, 2.5)) * (lighting.directions @ np.float32(view.rotation[2])).clip(0)
    diffuse = (reaching * (1 - slant * slant) * backlit) @ (0.55 * lighting.colours)
    diffuse += ambient * (0.4 + reaching[:, 1:2])
    mirror = tangents @ np.float32(unit(lighting.directions - view.rotation[2])).T
    specular = (reaching / (1 + 150 * mirror * mirror) ** 2) @ lighting.colours
    specular *= 0.25 * strands.gloss * chance.exponential(1, (len(points), 1)).astype(np.float32)
    colours = diffuse * strands.colours.repeat(strands.points.shape[1], axis=0) + specular
    ends = np.hstack([view.project(points), strands.radii.reshape(-1, 1) * view.scale, colours], dtype=np.float32)
    ends = ends.reshape(*strands.radii.shape, 7)
    return np.stack([ends[:, :-1], ends[:, 1:]], 2).reshape(-1, 2, 7)


@numba.njit(cache=True, fastmath=True, error_model="numpy")
def _draw_triangles(rgba: Array, depth: Array, triangles: Array, texture: Array) -> None:
    last, at = len(texture) - 1, np.empty(11, np.float32)
    for index in range(len(triangles)):
        a, b, c = triangles[index, 0], triangles[index, 1], triangles[index, 2]
        area = (b[0] - a[0]) * (c[1] - a[1]) - (c[0] - a[0]) * (b[1] - a[1])
        if abs(area) < 1e-4:
            continue
        for y in range(max(int(min(a[1], b[1], c[1])), 0), min(int(max(a[1], b[1], c[1])) + 1, depth.shape[0])):
            for x in range(max(int(min(a[0], b[0], c[0])), 0), min(int(max(a[0], b[0], c[0])) + 1, depth.shape[1])):
                s = ((x - a[0]) * (c[1] - a[1]) - (c[0] - a[0]) * (y - a[1])) / area
                t = ((b[0] - a[0]) * (y - a[1]) - (x - a[0]) * (b[1] - a[1])) / area
                if min(s, t, 1 - s - t) < -1e-4 or a[2] + s * (b[2] - a[2]) + t * (c[2] - a[2]) > depth[y, x]:
                    continue
                for k in range(2, 11):
                    at[k] = a[k] + s * (b[k] - a[k]) + t * (c[k] - a[k])
                u, v = abs(int(abs(at[3])) % (2 * last) - last), abs(int(abs(at[4])) % (2 * last) - last)
                depth[y, x], rgba[y, x, 3] = at[2], 1
                for k in range(3):
                    rgba[y, x, k] = texture[v, u, k] * at[5 + k] + at[8 + k]


@numba.njit(cache=True, fastmath=True, error_model="numpy")
def _draw_segments(rgba: Array, depth: Array, segments: Array, order: Array) -> None:
    """Thick segments have round ends and are darker on one side. Thin ones are cut square, so that none overlap."""
    for index in order:
        a, b = segments[index, 0], segments[index, 1]
        dx, dy, reach = b[0] - a[0], b[1] - a[1], max(a[3], b[3]) + 0.5
        length, thick = (dx * dx + dy * dy) ** 0.5 + 1e-6, reach > 1.8
        top, bottom = max(int(min(a[1], b[1]) - reach + 1), 0), min(int(max(a[1], b[1]) + reach) + 1, depth.shape[0])
        for y in range(top, bottom):
            left, right = min(a[0], b[0]) - reach, max(a[0], b[0]) + reach
            if abs(dy) > 1:
                middle, half = a[0] + (y - a[1]) * dx / dy, reach * length / abs(dy)
                left, right = max(left, middle - half), min(right, middle + half)
            for x in range(max(int(left + 1), 0), min(int(right) + 1, depth.shape[1])):
                along = ((x - a[0]) * dx + (y - a[1]) * dy) / length**2
                t = min(max(along, 0.0), 1.0)
                if (t != along and not thick) or a[2] + t * (b[2] - a[2]) > depth[y, x]:
                    continue
                u, v, radius = x - a[0] - t * dx, y - a[1] - t * dy, a[3] + t * (b[3] - a[3])
                cover = min(radius + 0.5 - (u * u + v * v) ** 0.5, 2 * radius, 1.0)
                if cover > 0:
                    shade = 1 + 0.4 * (u * dy - v * dx) / length / reach if thick else 1.0
                    for k in range(3):
                        rgba[y, x, k] += cover * (shade * (a[4 + k] + t * (b[4 + k] - a[4 + k])) - rgba[y, x, k])
                    rgba[y, x, 3] += cover * (1 - rgba[y, x, 3])
