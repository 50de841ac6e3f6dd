"""The `rigmatte` command. The engine is imported only once a command runs, so that help is instant."""

import json
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

import rigmatte
from rigmatte.errors import InputError, RigmatteError
from rigmatte.progress import Listener

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)


class Method(StrEnum):
    auto = "auto"
    kim2016 = "kim2016"


def _folder(purpose: str) -> Any:
    return typer.Option(help=purpose, metavar="DIR", show_default=False)


def _version(asked: bool) -> None:
    if asked:
        print(f"rigmatte {rigmatte.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_version, help="Print the version.")] = False,
) -> None:
    """Soft alpha mattes from several calibrated cameras, with no green screen and no roto."""


@app.command()
def run(
    job: Annotated[Path | None, typer.Argument(metavar="[JOB.json]", help="A job file. Options override it.")] = None,
    cameras: Annotated[Path | None, typer.Option(help="A COLMAP text model.", metavar="PATH")] = None,
    plates: Annotated[Path | None, _folder("The plates: EXR, PNG, JPEG or TIFF.")] = None,
    out: Annotated[Path | None, _folder("Where to write the mattes.")] = None,
    method: Annotated[Method | None, typer.Option(help="The default is auto.")] = None,
    frames: Annotated[str | None, typer.Option(help="The default is all.", metavar="1001-1006")] = None,
    box: Annotated[
        list[str] | None,
        typer.Option(help="A box around the subject, in pixels from the top left.", metavar="VIEW[@FRAME]=x0,y0,x1,y1"),
    ] = None,
) -> None:
    """Matte the subject in every view of a calibrated rig."""
    with _reporting() as progress:
        given = {"cameras": cameras, "plates": plates, "out": out, "method": method and method.value, "frames": frames}
        fields = rigmatte.Job.load(job).model_dump() if job else {}
        fields |= {name: value for name, value in given.items() if value is not None}
        missing = [f"--{name}" for name in ("cameras", "plates", "out") if name not in fields]
        if missing:
            raise InputError(f"Give a job file, or {' and '.join(missing)}.")
        if box:
            fields["hints"] = [_box_hint(text) for text in box]
        written = rigmatte.run(rigmatte.Job(**fields), progress=progress)
    _announce(written)


@app.command()
def refine(
    plates: Annotated[Path, _folder("The plates: EXR, PNG, JPEG or TIFF.")],
    out: Annotated[Path, _folder("Where to write the mattes.")],
    masks: Annotated[Path | None, _folder("Hard masks, named like the plates.")] = None,
    trimaps: Annotated[Path | None, _folder("Black, grey and white trimaps, named like the plates.")] = None,
    method: Method = Method.auto,
) -> None:
    """Turn hard masks or trimaps into soft mattes. Needs no cameras."""
    with _reporting() as progress:
        written = rigmatte.refine_folder(
            plates, out, masks=masks, trimaps=trimaps, method=method.value, progress=progress
        )
    _announce(written)


@app.command()
def demo(out: Annotated[Path, typer.Option(help="Where to put it.", metavar="DIR")] = Path("rigmatte_demo")) -> None:
    """Generate a small rig and solve it. Needs no data and no network."""
    from rigmatte.demo.files import DEMO, write_scene
    from rigmatte.progress import Progress

    with _reporting() as progress:
        progress(0, "rendering the demo's plates")
        written = rigmatte.run(write_scene(DEMO, out), progress=Progress(progress, 0.2).report)
    _announce(written)


def main() -> None:
    app(prog_name="rigmatte")


def _box_hint(text: str) -> dict[str, Any]:
    match = re.fullmatch(r"(.+?)(?:@([0-9]+))?=([^=]*)", text, re.DOTALL)
    corners = match[3].replace(",", " ").split() if match else []
    if not match or len(corners) != 4:
        raise InputError(f"Cannot read --box {text}. Write VIEW=x0,y0,x1,y1 or VIEW@FRAME=x0,y0,x1,y1.")
    return {"view": match[1], "frame": match[2], "box": corners}


@contextmanager
def _reporting() -> Iterator[Listener]:
    """Show progress as a bar on a terminal and as JSON lines elsewhere, and turn our errors into exit status 2."""
    try:
        if sys.stdout.isatty():
            from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

            label = TextColumn("{task.description}", markup=False)
            with Progress(BarColumn(), TaskProgressColumn(), TimeElapsedColumn(), label, transient=True) as bar:
                task = bar.add_task("starting", total=1)
                yield lambda fraction, activity: bar.update(task, completed=fraction, description=activity)
        else:
            yield lambda fraction, activity: _emit(event="progress", fraction=round(fraction, 4), message=activity)
    except RigmatteError as error:
        if not sys.stdout.isatty():
            _emit(event="error", message=str(error))
        print(f"rigmatte: {error}", file=sys.stderr)
        raise typer.Exit(2) from None


def _announce(written: list[Path]) -> None:
    from rigmatte.files.sheet import NAME

    sheet = written[0].with_name(NAME)
    if sys.stdout.isatty():
        print(f"Wrote {len(written)} matte{'s' * (len(written) > 1)} to {sheet.parent}. For a first look, open {sheet}")
    else:
        _emit(event="done", mattes=[str(path) for path in written], contact_sheet=str(sheet))


def _emit(**fields: object) -> None:
    print(json.dumps(fields) + "\n", end="", flush=True)  # one write, so that threads cannot split a line
