import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import OpenImageIO as oiio
import pytest

import rigmatte
from rigmatte.demo.scene import Recipe
from rigmatte.files.cameras import Calibration
from rigmatte.files.cameras.colmap import colmap_text, read_colmap
from rigmatte.files.images import read_plate
from tests.helpers import channels, command, composite, iou, rendered, save, soft_disc

NAMES = [f"cam{view:02}" for view in range(5)]
EMPTY_SET = Recipe(seed=4, subject=None, views=5, size=(320, 200))


@pytest.fixture
def rig(rig_on_disk, tmp_path):
    return shutil.copytree(rig_on_disk, tmp_path / "the rig")


def refusal(rig, *options):
    """The message of a run that must fail cleanly."""
    result = command("run", rig / "job.json", *options)
    assert result.exit_code == 2 and not (rig / "mattes").exists()
    assert json.loads(result.stdout.splitlines()[-1])["message"] in result.stderr
    return result.stderr


def test_run_writes_a_good_matte_for_each_view_and_a_contact_sheet(rig_on_disk, solved_on_disk):
    out, result = solved_on_disk
    assert result.exit_code == 0
    assert sorted(path.name for path in out.iterdir()) == [
        ".rigmatte",
        ".rigmatte-report",
        *(f"{name}.exr" for name in NAMES),
        "contact_sheet.png",
        "report.html",
        "report.json",
    ]
    for name in NAMES:
        assert iou(channels(out / f"{name}.exr")["A"], channels(rig_on_disk / "truth" / f"{name}.exr")["A"]) > 0.95
    sheet = channels(out / "contact_sheet.png")["G"]
    assert all(tile[30:].std() > 0.02 for row in np.vsplit(sheet, 5) for tile in np.hsplit(row, 4))


def test_programs_get_progress_as_json_lines(solved_on_disk):
    out, result = solved_on_disk
    *steps, last = map(json.loads, result.stdout.splitlines())
    fractions = [step["fraction"] for step in steps]
    assert fractions == sorted(fractions) and (fractions[0], fractions[-1]) == (0, 1)
    assert last["event"] == "done" and last["mattes"] == [str(out / f"{name}.exr") for name in NAMES]


def test_the_job_file_and_the_arrays_give_the_command_lines_pixels(rig, solved_on_disk):
    cameras = read_colmap(rig / "sparse").cameras
    mattes = rigmatte.solve([read_plate(rig / "plates" / name) for name in cameras], list(cameras.values()))
    for path, matte in zip(rigmatte.run(rig / "job.json"), mattes, strict=True):
        expected = channels(solved_on_disk[0] / path.name)["A"]
        assert (channels(path)["A"] == expected).all() and (matte.alpha.astype(np.float16) == expected).all()


def test_one_core_gives_the_same_pixels_as_several(rig, solved_on_disk):
    environment = os.environ | {"NUMBA_NUM_THREADS": "1", "OPENCV_FOR_THREADS_NUM": "1"}
    subprocess.run(
        [sys.executable, "-m", "rigmatte", "run", rig / "job.json"], env=environment, check=True, capture_output=True
    )
    assert (channels(rig / "mattes" / "cam00.exr")["A"] == channels(solved_on_disk[0] / "cam00.exr")["A"]).all()


def test_a_missing_plate_that_has_a_hint(rig):
    (rig / "plates" / "cam03.exr").unlink()
    assert "View cam03 has no plate" in refusal(rig, "--box", "cam03=0,0,50,50")


@pytest.mark.parametrize("kept", [0, 10, 20_000])
def test_an_unreadable_plate(rig, kept):
    path = rig / "plates" / "cam03.exr"
    path.write_bytes(path.read_bytes()[:kept])
    assert f"View cam03: Cannot read {path}" in refusal(rig)


def test_a_plate_that_does_not_fit_its_camera(rig):
    save(rig / "plates" / "cam01.exr", np.zeros((320, 200, 3)), "half")
    assert "is 200x320 but its camera was calibrated at 320x200" in refusal(rig)


def test_cameras_that_share_no_volume(rig):
    about = np.diag([1.0, -1, -1])
    cameras = read_colmap(rig / "sparse").cameras
    turned = {
        name: replace(c, rotation=about @ c.rotation, translation=about @ c.translation) for name, c in cameras.items()
    }
    (rig / "sparse" / "images.txt").write_text(colmap_text(Calibration(turned, np.zeros((0, 3))))["images.txt"])
    assert "share no volume" in refusal(rig)


def test_no_subject_suggests_a_box(rig):
    for name, plate in zip(NAMES, rendered(EMPTY_SET)[0], strict=True):
        save(rig / "plates" / f"{name}.exr", plate, "half")
    assert "--box cam00=x0,y0,x1,y1" in refusal(rig)


