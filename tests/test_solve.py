"""`auto` from end to end, on generated scenes whose truth is exact."""

from dataclasses import replace
from functools import lru_cache

import cv2
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import rigmatte
from rigmatte.core.masks import bounds
from rigmatte.demo.scene import Recipe, build_scene
from rigmatte.demo.shapes import Thing
from rigmatte.demo.subjects import ornament
from tests.helpers import iou, looking_at, rendered, shoot, worst_iou

pytestmark = pytest.mark.usefixtures("weights")

SMALL = Recipe(seed=4, subject="ornament", views=5, size=(320, 200))


@lru_cache(8)
def solved(recipe):
    return rigmatte.solve(*rendered(recipe)[:2])


@pytest.fixture(scope="module")
def small(weights):
    return rigmatte.solve(*rendered(SMALL)[:2])


@pytest.mark.parametrize(
    "recipe",
    [
        Recipe(seed=1),
        Recipe(seed=2, subject="figure", views=8),
        Recipe(seed=4, subject="ornament", arc_degrees=150),
        Recipe(seed=6, floor="none", distortion=-0.15),
        Recipe(seed=9, subject="ornament", floor="plain", scale=0.4, offset=(-0.3, 0.25)),
        Recipe(seed=8, subject="ornament", views=24, size=(240, 150)),
    ],
    ids=[
        "fur",
        "many colours",
        "arc",
        "no floor and a barrel lens",
        "small and off-centre",
        "24 views",
    ],
)
def test_the_subject_is_found_with_no_help(recipe):
    assert worst_iou(solved(recipe), rendered(recipe)[2]) > 0.88


def test_nine_views_at_2k_are_as_sharp_as_the_plates():
    """The plates are enlarged, which takes less time than to render them. Their edges are 4 pixels wide."""
    plates, cameras, truths = rendered(replace(SMALL, views=9, size=(512, 288)))
    plates, truths = ([cv2.resize(image, (2048, 1152)) for image in images] for images in (plates, truths))
    mattes = rigmatte.solve(plates, [camera.resized(2048, 1152) for camera in cameras])
    assert np.median([iou(matte.alpha, truth) for matte, truth in zip(mattes, truths, strict=True)]) > 0.98
    assert worst_iou(mattes, truths) > 0.93


# SAM fills the gaps between leaves where the wall shows through, and misses a dark part at the frames' edges.
@pytest.mark.parametrize(
    ("recipe", "mean", "worst"),
    [
        (Recipe(seed=3, subject="plant", floor="plain"), 0.8, 0.65),
        (Recipe(seed=7, subject="ornament", scale=1.6, exposure_spread=0.2), 0.9, 0.83),
    ],
    ids=["foliage", "cropped"],
)
def test_most_of_an_awkward_subject_is_found(recipe, mean, worst):
    plates, cameras, truths = rendered(recipe)
    fits = [iou(matte.alpha, truth) for matte, truth in zip(rigmatte.solve(plates, cameras), truths, strict=True)]
    assert np.mean(fits) > mean and min(fits) > worst


def test_fur_comes_out_better_than_the_true_hard_mask():
    errors = [
        (np.abs(matte.alpha - truth).sum(), np.abs((truth > 0.5) - truth).sum())
        for matte, truth in zip(solved(Recipe(seed=1)), rendered(Recipe(seed=1))[2], strict=True)
    ]
    ours, hard = np.sum(errors, axis=0)
    assert ours < hard


def test_the_same_job_gives_the_same_pixels_with_sparse_points_or_without(small):
    for first, second in zip(small, rigmatte.solve(*rendered(SMALL)[:2], points=np.eye(3)), strict=True):
        assert (first.alpha == second.alpha).all() and (first.foreground == second.foreground).all()


# Whole stops scale the plates exactly. Other gains round them, which can move a few pixels on an edge.
@pytest.mark.parametrize(("gain", "tolerance"), [(2**-7, 0), (37.3, 1e-3)])
def test_exposure_does_not_change_the_matte(small, gain, tolerance):
    plates, cameras, _ = rendered(SMALL)
    for before, after in zip(
        small, rigmatte.solve([plate * np.float32(gain) for plate in plates], cameras), strict=True
    ):
        difference = np.abs(after.alpha - before.alpha)
        assert difference.mean() <= tolerance
        assert np.abs(after.premultiplied / gain - before.premultiplied).mean() <= tolerance


