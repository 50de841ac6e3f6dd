"""The job: everything that one solve needs to know, as a Python object or as a JSON file."""

import json
from collections import Counter
from os import PathLike
from os.path import relpath
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PositiveFloat,
    PositiveInt,
    StrictBool,
    ValidationError,
    ValidationInfo,
    model_validator,
)

from rigmatte.errors import InputError
from rigmatte.files.subject_names import check_distinct, checked_name
from rigmatte.method import MethodName

VERSION = 1


def _typed(text: object, info: ValidationInfo) -> object:
    if not isinstance(text, str):
        return text
    if not text.strip() or "\0" in text:
        raise ValueError("this is no path; write . for the job's own folder")
    return text.replace("\\", "/") if info.context else text  # a file written on Windows may run on Linux


def _anchored(path: Path, info: ValidationInfo) -> Path:
    folder = (info.context or {}).get("folder", Path())
    try:
        path = folder / path.expanduser()
        path.stat()
    except (FileNotFoundError, NotADirectoryError):
        pass  # whoever needs it says what is missing
    except RuntimeError:
        raise ValueError(f"{path} names the home of a user who does not exist; give the whole path") from None
    except OSError as error:
        raise ValueError(f"cannot use {path}: {error.strerror}") from None
    return path


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    for key, count in Counter(key for key, _ in pairs).items():
        if count > 1:
            raise ValueError(f"the key {json.dumps(key)} is given twice, and only one can hold")
    return dict(pairs)


JobPath = Annotated[Path, BeforeValidator(_typed), AfterValidator(_anchored)]
Vector = tuple[float, float, float]
Row = tuple[float, float, float, float]


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True, allow_inf_nan=False)

    def __init__(self, **fields: Any) -> None:
        try:
            super().__init__(**fields)
        except ValidationError as error:
            raise InputError(explained(f"The {type(self).__name__}", error)) from None

    __init__.__pydantic_base_init__ = True  # type: ignore[attr-defined]  # so that validation does not come back through here


class Pose(_Strict):
    """A camera as COLMAP and OpenCV describe one: it looks along +Z, with +X right and +Y down."""

    width: PositiveInt
    height: PositiveInt
    focal: tuple[PositiveFloat, PositiveFloat]
    """Across and down, in pixels."""
    principal: tuple[float, float]
    """In pixels from the top left corner, so the middle of the frame is half the width and half the height."""
    rotation: tuple[Vector, Vector, Vector]
    """Rows of the matrix that takes a world point p to rotation @ p + translation."""
    translation: Vector
    distortion: tuple[float, ...] = ()
    """k1, k2, p1, p2, k3, k4, k5, k6, or k1 to k4 for a fisheye. Missing terms are 0."""
    fisheye: bool = False


class ViewSettings(_Strict):
    """What a job says about one view."""

    plates: JobPath | None = None
    """Its plate, movie, or sequence with #### or %04d for the frame, where the usual search would not find it."""
    clean: JobPath | None = None
    """Its clean plate, or a sequence of them for a camera that moves."""
    offset: int = 0
    """Frame N of the shot is frame N + offset of this view's plates."""
    colour_space: str | None = None
    """The OpenColorIO name of its plates' colour space, if that is not the job's."""
    camera: Pose | None = None
    """Its camera, in place of a camera file's."""
    track: dict[int, Pose] = {}
    """For a camera that moves: its pose at each frame of the shot, in place of a camera file's."""

    @model_validator(mode="after")
    def _has_one_camera(self) -> Self:
        if self.camera and self.track:
            raise ValueError("give a camera or a track, not both")
        return self


class Hint(_Strict):
    """What the user knows about one subject in one view at one frame. Pictures have the plate's size."""

    view: str
    subject: Annotated[str, AfterValidator(checked_name)] = ""
    """The name of the subject that it is about. All hints without a name are about one subject."""
    frame: int | None = None
    """The frame that it applies to. The default is the shot's first, whichever frames are solved."""
    box: tuple[float, float, float, float] | None = None
    """x0, y0, x1, y1 around the subject, in pixels from the top left."""
    click: tuple[float, float] | None = None
    """x, y of a point on the subject, or off it if inside is false, in pixels from the top left."""
    strokes: JobPath | None = None
    """A picture painted green inside the subject and red outside it."""
    inside: StrictBool | JobPath | None = None
    """With a click: whether it is on the subject, by default true. Without: a mask of where green strokes would be."""
    outside: JobPath | None = None
    """A mask that is white where red strokes would be."""
    trimap: JobPath | None = None
    """A picture that is white on the subject, black on the background and grey where it is left to the solver."""
    shadow: JobPath | None = None
    """For sarim2010: a mask that is white on the subject's shadow."""
    as_stored: bool = False
    """Its pictures were made in a program that ignores the plate's EXIF orientation."""

    @model_validator(mode="before")
    @classmethod
    def _click_is_inside_by_default(cls, fields: Any) -> Any:
        unsaid = isinstance(fields, dict) and fields.get("click") is not None and fields.get("inside") is None
        return fields | {"inside": True} if unsaid else fields

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if bool(self.click) != isinstance(self.inside, bool):
            raise ValueError("inside is true or false with a click, and a mask's path without one")
        if not any((self.box, self.click, self.strokes, self.inside, self.outside, self.trimap, self.shadow)):
            raise ValueError("a hint needs a box, click, strokes, inside, outside, trimap or shadow")
        if self.box and (self.box[0] >= self.box[2] or self.box[1] >= self.box[3]):
            raise ValueError("a box is x0,y0,x1,y1 from the top left, so x0 must be under x1 and y0 under y1")
        return self


