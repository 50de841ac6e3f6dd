"""`--prior none`: detection and segmentation by colour."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rigmatte
from rigmatte.core.colour_codes import Codebook, colour_features, darkened
from rigmatte.core.evidence import Background, Evidence, ViewHints
from rigmatte.core.masks import bounds, innermost
from rigmatte.core.rig import Rig
from rigmatte.core.voxels import Grid
from rigmatte.demo.scene import Recipe
from rigmatte.detection.detect import detect
from rigmatte.parallel import sharing
from rigmatte.segmentation.colour_histograms import CELL, UNSEEN, Coded, local_shares
from rigmatte.segmentation.colour_masks import segment_by_colour
from rigmatte.segmentation.voxel_vote import LIMIT, VoxelVote
from tests.helpers import frame_of, iou, rendered, ring, worst_iou

RECIPE = Recipe(seed=4, subject="ornament", views=5, size=(320, 200))


@pytest.fixture(autouse=True)
def one_thread_to_each_sum():
    with sharing():
        yield


@cache
def detected():
    plates, cameras, truths = rendered(RECIPE)
    frame = frame_of(plates, cameras)
    return frame, detect(frame, Evidence(), None).subjects[0], dict(zip(frame.rig, truths, strict=True))


def ious(subject):
    frame, _, truths = detected()
    return {view: iou(mask.inside(frame.rig[view]), truths[view]) for view, mask in subject.masks.items()}


def test_a_subject_of_several_colours_is_matted_whole():
    plates, cameras, truths = rendered(RECIPE)
    assert worst_iou(rigmatte.solve(plates, cameras, prior="none"), truths) > 0.95


def test_an_empty_set_has_no_subject():
    plates, cameras, _ = rendered(replace(RECIPE, subject=None))
    assert not detect(frame_of(plates, cameras), Evidence(), None).subjects


@pytest.mark.parametrize("kind", ["box", "click"])
def test_a_hint_in_one_view_finds_the_subject_in_all(kind):
    frame, _, truths = detected()
    mask = truths["0"] > 0.5
    hints = ViewHints(box=bounds(mask, 3)) if kind == "box" else ViewHints(clicks=((*innermost(mask), True),))
    (subject,) = detect(frame, Evidence({"": {"0": hints}}), None).subjects
    assert len(subject.masks) == 5 and min(ious(subject).values()) > 0.8


def test_a_further_view_is_segmented_from_the_hull_and_the_appearance():
    frame, subject, _ = detected()
    known = replace(subject, masks={view: subject.masks[view] for view in "0123"})
    known = segment_by_colour(frame, Evidence(), known, [], {}, frame.rig.only("0123"))
    result = segment_by_colour(frame, Evidence(), known, [], {}, frame.rig.only("4"))
    assert ious(result)["4"] > 0.93
    assert result.masks["0"] is known.masks["0"]


def test_an_outlier_neither_carves_the_others_nor_is_carved():
    frame, subject, _ = detected()
    plates, cameras, _ = rendered(RECIPE)
    wrong = replace(cameras[2], translation=cameras[2].translation + np.array([0.4, 0, 0]))
    moved = frame_of(plates, [*cameras[:2], wrong, *cameras[3:]])
    result = segment_by_colour(moved, Evidence(), replace(subject, outliers=("2",)), [], {}, frame.rig)
    assert len(result.masks) == 5 and min(ious(result).values()) > 0.93


def test_strokes_hold_against_colour():
    frame, subject, truths = detected()
    x, y = np.argwhere(truths["1"] > 0.5).mean(axis=0).astype(int)[::-1]
    strokes = np.full(truths["1"].shape, 128, np.uint8)
    strokes[y - 4 : y + 4, x - 4 : x + 4], strokes[y - 3 : y + 3, x + 38 : x + 44] = 0, 255
    assert truths["1"][strokes == 0].all() and not truths["1"][strokes == 255].any()
    result = segment_by_colour(frame, Evidence(), subject, [], {"1": ViewHints(strokes=strokes)}, frame.rig)
    mask = result.masks["1"].inside(frame.rig["1"])
    np.testing.assert_array_equal(mask[strokes != 128], strokes[strokes != 128] == 255)


def test_what_a_clean_plate_shows_too_is_left_out():
    """The clean plates hold the subject's lowest third, as they would a pedestal."""
    frame, subject, truths = detected()
    plates, empty = rendered(RECIPE)[0], rendered(replace(RECIPE, subject=None))[0]
    rows = {view: int(np.percentile(np.nonzero(truth > 0.5)[0], 67)) for view, truth in truths.items()}
    cleans = {view: np.vstack([empty[int(view)][:row], plates[int(view)][row:]]) for view, row in rows.items()}
    evidence = Evidence(backgrounds={view: Background(clean.copy) for view, clean in cleans.items()})
    mask = segment_by_colour(frame, evidence, subject, [], {}, frame.rig).masks["0"].inside(frame.rig["0"])
    assert iou(mask[: rows["0"]], truths["0"][: rows["0"]]) > 0.85
    assert mask[rows["0"] :].sum() < 0.5 * truths["0"][rows["0"] :].sum()


