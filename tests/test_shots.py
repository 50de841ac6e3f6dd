"""Whole shots: following the subject, splitting the range, and surviving interruptions."""

import json
import shutil
import signal
import subprocess
import sys
from dataclasses import asdict, replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import rigmatte
from benchmarks.shots import FIRST, swap_views, together, write_orbit, write_scenes, write_walk
from rigmatte.core.masks import bounds, innermost
from rigmatte.demo.scene import Recipe, build_scene
from rigmatte.demo.subjects import creature, ornament
from tests.helpers import channels, command, iou, save, shoot
from tests.test_hints import apart, stroke

pytestmark = pytest.mark.usefixtures("weights")

SCENE = build_scene(Recipe(seed=4, subject="ornament", views=4, size=(320, 200), scale=0.7))
PLACES = [None, (-0.3, 0.1), (-0.15, 0.05), (-0.15, 0.05), (0.05, -0.05), None]
"""It enters, walks, stops, goes on and leaves. Frame 1004 is the one that is not a key."""


@pytest.fixture(scope="module")
def walk(weights, tmp_path_factory):
    folder = tmp_path_factory.mktemp("walk")
    write_walk(SCENE, PLACES, folder)
    rigmatte.run(job(folder, folder / "whole"))
    return folder


def job(folder, out, **fields):
    return rigmatte.Job(cameras=folder / "sparse", plates=folder / "plates", out=out, **fields)


def started(folder, out, *options):
    words = ["run", "--cameras", folder / "sparse", "--plates", folder / "plates", "--out", out, *options]
    return subprocess.Popen([sys.executable, "-m", "rigmatte", *words], stdout=subprocess.PIPE, text=True)


def pixels(out):
    return {path.name: channels(path) for path in out.glob("*.exr")}


def written(out):
    return {path.name: path.stat().st_mtime_ns for path in out.glob("*.exr")}


def doubted(out):
    return {(doubt["view"], doubt["frame"]) for doubt in json.loads((out / "report.json").read_text())["doubts"]}


def check_against_truth(folder, out, least, pattern="*"):
    for path in sorted((folder / "truth").glob(pattern)):
        alpha, truth = channels(out / path.name)["A"], channels(path)["A"]
        assert iou(alpha, truth) > least if truth.any() else not alpha.any(), path.name


def test_the_subject_enters_late_is_followed_and_leaves(walk):
    check_against_truth(walk, walk / "whole", 0.9)
    assert doubted(walk / "whole") == {(None, 1001), (None, 1006)}


def test_a_frame_is_no_worse_than_its_still(walk):
    names = [f"cam{view:02}.1004.exr" for view in range(4)]
    stills = rigmatte.solve([rigmatte.read_plate(walk / "plates" / name) for name in names], SCENE.cameras)
    for name, still in zip(names, stills, strict=True):
        truth = channels(walk / "truth" / name)["A"]
        assert iou(channels(walk / "whole" / name)["A"], truth) > iou(still.alpha, truth) - 0.01


def test_a_cut_a_flash_and_swapped_cameras_harm_no_other_frame(tmp_path):
    other = build_scene(Recipe(seed=11, subject="ornament", views=4, size=(320, 200), scale=0.7))
    write_walk(SCENE, [(0.1 * step, 0) for step in range(-2, 3)], tmp_path)
    write_walk(replace(other, cameras=SCENE.cameras), [(0.1, 0.2)], tmp_path)
    for plate in (tmp_path / "plates").glob("*.1003.exr"):
        save(plate, 3 * rigmatte.read_plate(plate), "half")
    swap_views(tmp_path, ("cam01", "cam02"), [1004])
    rigmatte.run(job(tmp_path, tmp_path / "out"))
    check_against_truth(tmp_path, tmp_path / "out", 0.88, "*.100[1235].exr")
    assert 1004 in {frame for _, frame in doubted(tmp_path / "out")}


def test_so_it_is_with_clean_plates_and_a_box_and_a_changed_plate_is_felt_by_no_other_frame(walk, tmp_path):
    folder = shutil.copytree(walk, tmp_path / "walk")
    hint = {"view": "cam01", "frame": 1003, "box": bounds(channels(walk / "truth/cam01.1003.exr")["A"] > 0)}
    described = job(folder, tmp_path / "out", clean=folder / "clean", hints=[hint])
    rigmatte.run(described)
    check_against_truth(walk, tmp_path / "out", 0.92)
    before, plate = written(tmp_path / "out"), folder / "plates" / "cam00.1004.exr"
    save(plate, 0.9 * rigmatte.read_plate(plate), "half")
    rigmatte.run(described)
    assert {name[6:10] for name, time in written(tmp_path / "out").items() if time != before[name]} == {"1004"}


