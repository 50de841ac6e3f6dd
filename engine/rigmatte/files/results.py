"""Write results: whole or not at all, and never over a file that is not ours."""

import uuid
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import OpenImageIO as oiio

from rigmatte.arrays import Array
from rigmatte.errors import InputError, OutputError
from rigmatte.files.images import Header, opened
from rigmatte.matte import Matte
from rigmatte.stages.view import bounds, window

_MARK = "rigmatte"
"""The header attribute that marks a file as ours. Its value holds the version of the layout, and the file's name:
a compositor passes attributes on to what it renders, and such a file is not ours."""

_CHANNELS = ("R", "G", "B", "A", "foreground.R", "foreground.G", "foreground.B")


def matte_path(folder: Path, view: str, frame: str | None) -> Path:
    return folder / (f"{view}.exr" if frame is None else f"{view}.{frame}.exr")


def check_writable(paths: Iterable[Path], inputs: Iterable[Path] = ()) -> None:
    """Refuse, before any work is done, a place that cannot take a result, or holds an input or someone else's file."""
    needed = {path.resolve() for path in inputs}
    for path in paths:
        nearest = next(folder for folder in path.absolute().parents if folder.exists())
        if not nearest.is_dir():
            raise OutputError(f"Cannot write {path}: {nearest} is a file. Choose another output folder.")
        if (path.exists() or path.is_symlink()) and not _is_ours(path):
            raise OutputError(f"{path} exists and rigmatte did not write it. Move it, or choose another output folder.")
        if path.resolve() in needed:
            raise OutputError(f"{path} exists and is an input of this job. Choose another output folder.")


def write_matte(path: Path, matte: Matte, header: Header) -> None:
    kind = np.float32 if header.full_float else np.float16
    alpha: Array = matte.alpha.astype(kind)
    pixels = np.zeros((*alpha.shape, len(_CHANNELS)), kind)
    crop = window(bounds(matte.alpha > 0, 16))
    foreground = matte.foreground[crop].clip(np.finfo(kind).min, np.finfo(kind).max).astype(kind)
    pixels[crop] = np.dstack([foreground.astype(np.float32) * alpha[crop][..., None], alpha[crop], foreground])

    spec = oiio.ImageSpec(*header.size, len(_CHANNELS), oiio.FLOAT if header.full_float else oiio.HALF)
    spec.channelnames, spec.alpha_channel = _CHANNELS, 3
    spec.x, spec.y = header.data[:2]
    spec.full_x, spec.full_y, spec.full_width, spec.full_height = *header.display[:2], *header.frame_size
    spec.attribute("compression", "zip")
    spec.attribute("PixelAspectRatio", float(header.pixel_aspect))
    spec.attribute("colorInteropID", header.colour_space)
    if header.chromaticities:
        spec.attribute("chromaticities", "float[8]", header.chromaticities)
    _write(path, spec, pixels)


def write_linear(path: Path, pixels: Array) -> None:
    """A half-float EXR of linear Rec.709 pixels (height, width, 3 or 4)."""
    _write(path, oiio.ImageSpec(pixels.shape[1], pixels.shape[0], pixels.shape[2], oiio.HALF), pixels)


def write_picture(path: Path, picture: Array) -> None:
    """An sRGB picture (height, width, 3) of uint8."""
    _write(path, oiio.ImageSpec(picture.shape[1], picture.shape[0], 3, oiio.UINT8), picture)


def _write(path: Path, spec: Any, pixels: Array) -> None:
    check_writable([path])
    spec.attribute(_MARK, f"1 {path.name}")
    spec.attribute("Software", _MARK)
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    file = oiio.ImageOutput.create(path.name)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if not (file.open(str(partial), spec) and file.write_image(pixels) and file.close()):
            raise OSError(file.geterror())
        partial.replace(path)
    except OSError as error:
        raise OutputError(f"Cannot write {path}: {error}. Check the folder's permissions and free space.") from None
    finally:
        file.close()
        partial.unlink(missing_ok=True)


def _is_ours(path: Path) -> bool:
    try:
        with opened(path) as file:
            spec = file.spec()
            stamp = spec.get_string_attribute(_MARK).partition(" ")[2]
            return bool(stamp == path.name and spec.get_string_attribute("Software") == _MARK)
    except InputError:
        return False
