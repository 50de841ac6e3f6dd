"""The commands that make mattes."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

import rigmatte
from rigmatte.cli import inputs
from rigmatte.cli.inputs import folder
from rigmatte.cli.reporting import announce, reporting, tell
from rigmatte.method import MethodName

Threads = Annotated[int | None, typer.Option(help="The most cores to use. The default is all.", metavar="N")]
OutColourSpace = Annotated[str | None, typer.Option(help="A linear space to write in.", metavar="NAME")]
Separate = Annotated[bool, typer.Option("--separate", help="Also write alpha and foreground files.")]
Depth = Annotated[Literal["half", "float"] | None, typer.Option(help="The default follows the plate.")]
Compression = Annotated[str | None, typer.Option(help="The default is zip.", metavar="piz")]
Layers = Annotated[list[str] | None, typer.Option(help="A further layer.", metavar="trimap|confidence")]
RigLayers = Annotated[
    list[str] | None, typer.Option(help="A further layer.", metavar="cryptomatte|depth|trimap|confidence")
]
Hull = Annotated[bool, typer.Option("--hull", help="Also write each subject's hull as a mesh.")]
Prior = Annotated[
    Literal["sam", "none"] | None,
    typer.Option(
        help="The default is SAM 2.1 on ONNX Runtime, unless its weights cannot be had. "
        "sam insists on it, and none does without it."
    ),
]
PriorDevice = Annotated[
    str | None, typer.Option(help="cpu (the default), cuda, cuda:1, coreml or directml.", metavar="DEVICE")
]
PngMasks = Annotated[Literal["colmap", "nerfstudio"] | None, typer.Option(help="Also write hard masks.")]


def run(
    job: inputs.JobFile = None,
    cameras: inputs.Cameras = None,
    plates: inputs.Plates = None,
    out: Annotated[Path | None, folder("Where to write the mattes.")] = None,
    method: Annotated[MethodName | None, typer.Option(help="The default is auto.")] = None,
    prior: Prior = None,
    prior_model: Annotated[Path | None, folder("A local copy of the model.")] = None,
    prior_device: PriorDevice = None,
    frames: inputs.Frames = None,
    clean: inputs.Clean = None,
    masks: inputs.Masks = None,
    still_subject: inputs.StillSubject = False,
    box: inputs.Boxes = None,
    click: inputs.Clicks = None,
    strokes: inputs.Strokes = None,
    trimap: inputs.Trimaps = None,
    shadow: inputs.Shadows = None,
    colour_space: inputs.ColourSpace = None,
    out_colour_space: OutColourSpace = None,
    separate: Separate = False,
    depth: Depth = None,
    compression: Compression = None,
    layer: RigLayers = None,
    png_masks: PngMasks = None,
    hull: Hull = False,
    threads: Threads = None,
) -> None:
    """Matte the subjects in every view of a calibrated rig."""
    with reporting() as progress:
        described = inputs.job_from(
            job,
            {"box": box, "click": click, "strokes": strokes, "trimap": trimap, "shadow": shadow},
            cameras=cameras,
            plates=plates,
            out=out,
            method=method,
            prior=prior,
            prior_model=prior_model,
            prior_device=prior_device,
            frames=frames,
            clean=clean,
            masks=masks,
            still_subject=still_subject,
            colour_space=colour_space,
            outputs=_outputs(out_colour_space, separate, depth, compression, layer, png_masks) | {"hull": hull},
        )
        written = rigmatte.run(described, threads=threads, progress=progress)
    announce(written)


def prepare(
    job: Annotated[Path, typer.Argument(metavar="JOB.json")],
    keys: Annotated[str | None, typer.Option(help="Do only the key frames in this range.", metavar="1-80")] = None,
    threads: Threads = None,
) -> None:
    """Do the work that a shot's frames share, once. `run` does it when it is missing."""
    with reporting() as progress:
        rigmatte.prepare(job, keys=keys, threads=threads, progress=progress)
    tell("Prepared." + " Any range of frames can now be run." * (keys is None), event="done")


def refine(
    plates: Annotated[Path, folder("The plates: EXR, DPX, PNG, JPEG or TIFF.")],
    out: Annotated[Path, folder("Where to write the mattes.")],
    masks: Annotated[Path | None, folder("Hard masks, named like the plates.")] = None,
    trimaps: Annotated[Path | None, folder("Black, grey and white trimaps, named like the plates.")] = None,
    method: Literal["auto", "kim2016"] = "auto",
    colour_space: inputs.ColourSpace = None,
    out_colour_space: OutColourSpace = None,
    separate: Separate = False,
    depth: Depth = None,
    compression: Compression = None,
    layer: Layers = None,
    png_masks: PngMasks = None,
    threads: Threads = None,
) -> None:
    """Turn hard masks or trimaps into soft mattes. Needs no cameras."""
    from rigmatte.job import Outputs

    with reporting() as progress:
        outputs = Outputs(**_outputs(out_colour_space, separate, depth, compression, layer, png_masks))
        written = rigmatte.refine_folder(
            plates,
            out,
            masks=masks,
            trimaps=trimaps,
            method=method,
            colour_space=colour_space,
            outputs=outputs,
            threads=threads,
            progress=progress,
        )
    announce(written)


def demo(
    out: Annotated[Path, typer.Option(help="Where to put it.", metavar="DIR")] = Path("rigmatte_demo"),
    no_solve: Annotated[bool, typer.Option("--no-solve", help="Write only the rig and its job.")] = False,
    prior: Prior = None,
) -> None:
    """Generate a small rig and solve it. The first solve downloads SAM (156 MB), unless --prior is none."""
    from rigmatte.demo.files import DEMO, write_scene
    from rigmatte.progress import Progress

    with reporting() as progress:
        progress(0, "rendering the demo's plates")
        job = write_scene(DEMO, out)
        described = inputs.job_from(job, {}, prior=prior)
        written = [] if no_solve else rigmatte.run(described, progress=Progress(progress, 0.2).report)
    if no_solve:
        tell(f"Wrote {job}", event="done", job=str(job))
    else:
        announce(written)


def _outputs(*values: object) -> dict[str, Any]:
    """The output options that were given, in the order of the commands' parameters, as fields of `Outputs`."""
    names = "colour_space", "separate", "depth", "compression", "layers", "masks"
    return {name: value for name, value in zip(names, values, strict=True) if value}
