"""Generated scenes of several subjects, some alike: each layer's IoU, the hull's fit, and the time."""

import argparse
import time
from dataclasses import replace

import cv2
import numpy as np
from scipy.optimize import linear_sum_assignment

from benchmarks.harness import print_header, print_row
from rigmatte.arrays import Array
from rigmatte.core.camera import Camera
from rigmatte.core.evidence import Evidence
from rigmatte.core.frame import Frame
from rigmatte.core.masks import iou
from rigmatte.core.rig import Rig
from rigmatte.core.surface import surface_mesh
from rigmatte.demo.render import render
from rigmatte.demo.scene import Recipe, Scene, build_scene
from rigmatte.demo.shapes import Thing
from rigmatte.demo.subjects import SUBJECTS
from rigmatte.models import sam
from rigmatte.parallel import by_name, each, sharing
from rigmatte.pipeline.solve_frame import Matting, Solved, segment_frame
from rigmatte.progress import Progress

RIGS = ((1, 6), (2, 4), (3, 8), (4, 6), (5, 10), (6, 8))
"""Subjects and views."""


def crowd(seed: int, count: int, views: int) -> tuple[Scene, list[Thing], Array]:
    """A scene with subjects on a circle, of which the first two are twins; each alone; and their places (count, 3)."""
    random = np.random.default_rng(seed)
    angles = 2 * np.pi * (np.arange(count) + random.random()) / count
    places = (0.3 + 0.06 * count) * (count > 1) * np.column_stack([np.cos(angles), np.sin(angles), 0 * angles])
    kinds = [(random.choice(["figure", "ornament", "creature"]), random.integers(1000)) for _ in range(count)]
    kinds[1:2] = kinds[:1] * (count > 1)
    things = [SUBJECTS[k](np.random.default_rng(n)).moved(0.5, at) for (k, n), at in zip(kinds, places, strict=True)]
    strands, colours = (np.concatenate([getattr(thing, part) for thing in things]) for part in ("strands", "colours"))
    together = Thing([solid for thing in things for solid in thing.solids], strands, colours)
    return replace(build_scene(Recipe(seed=seed, views=views, size=(960, 540))), subject=together), things, places


def visible(scene: Scene, things: list[Thing], places: Array, view: int) -> Array:
    """Each subject's visible mask (count, height, width) in a view."""
    masks = np.array(
        [render(replace(scene, subject=thing, floor=None, clutter=[]), view).truth[..., 3] > 0.5 for thing in things]
    )
    order = np.argsort(np.linalg.norm(places - scene.cameras[view].position, axis=1))
    for rank, index in enumerate(order):
        masks[index] &= ~masks[order[:rank]].any(axis=0)
    return masks


def silhouette(meshes: list[tuple[Array, Array]], camera: Camera) -> Array:
    """The pixels that the meshes of `--hull` cover."""
    picture, bits = np.zeros((camera.height, camera.width), np.uint8), 4
    for vertices, triangles in meshes:
        for corners in np.rint((camera.project(vertices) - 0.5) * 2**bits).astype(np.int32)[triangles]:
            cv2.fillConvexPoly(picture, corners, 1, shift=bits)
    return picture > 0


def measured(seed: int, count: int, views: int) -> tuple[int, float, float, float]:
    """How many layers were found, their mean IoU, the hulls' IoU with the matte, and the core-seconds for a view."""
    scene, things, places = crowd(seed, count, views)
    plates = each(lambda view: render(scene, view).plate, range(views))
    truth = np.stack(each(lambda view: visible(scene, things, places, view), range(views)), axis=1)
    frame = Frame(Rig((str(view), camera) for view, camera in enumerate(scene.cameras)), lambda view: plates[int(view)])
    model, start = sam.load(sam.checkpoint(None), "cpu"), time.process_time()
    found = segment_frame(frame, Evidence(), model, Progress())
    matting = Matting(Solved(frame, Evidence(), found), "auto")
    mattes = by_name(matting.matte, frame.rig)
    seconds = (time.process_time() - start) / views
    layers = [np.array([matte.layers[s.name] > 0.5 for matte in mattes.values()]) for s in found.subjects]
    table = np.reshape([iou(own, layer) for own in truth for layer in layers], (count, len(layers)))
    meshes = [surface_mesh(hull) for hull in matting.hulls.values()]
    hulls = [iou(silhouette(meshes, frame.rig[view]), matte.alpha > 0.5) for view, matte in mattes.items()]
    return len(layers), table[linear_sum_assignment(table, maximize=True)].sum() / count, np.mean(hulls), seconds


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--seed", type=int, default=0)
    seed = arguments.parse_args().seed
    print_header("subjects", "views", "layers", "mean IoU of a layer", "hull's IoU", "core-seconds a view")
    with sharing():
        for count, views in RIGS:
            print_row(count, views, *measured(seed + count, count, views))


if __name__ == "__main__":
    main()
