"""The node with the real engine."""

import shutil
import sys
from pathlib import Path

import nuke
import numpy as np
import pytest

import rigmatte_nuke
from rigmatte_nuke.graph import wired
from rigmatte_nuke.text import literal
from rigmatte_plugin import Engine
from tests.nuke.rigs import node, picture, pixels, plate, read, rig, seen
from tests.nuke.standin import exr

rigmatte = pytest.importorskip("rigmatte", reason="this Python runs the node, and not the engine")


@pytest.fixture(autouse=True)
def real_engine(monkeypatch):
    monkeypatch.setenv("RIGMATTE_ENGINE", shutil.which("rigmatte", path=Path(sys.executable).parent) or "rigmatte")


def from_nodes(folder, prior="none"):
    """As a matchmover would hand it over: a Read and a Camera, with translate and rotate, for each view."""
    from scipy.spatial.transform import Rotation

    from rigmatte.files.cameras import read_cameras

    nodes = []
    for name, camera in read_cameras(folder / "sparse", ()).cameras.items():
        z, x, y = Rotation.from_matrix(camera.rotation.T * [1, -1, -1]).as_euler("zxy", degrees=True)
        (cx, cy), width = camera.principal, camera.width
        knobs = {
            "translate": list(-camera.rotation.T @ camera.translation),
            "rotate": [x, y, z],
            "focal": camera.focal[0] * 24.576 / width,
            "win_translate": [1 - 2 * cx / width, (2 * cy - camera.height) / width],
        }
        nodes += [node("Camera3", name=Path(name).stem, **knobs), node("Read", file=literal(folder / "plates" / name))]
    return wired(rigmatte_nuke.join(nodes, add_views=True), prior=prior)


def test_a_rig_of_nodes_gives_the_command_lines_pixels(rig_on_disk, solved_on_disk):
    matte = wired(from_nodes(rig_on_disk, "default"), output="straight foreground")
    nuke.root()["proxy"].setValue(True)
    rigmatte_nuke.solve(matte)
    nuke.root()["proxy"].setValue(False)
    for view in nuke.views():
        ours, theirs = seen(matte, 1, view), exr.read(solved_on_disk[0] / f"{view}.exr")
        alpha = ours.channels["rgba.alpha"]
        # Its cameras pass through Euler angles, and that rounding can move a voxel, and so a few soft pixels.
        assert np.abs(alpha - theirs.channels["rgba.alpha"]).mean() < 1e-3 and (alpha == 1).any()
        assert np.abs((ours.stacked() - theirs.stacked("foreground")) * alpha[..., None]).mean() < 1e-3
        assert np.array_equal(ours.stacked()[alpha == 1], seen(matte.input(0), 1, view).stacked()[alpha == 1])
    assert set(np.unique(seen(wired(matte, output="trimap"), 1, "cam00").stacked())) == {0, 0.5, 1}


def test_corrections_win_and_empty_ones_warn_in_a_wide_gamut_script_at_frame_1001(rig_on_disk, tmp_path, host):
    matte = wired(from_nodes(rig_on_disk), output="straight foreground")
    wired(nuke.root(), colorManagement="OCIO", OCIO_config="aces_1.2", workingSpaceLUT="scene_linear")
    truth = exr.read(rig_on_disk / "truth" / "cam01.exr").channels["rgba.alpha"]
    rows, columns = np.nonzero(truth == 1)
    cut = np.zeros_like(truth)
    cut[: int(np.percentile(rows, 25))] = 1
    roto = read(tmp_path / "roto.exr", {1: picture(np.zeros((*cut.shape, 3)), rgba_alpha=cut)})
    matte.setInput(4, node("JoinViews", None, roto))
    matte.setInput(5, node("Multiply", roto, value=0))
    box = [columns.min() - 15, len(cut) - rows.max() - 15, columns.max() + 15, len(cut) - rows.min() + 15]
    rigmatte_nuke.solve(wired(matte, use_box=True, box_view="cam01", box=box), 1001)

    assert sum("Every trimap picture" in warning for warning in host.warnings) == 1
    result = seen(matte, 1001, "cam01")
    alpha = result.channels["rgba.alpha"]
    assert not alpha[cut == 1].any() and alpha[(truth == 1) & (cut == 0)].mean() > 0.5
    assert np.array_equal(result.stacked()[alpha == 1], seen(matte.input(0), 1, "cam01").stacked()[alpha == 1])


def test_a_new_version_has_the_engine_solve_only_what_is_not_current(rig_on_disk, monkeypatch):
    matte, written = from_nodes(rig_on_disk), []
    run = Engine.run

    def watched(engine, task, command, job):
        copies = {path: path.stat().st_ino for path in job.parents[1].glob("*.exr")}
        result = run(engine, task, command, job)
        written.append(sum(copies.get(path) != path.stat().st_ino for path in job.parents[1].glob("*.exr")))
        return result

    monkeypatch.setattr(Engine, "run", watched)
    first, second = rigmatte_nuke.solve(matte), rigmatte_nuke.solve(matte)
    third = rigmatte_nuke.solve(wired(matte, use_box=True, box_view="cam01", box=[60, 10, 260, 190]))
    assert written == [5, 0, 5]
    assert (first / "cam01.0001.exr").read_bytes() == (second / "cam01.0001.exr").read_bytes()
    assert (first / "cam01.0001.exr").read_bytes() != (third / "cam01.0001.exr").read_bytes()


def test_check_rig_names_a_faulty_camera(rig_on_disk):
    matte = from_nodes(rig_on_disk, "default")
    camera = nuke.toNode("cam02")
    camera["rotate"].setValue(camera["rotate"].value()[0] + 5, 0)
    report = rigmatte_nuke.check(matte)
    assert not report["ok"] and [view["view"] for view in report["views"] if not view["ok"]] == ["cam02"]
    assert Path(report["picture"]).is_file() and rigmatte_nuke.status(matte) == "unsolved"


@pytest.mark.parametrize("views", [("""[a] "b's" $c""", "cam.2"), ("main",)])
def test_the_engine_reads_every_kind_of_input(tmp_path, views):
    from rigmatte.files.hints import check_hints, hinted_frames
    from rigmatte.files.results import Results
    from rigmatte.files.shot import open_shot

    folder, frames, size = tmp_path / "[x] $y", (999, 1000, 1001), (81, 65)
    matte = wired(rig(folder, views, frames, size=size, aspect=2, overscan=3), folder=literal(folder))
    matte.input(1).input(0)["rotate"].setExpression("frame", 1)
    for index in (2, 3, 4, 5):
        matte.setInput(index, plate(folder, f"input{index}", frames, size, aspect=2, overscan=3))
    matte.setInput(6, node("Cube"))
    job = rigmatte.Job.load(rigmatte_nuke.export(wired(matte, still_subject=len(views) == 1, prior="sam")))
    shot = open_shot(job)
    check_hints(job, shot)
    assert (set(shot.views), shot.chosen, set(hinted_frames(job, shot))) == (set(views), list(frames), set(frames))
    for view, found in zip(shot.views, shot.plates(999)):
        assert np.array_equal(found.read(), pixels(view, 999, size)) and found.clean
        written = Results(job.out, job.outputs).paths(found)[0]
        assert written.resolve() == Path(matte.node("Mattes")["file"]._path(999, view))