def test_chunks_at_the_same_time_give_the_pixels_of_one_run(walk, tmp_path):
    chunks = [started(walk, tmp_path, "--frames", frames, "--threads", "1") for frames in ("1004-1006", "1001-1003")]
    assert [chunk.communicate() and chunk.returncode for chunk in chunks] == [0, 0]
    np.testing.assert_equal(pixels(tmp_path), pixels(walk / "whole"))
    assert doubted(tmp_path) == doubted(walk / "whole")


def test_a_rerun_after_signals_gives_the_pixels_of_one_run(walk, tmp_path):
    moments = {"key frame 1003": signal.SIGKILL, "1002: solving": signal.SIGTERM, "1003: solving": signal.SIGKILL}
    for moment, number in moments.items():
        left = set(tmp_path.rglob("*.partial"))
        with started(walk, tmp_path, "--threads", "2") as process:
            next(line for line in process.stdout if moment in json.loads(line)["message"])
            process.send_signal(number)
        assert process.returncode != 0 and len(written(tmp_path)) < 4 * len(PLACES)
        assert number == signal.SIGKILL or set(tmp_path.rglob("*.partial")) <= left
    rigmatte.run(job(walk, tmp_path))
    np.testing.assert_equal(pixels(tmp_path), pixels(walk / "whole"))


def test_a_rerun_redoes_only_what_is_missing_even_with_a_damaged_cache(walk, tmp_path):
    out = shutil.copytree(walk / "whole", tmp_path / "out")
    before = written(out)
    (out / "cam02.1004.exr").unlink()
    next((out / ".rigmatte").glob("key.1005.*")).write_bytes(b"PK damaged")
    rigmatte.run(job(walk, out))
    assert {name[6:10] for name, time in written(out).items() if time != before[name]} == {"1004"}
    np.testing.assert_equal(pixels(out), pixels(walk / "whole"))


def test_prepare_leaves_the_frames_nothing_to_share(walk, tmp_path, monkeypatch):
    job(walk, tmp_path / "out").save(tmp_path / "job.json")
    assert command("prepare", tmp_path / "job.json", "--keys", "1001-1002").exit_code == 0
    assert len(list(tmp_path.rglob("key.*"))) == 2
    assert command("prepare", tmp_path / "job.json").exit_code == 0 and not written(tmp_path / "out")
    monkeypatch.delattr("rigmatte.pipeline.moving.planner.detect")
    assert command("run", tmp_path / "job.json", "--frames", "1006").exit_code == 0
    assert command("run", tmp_path / "job.json", "--frames", "1003").exit_code == 0
    np.testing.assert_equal(channels(tmp_path / "out/cam00.1003.exr"), channels(walk / "whole/cam00.1003.exr"))


def test_a_stroke_carries_both_ways_and_into_other_views(tmp_path):
    scene, *_, ball = apart()
    write_walk(scene, [(-0.02, 0), (0, 0), (0.02, 0)], tmp_path)
    view = int(np.argmax([area.sum() for area in ball]))
    green = save(tmp_path / "stroke.png", (stroke(ball[view], 255) == 255)[..., None] * np.array([0, 1, 0]))

    hints = [{"view": f"cam{view:02}", "frame": FIRST + 1, "strokes": green}]
    rigmatte.run(job(tmp_path, tmp_path / "out", hints=hints, frames=f"{FIRST},{FIRST + 2}"))
    # test_hints has the same scene without the stroke, and the ball is then no part of the subject.
    for index, core in ((index, stroke(area, 255) == 255) for index, area in enumerate(ball) if area.sum() > 100):
        for frame in (FIRST, FIRST + 2):
            assert channels(tmp_path / f"out/cam{index:02}.{frame}.exr")["A"][core].mean() > 0.8


def test_a_lost_subject_is_doubted_and_a_click_on_one_frame_mends_the_stretch(tmp_path):
    """After frame 1001 the subject is a much smaller thing of other colours."""
    other = replace(SCENE, subject=creature(np.random.default_rng(2)).moved(0.4, np.zeros(3)))
    write_scenes([SCENE, other, other], tmp_path)

    def click(frame):
        truth = channels(tmp_path / f"truth/cam00.{frame}.exr")["A"]
        return {"view": "cam00", "frame": frame, "click": innermost(truth > 0.5)}

    rigmatte.run(job(tmp_path, tmp_path / "out", hints=[click(1001)]))
    assert doubted(tmp_path / "out") >= {(None, 1002), (None, 1003)}
    rigmatte.run(job(tmp_path, tmp_path / "out", hints=[click(1001), click(1003)]))
    check_against_truth(tmp_path, tmp_path / "out", 0.8, "*.100[23].exr")


