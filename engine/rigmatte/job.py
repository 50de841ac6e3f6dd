"""The job: everything that one solve needs to know, as a Python object or as a JSON file."""

import json
from os import PathLike
from os.path import relpath
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, ValidationInfo, model_validator

from rigmatte.errors import InputError

VERSION = 1


def _anchored(path: Path, info: ValidationInfo) -> Path:
    return (info.context or {}).get("folder", Path()) / path.expanduser()


JobPath = Annotated[Path, AfterValidator(_anchored)]


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True, allow_inf_nan=False)

    def __init__(self, **fields: Any) -> None:
        try:
            super().__init__(**fields)
        except ValidationError as error:
            raise InputError(_explained(f"The {type(self).__name__}", error)) from None

    __init__.__pydantic_base_init__ = True  # type: ignore[attr-defined]  # so that validation does not come back through here


class ViewSettings(_Strict):
    """What a job says about one view of the camera file."""

    plates: JobPath | None = None
    """The view's plate, or its sequence with #### or %04d for the frame, where the usual search would not find it."""


class Hint(_Strict):
    """What the user knows about one view."""

    view: str
    frame: int | None = None
    """The frame that it applies to. The default is the shot's first, whichever frames are solved."""
    box: tuple[float, float, float, float]
    """x0, y0, x1, y1 around the subject, in pixels from the top left."""

    @model_validator(mode="after")
    def _has_area(self) -> Self:
        if self.box[0] >= self.box[2] or self.box[1] >= self.box[3]:
            raise ValueError("a box is x0,y0,x1,y1 from the top left, so x0 must be under x1 and y0 under y1")
        return self


class Job(_Strict):
    """A rigmatte job. In a file, paths are relative to the file."""

    version: Literal[1] = 1
    cameras: JobPath
    """A COLMAP text model: the folder that holds cameras.txt and images.txt."""
    plates: JobPath
    """The folder of plates."""
    out: JobPath
    """The folder for the mattes. It is made if need be."""
    method: Literal["auto", "kim2016"] = "auto"
    frames: str | None = Field(default=None, coerce_numbers_to_str=True)
    """The frames to solve, such as 1001-1006 or 1,5-9x2. The default is all of them."""
    views: dict[str, ViewSettings] = {}
    hints: list[Hint] = []

    @classmethod
    def load(cls, path: str | PathLike[str]) -> "Job":
        path = Path(path)
        try:
            fields = json.loads(path.read_bytes())
        except (OSError, ValueError, RecursionError) as error:
            raise InputError(f"Cannot read the job file {path} as JSON: {error}") from None
        version = fields.get("version") if isinstance(fields, dict) else None
        if isinstance(version, int) and version > VERSION:
            raise InputError(f"{path} is a version {version} job, and this rigmatte reads up to {VERSION}. Upgrade it.")
        try:
            return cls.model_validate(fields, context={"folder": path.parent})
        except ValidationError as error:
            raise InputError(_explained(f"The job file {path}", error)) from None

    def save(self, path: str | PathLike[str]) -> None:
        Path(path).write_text(self.to_json(Path(path).parent), "utf-8")

    def to_json(self, folder: Path) -> str:
        """The text of a job file that will lie in `folder`."""

        def relative(path: Path) -> str:
            return Path(relpath(path.resolve(), folder.resolve())).as_posix()

        fields = {"version": self.version, **self.model_dump(exclude_defaults=True)}
        return json.dumps(fields, indent=2, default=relative, ensure_ascii=False) + "\n"


def _explained(subject: str, error: ValidationError) -> str:
    faults = [f"{'.'.join(map(str, fault['loc'])) or 'top level'}: {fault['msg']}" for fault in error.errors()]
    return f"{subject} is not valid:\n  " + "\n  ".join(faults)
