"""Clean plates: matched to the plate, weighed as evidence, and survived when they are wrong."""

import shutil
from functools import cache

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rigmatte
from benchmarks.shots import emptied, regrained
from rigmatte.background.clean_plate import clean_odds, registered
from rigmatte.demo.scene import Recipe, build_scene
from tests.helpers import channels, iou, rendered, save, shoot, worst_iou

pytestmark = pytest.mark.usefixtures("weights")

FUR = Recipe(seed=1, views=5, size=(400, 250))


@cache
def clean_plates():
    return [regrained(plate, view) for view, plate in enumerate(shoot(emptied(build_scene(FUR)))[0])]


def shifted(image, x, y):
    matrix = np.array([[1, 0, x], [0, 1, y]], float)
    return cv2.warpAffine(image, matrix, image.shape[1::-1], None, cv2.INTER_CUBIC, cv2.BORDER_REPLICATE)


def error(mattes):
    return sum(np.abs(matte.alpha - truth).sum() for matte, truth in zip(mattes, rendered(FUR)[2], strict=True))


@cache
def error_without():
    return error(rigmatte.solve(*rendered(FUR)[:2]))


@settings(max_examples=8)
@given(st.floats(-1.5, 1.5), st.floats(-1.5, 1.5), st.tuples(*[st.floats(0.6, 1.6)] * 3))
def test_shake_and_exposure_are_undone(x, y, gain):
    plate, clean = rendered(FUR)[0][0].clip(0), clean_plates()[0].clip(0)
    mended = registered(plate, shifted(clean, x, y).clip(0) * np.float32(gain))
    assert np.abs(mended - clean)[4:-4, 4:-4].mean() < 0.025 * clean.mean()


def test_a_shadow_is_not_the_subject():
    plates, _, truths = rendered(FUR)
    plate, clean, truth = plates[1].clip(0), clean_plates()[1].clip(0), truths[1]
    shadow = (cv2.dilate(truth, None, iterations=3) == 0) & (cv2.blur(plate - 0.8 * clean, (5, 5))[..., 1] < 0)
    odds = clean_odds(plate, clean)
    assert shadow.sum() > 500 and np.mean(odds[shadow] < 0) > 0.95 and np.mean(odds[truth == 1] > 0) > 0.9


def test_what_is_unknown_says_nothing():
    plate, clean = rendered(FUR)[0][0].clip(0), clean_plates()[0].clip(0)
    clean[:, :200] = np.nan
    odds = clean_odds(plate, registered(plate, clean))
    assert not odds[:, :195].any() and odds[:, 205:].min() < -4


def test_shaken_and_drifted_clean_plates_still_lower_the_error():
    clean = {view: shifted(plate, 0.9, -0.5) * np.float32(1.2) for view, plate in enumerate(clean_plates())}
    assert error(rigmatte.solve(*rendered(FUR)[:2], clean=clean)) < 0.95 * error_without()


@pytest.mark.parametrize("pairs", [{0: 0, 2: 2}, {view: (view + 1) % 5 for view in range(5)}], ids=["some", "wrong"])
def test_partial_or_wrong_clean_plates_do_no_harm(pairs):
    mattes = rigmatte.solve(*rendered(FUR)[:2], clean={view: clean_plates()[other] for view, other in pairs.items()})
    assert error(mattes) < 1.15 * error_without() and worst_iou(mattes, rendered(FUR)[2]) > 0.88


def test_plates_that_match_their_clean_plates_have_no_subject():
    plates = [regrained(plate, 9) for plate in clean_plates()]
    with pytest.raises(rigmatte.NoSubjectError):
        rigmatte.solve(plates, rendered(FUR)[1], clean=dict(enumerate(clean_plates())))


@pytest.mark.parametrize("fault", ["black", "shows the subject"])
def test_a_clean_plate_that_is_no_empty_set_is_set_aside_by_name(rig_on_disk, tmp_path, caplog, fault):
    empty = shoot(build_scene(Recipe(seed=4, subject=None, views=5, size=(320, 200))))[0]
    for view, plate in enumerate(empty):
        save(tmp_path / f"clean/cam{view:02}.exr", regrained(plate, view) * (fault != "black"), "half")
    if fault != "black":
        shutil.copy(rig_on_disk / "plates/cam02.exr", tmp_path / "clean")
    inputs = {"cameras": rig_on_disk / "sparse", "plates": rig_on_disk / "plates", "clean": tmp_path / "clean"}
    for path in rigmatte.run(rigmatte.Job(**inputs, out=tmp_path / "out")):
        assert iou(channels(path)["A"], channels(rig_on_disk / "truth" / path.name)["A"]) > 0.9
    named = [view for view in range(5) if str(tmp_path / f"clean/cam{view:02}.exr") in caplog.text]
    assert named == ([0, 1, 2, 3, 4] if fault == "black" else [2])