@pytest.mark.parametrize("named", [False, True])
def test_names_hold_through_a_crossing_an_exit_a_return_and_chunks(tmp_path, named):
    things = [ornament(np.random.default_rng(seed)) for seed in (3, 5)]
    places = [[(-0.4, -0.3), (0.4, 0.3)], [(0.4, -0.3), (-0.4, 0.3)], [None, (-0.4, 0.3)], [(0.3, 0.4), (-0.3, -0.4)]]
    moments = [
        [at and thing.moved(0.6, np.array([*at, 0])) for thing, at in zip(things, row, strict=True)] for row in places
    ]
    scene = build_scene(Recipe(seed=4, subject=None, views=5, size=(320, 200)))
    write_scenes([replace(scene, subject=together(filter(None, row))) for row in moments], tmp_path)

    def truth(frame, which):
        thing = moments[frame - FIRST][which]
        return thing and shoot(replace(scene, subject=thing))[2]

    view = int(np.argmin([(a * b).sum() for a, b in zip(truth(FIRST, 0), truth(FIRST, 1), strict=True)]))
    boxes = {name: bounds(truth(FIRST, which)[view] > 0.5, 2) for which, name in enumerate(("ann", "ben"))}
    hints = [{"view": f"cam{view:02}", "subject": name, "box": box} for name, box in boxes.items() if named]
    order = set()
    for frame in (1004, 1001):
        mattes = list(map(channels, rigmatte.run(job(tmp_path, tmp_path / "out", hints=hints, frames=str(frame)))))
        layers = sorted(name for name in mattes[0] if name.endswith(".A"))
        assert layers == (["ann.A", "ben.A"] if named else ["subject1.A", "subject2.A"])
        truths = [truth(frame, which) for which in (0, 1)]
        fits = [{n: np.median([*map(iou, (m[n] for m in mattes), alone)]) for n in layers} for alone in truths]
        assert min(max(fit.values()) for fit in fits) > 0.8
        order.add(tuple(max(fit, key=fit.get) for fit in fits))
    assert order == {("ann.A", "ben.A")} if named else len(order) == 1


def test_every_frame_around_a_still_subject_gets_a_matte(tmp_path):
    scene = build_scene(Recipe(seed=4, subject="ornament", views=15, size=(240, 150), arc_degrees=200))
    write_orbit(replace(scene, exposures=np.ones(15)), tmp_path)
    with pytest.raises(rigmatte.InputError, match="--still-subject"):
        rigmatte.run(job(tmp_path, tmp_path / "out", frames="1001-1015"))
    rigmatte.run(job(tmp_path, tmp_path / "out", still_subject=True))
    check_against_truth(tmp_path, tmp_path / "out", 0.93)
    [alone] = rigmatte.run(job(tmp_path, tmp_path / "alone", still_subject=True, frames="1008"))
    np.testing.assert_equal(channels(alone), channels(tmp_path / "out" / alone.name))


def test_moving_cameras_follow_a_moving_subject_and_keep_their_own_frame_numbers(tmp_path):
    views = {
        name: {"plates": tmp_path / f"{name}.####.exr", "offset": 10 * n, "track": {}} for n, name in enumerate("abcd")
    }
    truths = {}
    for frame in (1, 2):
        turn = Rotation.from_euler("z", 4 * frame, degrees=True).as_matrix()
        cameras = [replace(camera, rotation=camera.rotation @ turn) for camera in SCENE.cameras]
        subject = SCENE.subject.moved(1, np.array([0.06 * frame, 0, 0]))
        for (name, view), plate, camera, truth in zip(
            views.items(), *shoot(replace(SCENE, cameras=cameras, subject=subject)), strict=True
        ):
            file = f"{name}.{frame + view['offset']:04}.exr"
            truths[save(tmp_path / file, plate, "half").name] = truth
            view["track"][frame] = {key: np.asarray(value).tolist() for key, value in asdict(camera).items()}
    paths = rigmatte.run(rigmatte.Job(views=views, out=tmp_path / "out"))
    assert sorted(path.name for path in paths) == sorted(truths)
    assert min(iou(channels(path)["A"], truths[path.name]) for path in paths) > 0.9
