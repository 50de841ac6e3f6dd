"""What a .blend file stores. Names, defaults and the numbers of menu items never change, so old files open whole."""
# mypy: disable-error-code="valid-type"

from typing import Any

import bpy
from bpy.props import (
    BoolProperty,
    CollectionProperty,
    EnumProperty,
    FloatProperty,
    FloatVectorProperty,
    IntProperty,
    PointerProperty,
    StringProperty,
)

_RELATIVE = {"PATH_SUPPORTS_BLEND_RELATIVE"}
CLICK_KINDS = [
    ("inside", "Inside", "A point on the subject", 0),
    ("outside", "Outside", "A point that is not on the subject", 1),
    ("box", "Box", "A box around the subject", 2),
]


def _known_subjects(_: Any, context: Any, typed: str) -> list[str]:
    cameras = [item.rigmatte for item in context.scene.objects if item.type == "CAMERA"]
    return sorted({hint.subject for camera in cameras for hint in (*camera.clicks, *camera.hints)} - {""})


def _subject(description: str) -> Any:
    return StringProperty(name="Subject", description=description, search=_known_subjects)


class ClickHint(bpy.types.PropertyGroup):
    kind: EnumProperty(name="Kind", items=CLICK_KINDS)
    place: FloatVectorProperty(
        name="Place", description="x, y, or a box's x0, y0, x1, y1, in fractions of the plate from its top left", size=4
    )
    subject: _subject("The subject that the hint is about")
    frame: IntProperty(
        name="Frame", default=1, description="The scene frame that the hint is for. Still plates ignore it"
    )


class MaskHint(bpy.types.PropertyGroup):
    kind: EnumProperty(
        name="Kind",
        items=[
            ("inside", "Inside", "All that the mask covers is subject", 0),
            ("outside", "Outside", "All that the mask covers is background", 1),
            ("trimap", "Trimap", "The mask is subject, its feather is left to the solver, the rest is background", 2),
        ],
    )
    mask: PointerProperty(type=bpy.types.Mask, name="Mask", description="A mask drawn over this camera's plate")
    subject: _subject("The subject that the hint is about")
    frame: IntProperty(
        name="Frame", default=1, description="The scene frame that the hint is for. Still plates ignore it"
    )


class CameraSettings(bpy.types.PropertyGroup):
    use: BoolProperty(name="Use", description="Solve with this camera", default=True)
    clean: PointerProperty(type=bpy.types.Image, name="Clean Plate", description="This view without the subject")
    hints: CollectionProperty(type=MaskHint)
    clicks: CollectionProperty(type=ClickHint)
    distortion: FloatVectorProperty(
        name="Terms",
        description="OpenCV's k1, k2, p1, p2, k3, k4, k5, k6, or a fisheye's k1 to k4",
        size=8,
        precision=5,
    )
    fisheye: BoolProperty(name="Fisheye", description="The plate follows OpenCV's fisheye model")
    stretch: FloatProperty(
        name="Stretch", description="A factor on the focal length down the plate", default=1, min=0.01, precision=5
    )


class ResultGroup(bpy.types.PropertyGroup):
    """Pointers, so that the camera and its node group may be renamed."""

    camera: PointerProperty(type=bpy.types.Object)
    group: PointerProperty(type=bpy.types.NodeTree)


def _get_prior(settings: Any) -> int:
    """Files of 0.2.0 store only `use_sam`, so they read as SAM or as the default."""
    return 1 if settings.use_sam else 2 if settings.use_no_model else 0


def _set_prior(settings: Any, number: int) -> None:
    settings.use_sam, settings.use_no_model = number == 1, number == 2


class SceneSettings(bpy.types.PropertyGroup):
    version: IntProperty(description="The layout of these settings", default=1, options={"HIDDEN"})
    collection: PointerProperty(
        type=bpy.types.Collection, name="Cameras", description="The rig. If empty, all of the scene's cameras"
    )
    results: CollectionProperty(type=ResultGroup)
    selected: IntProperty(name="Camera", options=set())
    method: EnumProperty(
        name="Method",
        items=[
            ("auto", "Auto", "The best result from everything given", 0),
            ("kim2016", "Kim 2016", "The published method of Kim and others", 1),
            ("sarim2010", "Sarim 2010", "The published method of Sarim and others. Needs clean plates and a trimap", 2),
        ],
    )
    use_sam: BoolProperty(description="Stores Prior: SAM", options={"HIDDEN"})
    use_no_model: BoolProperty(description="Stores Prior: None", options={"HIDDEN"})
    prior: EnumProperty(
        name="Prior",
        items=[
            ("default", "Default", "SAM 2.1 with the method Auto. If its weights cannot be had, solve without them", 0),
            ("sam", "SAM", "SAM 2.1, or an error if its weights cannot be had", 1),
            ("none", "None", "No SAM, and no download", 2),
        ],
        get=_get_prior,
        set=_set_prior,
        options=set(),
    )
    still_subject: BoolProperty(
        name="Still Subject", description="The subject stays put while the cameras move. Implied by a lone camera"
    )
    box: PointerProperty(
        type=bpy.types.Object, name="3D Box", description="An object whose bounds hold the subject in every frame"
    )
    subject: _subject("The name that new hints get. Each name is one subject, and so are all hints without one")
    cryptomatte: BoolProperty(
        name="Cryptomatte", description="Add layers from which the Cryptomatte node picks subjects"
    )
    depth: BoolProperty(name="Depth", description="Add a coarse depth, along the camera's axis in world units")
    hull: BoolProperty(name="Hulls", description="Write a closed mesh for each subject and frame")
    output: StringProperty(
        name="Output",
        description="The folder for the mattes. If empty, <file>_mattes/<scene> beside this file",
        subtype="DIR_PATH",
        options=_RELATIVE,
    )


class ImportPaths(bpy.types.PropertyGroup):
    """The fields of Import Rig. The window manager holds them, so no file does."""

    cameras: StringProperty(
        name="Cameras",
        description="Any camera file or folder that the engine reads",
        subtype="FILE_PATH",
        options=_RELATIVE,
    )
    plates: StringProperty(
        name="Plates", description="The folder of images, sequences or movies", subtype="DIR_PATH", options=_RELATIVE
    )


def preferences() -> Any:
    return bpy.context.preferences.addons[__package__].preferences


CLASSES = (ClickHint, MaskHint, CameraSettings, ResultGroup, SceneSettings, ImportPaths)