@pytest.mark.parametrize("scale", [1e-3, 1e4])
def test_the_worlds_scale_origin_and_up_axis_do_not_matter(small, scale):
    plates, cameras, _ = rendered(SMALL)
    turn, shift = Rotation.from_euler("xyz", (2, 0.7, 1)).as_matrix(), scale * np.array([300, -40, 9])
    moved = [
        replace(c, rotation=c.rotation @ turn.T, translation=scale * c.translation - c.rotation @ turn.T @ shift)
        for c in cameras
    ]
    assert worst_iou(rigmatte.solve(plates, moved), [matte.alpha for matte in small]) > 0.98


def test_a_camera_that_looks_elsewhere_gets_an_empty_matte():
    scene = build_scene(SMALL)
    away = looking_at(np.array([3.0, 0, 1]), (7, 2, 1), (320, 200))
    plates, cameras, truths = shoot(replace(scene, cameras=[*scene.cameras, away], exposures=np.ones(6)))
    *mattes, last = rigmatte.solve(plates, cameras)
    assert worst_iou(mattes, truths[:-1]) > 0.9 and not last.alpha.any()


@pytest.mark.parametrize(("floor", "views"), [("textured", 4), ("textured", 7), ("plain", 4), ("none", 7)])
def test_an_empty_set_has_no_subject(floor, views):
    with pytest.raises(rigmatte.NoSubjectError):
        rigmatte.solve(*rendered(replace(SMALL, subject=None, floor=floor, views=views))[:2])


@pytest.mark.parametrize("floor", ["textured", "plain"])
def test_a_rug_is_not_a_subject(floor):
    scene = build_scene(replace(SMALL, subject=None, floor=floor))
    painted = np.roll(scene.floor, (512, 512), (0, 1))
    cv2.rectangle(painted, (450, 470), (570, 560), (0.6, 0.03, 0.02), -1)
    with pytest.raises(rigmatte.NoSubjectError):
        rigmatte.solve(*shoot(replace(scene, floor=np.roll(painted, (-512, -512), (0, 1))))[:2])


def test_a_blank_plate_gets_an_empty_matte_and_spoils_no_other():
    plates, cameras, truths = rendered(SMALL)
    first, *mattes = rigmatte.solve([np.zeros_like(plates[0]), *plates[1:]], cameras)
    assert worst_iou(mattes, truths[1:]) > 0.9 and not first.alpha.any()


def test_black_plates_have_no_subject():
    plates, cameras, _ = rendered(SMALL)
    with pytest.raises(rigmatte.NoSubjectError):
        rigmatte.solve([np.zeros_like(plate) for plate in plates], cameras)


@pytest.mark.parametrize("wanted", [0, 1])
def test_one_box_chooses_between_two_objects(wanted):
    scene = build_scene(replace(SMALL, views=6, size=(480, 300)))
    things = [
        ornament(np.random.default_rng(seed)).moved(0.6, np.array([0, y, 0])) for seed, y in ((3, -0.5), (5, 0.5))
    ]
    both = Thing([*things[0].solids, *things[1].solids], things[0].strands, things[0].colours)
    plates, cameras, _ = shoot(replace(scene, subject=both))
    truths = shoot(replace(scene, subject=things[wanted]))[2]
    mattes = rigmatte.solve(plates, cameras, boxes={0: bounds(truths[0] > 0, 3)})
    assert iou(mattes[0].alpha, truths[0]) > 0.9 and iou(mattes[3].alpha, truths[3]) > 0.9


def test_progress_rises_and_raising_from_it_cancels():
    fractions = []

    def listener(fraction, activity):
        fractions.append(fraction)
        if fraction > 0.4:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        rigmatte.solve(*rendered(SMALL)[:2], progress=listener)
    assert len(fractions) > 2 and fractions == sorted(fractions)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda plates: {"plates": plates[1:]}, "4 plates but 5 cameras"),
        (lambda plates: {"plates": [plate.astype(np.uint8) for plate in plates]}, "floating-point"),
        (lambda plates: {"plates": [plate[1:] for plate in plates]}, "Plate 0 has shape"),
        (lambda plates: {"method": "best"}, "auto, kim2016"),
        (lambda plates: {"points": np.zeros(3)}, "shape"),
        (lambda plates: {"boxes": {9: (0, 0, 50, 50)}}, "plate 9"),
        (lambda plates: {"boxes": {0: (900, 0, 950, 50)}}, "next to none"),
    ],
)
def test_bad_arguments_name_their_fault(change, cause):
    plates, cameras, _ = rendered(SMALL)
    with pytest.raises(rigmatte.InputError, match=cause):
        rigmatte.solve(**{"plates": plates, "cameras": cameras} | change(plates))
