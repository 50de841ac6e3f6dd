"""Render subjects with Cycles over transparent film: `python -m training.matting.cycles PHOTOGRAPHS OUT COUNT`.

Each becomes `N.jpg` (premultiplied colour over `HEADROOM`, to the power 1 / 2.2), `N.png` (alpha) and `N.shadow.png`.
"""

import sys
import tempfile
from pathlib import Path
from typing import Any

import bpy
import cv2
import numpy as np

from training.matting.chance import Chance
from training.matting.geometry import Material, Mesh, Strands, Subject, View
from training.matting.layers import Layer
from training.matting.lighting import Lighting
from training.matting.subjects import random_subject
from training.matting.textures import Textures

_SAMPLES = 12
_TO_BLENDER = np.array([[1.0, 0, 0], [0, 0, -1], [0, 1, 0]])
"""Blender has Z up."""


def main(photographs: Path, out: Path, count: int) -> None:
    textures = Textures(photographs)
    out.mkdir(parents=True, exist_ok=True)
    for seed in range(count):
        chance = Chance(seed)
        size = chance.uniform(380, 640)
        subject = random_subject(chance, textures, size)
        while not subject.strands and chance.flip(0.7):  # strands gain the most from path tracing
            subject = random_subject(chance, textures, size)
        view = View.framing(subject, chance, size)
        Layer(_render(chance, subject, view), Lighting(chance, subject).on_floor(view)).save(out / f"{seed}.jpg")


def _render(chance: Chance, subject: Subject, view: View) -> np.ndarray:
    bpy.ops.wm.read_factory_settings(use_empty=True)
    scene = bpy.context.scene
    scene.render.engine, scene.render.film_transparent = "CYCLES", True
    scene.render.resolution_y, scene.render.resolution_x = view.shape
    scene.render.image_settings.file_format = "OPEN_EXR"
    cycles = scene.cycles
    cycles.samples, cycles.max_bounces, cycles.use_adaptive_sampling = _SAMPLES, 5, False
    cycles.use_denoising, cycles.denoising_prefilter, cycles.denoising_quality = True, "NONE", "FAST"
    _light(chance, scene)
    camera = scene.camera = _placed(bpy.data.cameras.new("camera"))
    camera.data.type, camera.data.ortho_scale = "ORTHO", max(view.shape) / view.scale
    centre = view.corner + np.array([view.shape[1] / view.scale / 2, view.shape[0] / view.scale / 2, -3])
    pose = np.eye(4)
    pose[:3] = _TO_BLENDER @ view.rotation.T @ np.column_stack([np.diag([1, -1, -1]), centre])
    camera.matrix_world = pose.T.tolist()
    materials = {id(mesh.material): mesh.material for mesh in subject.meshes}
    surfaces = {key: _surface(material) for key, material in materials.items()}
    for mesh in subject.meshes:
        _add_mesh(mesh, surfaces[id(mesh.material)])
    for strands in subject.strands:
        _add_strands(strands, fine=strands.radii.max() * view.scale < 1.1 and chance.flip(0.75))
    with tempfile.TemporaryDirectory() as scratch:
        scene.render.filepath = f"{scratch}/render.exr"
        bpy.ops.render.render(write_still=True)
        pixels = np.empty((*view.shape, 4), np.float32)
        bpy.data.images.load(scene.render.filepath).pixels.foreach_get(pixels.ravel())
    pixels = pixels[::-1]
    pixels[..., :3] *= np.float32(chance.uniform(0.5, 1.1) / np.percentile(pixels[pixels[..., 3] > 0.5, :3], 99) ** 0.5)
    return pixels


def _placed(data: Any) -> Any:
    placed = bpy.data.objects.new(data.name, data)
    bpy.context.scene.collection.objects.link(placed)
    return placed


def _light(chance: Chance, scene: Any) -> None:
    """One of the HDRIs that come with Blender."""
    scene.world = bpy.data.worlds.new("world")
    scene.world.use_nodes, scene.world.cycles.sampling_method = True, "MANUAL"
    scene.world.cycles.sample_map_resolution = 256
    tree, folder = scene.world.node_tree, Path(bpy.utils.system_resource("DATAFILES", path="studiolights/world"))
    sky = tree.nodes.new("ShaderNodeTexEnvironment")
    sky.image = bpy.data.images.load(str(chance.choice(sorted(folder.glob("*.exr")))))
    tree.links.new(sky.outputs["Color"], tree.nodes["Background"].inputs["Color"])


def _shader(gloss: float) -> tuple[Any, Any, Any]:
    """A new material, its node tree and its principled shader."""
    material = bpy.data.materials.new("material")
    material.use_nodes = True
    shader = material.node_tree.nodes["Principled BSDF"]
    shader.inputs["Roughness"].default_value = 0.85 - 0.75 * gloss**0.5
    return material, material.node_tree, shader


def _surface(source: Material) -> Any:
    material, tree, shader = _shader(source.gloss)
    shader.inputs["Metallic"].default_value = float(source.metal)
    texture, place = tree.nodes.new("ShaderNodeTexImage"), tree.nodes.new("ShaderNodeAttribute")
    texture.image = bpy.data.images.new("texture", *source.texture.shape[:2], float_buffer=True)
    texture.image.pixels.foreach_set(cv2.cvtColor(source.texture, cv2.COLOR_RGB2RGBA).ravel())
    texture.extension, place.attribute_name = "MIRROR", "place"
    tree.links.new(place.outputs["Vector"], texture.inputs["Vector"])
    tree.links.new(texture.outputs["Color"], shader.inputs["Base Color"])
    return material


def _add_mesh(source: Mesh, material: Any) -> None:
    mesh = bpy.data.meshes.new("mesh")
    mesh.from_pydata((source.vertices @ _TO_BLENDER.T).tolist(), [], source.faces.tolist(), source.material.faceted)
    places = (source.vertices @ source.material.projection).astype(np.float32)
    mesh.attributes.new("place", "FLOAT2", "POINT").data.foreach_set("vector", places.ravel())
    mesh.materials.append(material)
    _placed(mesh)


def _add_strands(source: Strands, fine: bool) -> None:
    """`fine` strands scatter light as hair does, and others as a surface."""
    curves = bpy.data.hair_curves.new("strands")
    curves.add_curves([source.points.shape[1]] * len(source.points))
    curves.attributes["position"].data.foreach_set("vector", np.float32(source.points @ _TO_BLENDER.T).ravel())
    curves.attributes.new("radius", "FLOAT", "POINT").data.foreach_set("value", np.float32(source.radii).ravel())
    curves.attributes.new("tint", "FLOAT_VECTOR", "CURVE").data.foreach_set(
        "vector", np.float32(source.colours).ravel()
    )
    material, tree, shader = _shader(source.gloss)
    tint = tree.nodes.new("ShaderNodeAttribute")
    tint.attribute_name = "tint"
    if fine:
        shader = tree.nodes.new("ShaderNodeBsdfHairPrincipled")
        tree.links.new(shader.outputs[0], tree.nodes["Material Output"].inputs["Surface"])
    tree.links.new(tint.outputs["Color"], shader.inputs["Color" if fine else "Base Color"])
    curves.materials.append(material)
    _placed(curves)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]))