@pytest.mark.parametrize(
    ("box", "cause"),
    [
        ("cam00=1,2,3", "Cannot read --box"),
        ("cam00=1,2,3,four", "valid number"),
        ("cam09=0,0,50,50", "no view cam09"),
        ("cam00@7=0,0,50,50", "frame 7"),
        ("cam00=400,0,500,50", "next to none of its 320x200 frame"),
    ],
)
def test_a_bad_box(rig, box, cause):
    assert cause in refusal(rig, "--box", box)


def test_someone_elses_file_stops_the_run_before_anything_is_written(rig):
    (rig / "out").mkdir()
    (rig / "out" / "cam04.exr").write_text("a day's roto")
    assert "did not write it" in refusal(rig, "--out", rig / "out")
    assert [path.read_text() for path in (rig / "out").iterdir()] == ["a day's roto"]


def test_the_demos_own_plates_are_never_taken_for_old_mattes(rig):
    assert "cam00.exr exists" in refusal(rig, "--out", rig / "plates")


def test_a_sequence_keeps_its_frame_numbers_and_an_empty_frame_gets_empty_mattes(rig):
    for name, empty in zip(NAMES, rendered(EMPTY_SET)[0], strict=True):
        (rig / "plates" / f"{name}.exr").rename(rig / "plates" / f"{name}.0100.exr")
        for frame in ("0099", "0101"):
            save(rig / "plates" / f"{name}.{frame}.exr", empty, "half")
    assert command("run", rig / "job.json", "--frames", "99-100").exit_code == 0
    covered = {path.name: channels(path)["A"].any() for path in (rig / "mattes").glob("cam02*")}
    assert covered == {"cam02.0099.exr": False, "cam02.0100.exr": True}


def test_a_matte_sits_in_its_plates_data_window(rig):
    path = rig / "plates" / "cam02.exr"
    cropped = oiio.ImageBufAlgo.crop(oiio.ImageBuf(str(path)), oiio.ROI(50, 300, 6, 200))
    assert cropped.write(str(path), "half")
    assert command("run", rig / "job.json").exit_code == 0
    result = oiio.ImageBuf(str(rig / "mattes" / "cam02.exr"))
    assert (result.roi.xbegin, result.roi.ybegin, result.roi.width, result.roi_full.width) == (50, 6, 250, 320)
    assert (
        iou(channels(rig / "mattes" / "cam02.exr")["A"], channels(rig / "truth" / "cam02.exr")["A"][6:, 50:300]) > 0.95
    )


def test_refine_takes_masks_or_trimaps_but_not_both(tmp_path):
    truth = soft_disc()
    save(tmp_path / "plates" / "a.exr", composite(truth), "half")
    save(tmp_path / "masks" / "a.png", truth > 0.5)
    save(tmp_path / "trimaps" / "a.png", np.where((truth > 0) & (truth < 1), 0.5, truth))
    common = ("refine", "--plates", tmp_path / "plates", "--out", tmp_path / "out")
    for kind in ("masks", "trimaps"):
        assert command(*common, f"--{kind}", tmp_path / kind).exit_code == 0
        assert np.abs(channels(tmp_path / "out" / "a.exr")["A"] - truth)[truth > 0].mean() < 0.02
    assert command(*common).exit_code == command(*common, "--masks", "m", "--trimaps", "t").exit_code == 2


def test_the_demo_solves_and_leaves_other_files_alone(tmp_path):
    assert command("demo", "--out", tmp_path).exit_code == 0
    alpha = channels(tmp_path / "mattes" / "cam00.exr")["A"]
    assert 0.03 < (alpha == 1).mean() < 0.3 and ((alpha > 0) & (alpha < 1)).mean() > 0.005
    (tmp_path / "job.json").write_text("mine")
    assert command("demo", "--out", tmp_path).exit_code == 2 and (tmp_path / "job.json").read_text() == "mine"


def test_help_loads_no_numerical_library():
    script = "import sys, rigmatte.cli; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_a_terminal_gets_a_bar_and_names_stay_text(tmp_path):
    save(tmp_path / "plates" / "[red]a.png", np.zeros((8, 8, 3)))
    save(tmp_path / "plates" / "[red]a.mask.png", np.zeros((8, 8)))
    ours, theirs = os.openpty()
    words = ["refine", "--plates", "plates", "--masks", "plates", "--out", "[bold]out"]
    subprocess.run(
        [sys.executable, "-m", "rigmatte", *words],
        stdout=theirs,
        cwd=tmp_path,
        check=True,
        env=os.environ | {"TERM": "xterm"},
    )
    shown = os.read(ours, 100_000).decode()
    os.close(ours)
    os.close(theirs)
    assert "100%" in shown and "Wrote 1 matte to [bold]out" in shown and "{" not in shown