@given(st.integers(0, 1000), st.integers(5, 40), st.integers(5, 40))
def test_counts_and_ratios_match_a_plain_loop(seed, height, width):
    random = np.random.default_rng(seed)
    size, weights = 4, random.random((height, width))
    codes = random.integers(size, size=(height, width))
    book = Codebook(np.zeros((size, 3), np.float32), np.eye(size, dtype=np.float32))
    coded = Coded(book, {"a": codes}, book.blur)
    expected = np.zeros((-(-height // CELL), -(-width // CELL), size))
    for (y, x), code in np.ndenumerate(codes):
        expected[y // CELL, x // CELL, code] += weights[y, x]
    np.testing.assert_allclose(coded.counts("a", weights), expected, rtol=1e-5)
    front, back = random.dirichlet(np.ones(size), 2).astype(np.float32)
    ratio = coded.log_ratio("a", front, local_shares(np.zeros(expected.shape, np.float32), back, 1))
    np.testing.assert_allclose(ratio, np.log((front + UNSEEN / size) / (back + UNSEEN / size))[codes], atol=1e-4)


@pytest.mark.parametrize("colour", [(0.5, 0.2, 0.1), (0.1, 0.3, 0.4)])
def test_darkened_features_are_near_those_of_the_colour_in_shade(colour):
    lit, shaded = (colour_features(np.full((1, 1, 3), colour, np.float32) * gain) for gain in (1, 0.25))
    np.testing.assert_allclose(darkened(lit, shaded[0, 0, 0] / lit[0, 0, 0]), shaded, atol=0.04)


def test_the_vote_gives_a_ball_its_size_and_a_rug_no_interior():
    rig = Rig(zip("abcdefgh", ring(8), strict=True))
    vote = VoxelVote(Grid.around(np.zeros((1, 3)), np.eye(3), 0.7, 60_000), rig, rig)
    x, y = np.moveaxis(np.abs(rig["a"].pixel_centres() - (100, 75)), 2, 0)
    radius = 250 * 0.5 / np.sqrt(4**2 - 0.5**2)
    ball = vote.cast(dict.fromkeys(rig, np.where(np.hypot(x, y) < radius, LIMIT, -LIMIT).astype("f")), np.zeros((1, 3)))
    assert len(ball.points) * vote.grid.step**3 == pytest.approx(4 / 3 * np.pi * 0.5**3, rel=0.08)
    assert vote.interior("a", 0.1)[75, 100]
    assert vote.cast(dict.fromkeys(rig, np.where((x < radius) & (y < 3), LIMIT, -LIMIT).astype("f")), np.zeros((1, 3)))
    assert not vote.interior("a", 0.1).any()