class Box3D(_Strict):
    """A box in space that holds the subject throughout the shot."""

    min: Vector
    max: Vector
    matrix: tuple[Row, Row, Row, Row] | None = None
    """Rows of the matrix that takes a column (x, y, z, 1) of the box's own space to the world's, if they differ."""


class Outputs(_Strict):
    """What is written for each view and frame."""

    separate: bool = False
    """Also write alpha and foreground as files of their own."""
    depth: Literal["half", "float"] | None = None
    """The default is half, unless the plate is 32-bit float."""
    compression: Literal["zip", "zips", "piz", "rle", "none", "pxr24", "dwaa", "dwab"] = "zip"
    """pxr24, dwaa and dwab lose detail."""
    layers: list[Literal["trimap", "confidence", "cryptomatte", "depth"]] = []
    """Further layers in each matte."""
    hull: bool = False
    """Also write each subject's visual hull as a mesh, for each frame."""
    masks: Literal["colmap", "nerfstudio"] | None = None
    """Also write hard PNG masks, named as that program expects."""
    colour_space: str | None = None
    """The OpenColorIO name of a linear space for the foreground. The default is the plate's, or linear Rec.709."""

    @model_validator(mode="after")
    def _keeps_ids_whole(self) -> Self:
        if "cryptomatte" in self.layers and self.compression in ("pxr24", "dwaa", "dwab"):
            raise ValueError(f"{self.compression} compression would destroy a cryptomatte's IDs; use zip or piz")
        return self


class Job(_Strict):
    """A rigmatte job. In a file, paths are relative to the file."""

    version: Literal[1] = 1
    cameras: JobPath | None = None
    """The camera file or folder. It may be left out if every view has a camera or a track."""
    plates: JobPath | None = None
    """The folder of plates. It may be left out if every view names its plates."""
    out: JobPath
    """The folder for the mattes. It is made if need be."""
    method: MethodName = "auto"
    prior: Literal["sam", "none"] | None = None
    """The default is SAM 2.1, unless its weights cannot be had. sam insists on it, and none does without it."""
    prior_model: JobPath | None = None
    """A folder that holds the model, in place of a download of facebook/sam2.1-hiera-tiny."""
    prior_device: str = "cpu"
    """Where ONNX Runtime runs the model: cpu, cuda, cuda:1, coreml or directml."""
    frames: str | None = Field(default=None, coerce_numbers_to_str=True)
    """The frames to solve, such as 1001-1006 or 1,5-9x2. The default is all of them."""
    clean: JobPath | None = None
    """A folder of clean plates, named like the views. Not every view needs one."""
    masks: JobPath | None = None
    """A folder of masks from another tool, named like the plates. Not every view and frame needs one."""
    still_subject: bool = False
    """The subject stays put while the camera moves, so frames act as views."""
    colour_space: str | None = None
    """The OpenColorIO name of the plates' colour space. The default is what their files say."""
    ocio: JobPath | None = None
    """An OpenColorIO config. The default is $OCIO, or else the built-in ACES studio config."""
    views: dict[str, ViewSettings] = {}
    hints: list[Hint] = []
    box3d: Box3D | None = None
    points: list[Vector] = []
    """Sparse world points on the set. They are accepted, and not used."""
    outputs: Outputs = Outputs()
    cache: JobPath | None = None
    """The folder for work that later runs reuse. The default is .rigmatte inside the output folder."""

    @model_validator(mode="after")
    def _has_cameras_and_plates(self) -> Self:
        views = self.views.values()
        if not self.cameras and not (views and all(view.camera or view.track for view in views)):
            raise ValueError("cameras is required, unless every view has a camera or a track")
        if not self.plates and not (views and all(view.plates for view in views)):
            raise ValueError("plates is required, unless every view names its plates")
        return self

    @model_validator(mode="after")
    def _has_distinct_subjects(self) -> Self:
        check_distinct(hint.subject for hint in self.hints)
        return self

    @classmethod
    def load(cls, path: str | PathLike[str]) -> "Job":
        path = Path(path)
        try:
            fields = json.loads(path.read_bytes(), object_pairs_hook=_without_repeats)
        except (OSError, ValueError, RecursionError) as error:
            raise InputError(f"Cannot read the job file {path} as JSON: {error}") from None
        version = fields.get("version") if isinstance(fields, dict) else None
        if isinstance(version, int) and version > VERSION:
            raise InputError(f"{path} is a version {version} job, and this rigmatte reads up to {VERSION}. Upgrade it.")
        try:
            return cls.model_validate(fields, context={"folder": path.parent})
        except ValidationError as error:
            raise InputError(explained(f"The job file {path}", error)) from None

    def save(self, path: str | PathLike[str]) -> None:
        Path(path).write_text(self.to_json(Path(path).parent), "utf-8")

    def to_json(self, folder: Path) -> str:
        """The text of a job file that will lie in `folder`."""

        def relative(path: Path) -> str:
            return Path(relpath(path.resolve(), folder.resolve())).as_posix()

        fields = {"version": self.version, **self.model_dump(exclude_defaults=True)}
        return json.dumps(fields, indent=2, default=relative, ensure_ascii=False) + "\n"


def explained(subject: str, error: ValidationError) -> str:
    faults = [f"{'.'.join(map(str, fault['loc'])) or 'top level'}: {fault['msg']}" for fault in error.errors()]
    return f"{subject} is not valid:\n  " + "\n  ".join(faults)
