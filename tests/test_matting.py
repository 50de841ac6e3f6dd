import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pymatting import cf_laplacian
from scipy import sparse
from scipy.sparse.linalg import spsolve

import rigmatte
from rigmatte.core.masks import signed_distance
from rigmatte.core.trimap import UNKNOWN, fixed_band, labelled
from rigmatte.matting.alpha import estimate_alpha, log_odds_of, margin
from rigmatte.matting.closed_form import solve_alpha
from rigmatte.matting.foreground import SKIRT, unmix
from tests.helpers import composite, soft_disc

METHODS = pytest.mark.parametrize("method", ["auto", "kim2016"])


def soften(image, mask, clean=None, paint=None):
    return estimate_alpha(image, log_odds_of(mask), background=clean, constraints=paint)


@given(st.integers(0, 10_000), st.integers(5, 14), st.integers(5, 14), st.sampled_from([0, 0.05]))
def test_alpha_matches_a_direct_solve_of_pymattings_laplacian(seed, height, width, weight):
    random = np.random.default_rng(seed)
    image, prior = random.random((height, width, 3), np.float32), random.random((height, width))
    trimap = random.choice(np.array([0, 128, 255], np.uint8), (height, width))
    laplacian, unknown = cf_laplacian(image.astype(float), epsilon=1e-6).tocsr(), (trimap == UNKNOWN).ravel()
    system = laplacian[unknown][:, unknown] + weight * sparse.identity(unknown.sum())
    expected = spsolve(system.tocsc(), weight * prior.ravel()[unknown] - laplacian[unknown] @ (trimap == 255).ravel())
    alpha = solve_alpha(image, trimap, prior, weight).ravel()
    np.testing.assert_allclose(alpha[unknown], expected.clip(0, 1), atol=2e-3)
    assert (alpha[~unknown] == (trimap == 255).ravel()[~unknown]).all()


# The paper's soft constraint holds a wide blend towards the hard mask, by design.
@pytest.mark.parametrize(("method", "share_left"), [("auto", 0.35), ("kim2016", 0.7)])
@pytest.mark.parametrize("blend", [1.5, 12])
def test_a_hard_mask_becomes_the_true_ramp(method, share_left, blend):
    truth = soft_disc(blend=blend)
    matte = rigmatte.refine(composite(truth), mask=truth > 0.5, method=method)
    assert np.abs(matte.alpha - truth).sum() < share_left * np.abs((truth > 0.5) - truth).sum()
    distance = signed_distance(truth > 0.5)
    assert (matte.alpha[distance > blend + 3] == 1).all() and (matte.alpha[distance < -blend - 3] == 0).all()


@METHODS
def test_the_band_widens_with_the_blend(method):
    discs = [soft_disc(blend=blend) for blend in (1, 16)]
    hard, soft = ((rigmatte.refine(composite(a), mask=a > 0.5, method=method).trimap == UNKNOWN).sum() for a in discs)
    assert soft > 1.4 * hard


def test_a_known_background_sorts_out_a_veil_over_a_busy_one():
    truth = soft_disc(blend=24)
    behind = cv2.resize(np.random.default_rng(0).random((40, 40, 3), np.float32), truth.shape)
    image = composite(truth, back=behind)
    blind, told = (np.abs(soften(image, truth > 0.5, guess)[0] - truth).sum() for guess in (None, behind))
    assert told < 0.7 * blind


def test_highlights_and_negative_colour_survive_in_soft_pixels():
    alpha, colour = soft_disc(blend=8), (50.0, 2.0, -0.25)
    plate = composite(alpha, colour)
    foreground = unmix(plate, alpha)
    assert (foreground[alpha == 1] == plate[alpha == 1]).all()
    np.testing.assert_allclose(foreground[alpha > 0.2], np.broadcast_to(colour, plate.shape)[alpha > 0.2], rtol=0.05)


def test_edge_colour_is_carried_a_little_way_into_the_clear():
    alpha = soft_disc()
    foreground, distance = unmix(composite(alpha), alpha), -signed_distance(alpha > 0)
    assert np.abs(foreground[(distance > 0) & (distance < SKIRT - 1)] - (0.7, 0.3, 0.1)).max() < 0.08
    assert not foreground[distance > SKIRT + 2].any()


@METHODS
def test_bad_values_do_not_spread(method):
    truth = soft_disc()
    plate = composite(truth)
    plate[80, 35], plate[80, 125], plate[80, 80], plate[5, 5] = np.nan, np.inf, -np.inf, np.nan
    matte = rigmatte.refine(plate, mask=truth > 0.5, method=method)
    assert np.isfinite(matte.foreground).all() and (np.abs(matte.alpha - truth) > 0.3).sum() < 30


@METHODS
@pytest.mark.parametrize("value", [False, True])
def test_an_empty_or_full_mask_stays_so(method, value):
    matte = rigmatte.refine(composite(soft_disc()), mask=np.full((160, 160), value), method=method)
    assert (matte.alpha == value).all()


@METHODS
@pytest.mark.parametrize("shape", [(1, 9), (2, 2), (7, 3), (40, 50)])
@pytest.mark.parametrize("level", [0, 0.5])
def test_tiny_and_flat_plates_keep_their_mask(method, shape, level):
    mask = np.zeros(shape, bool)
    mask[:, : shape[1] // 2] = True
    alpha = rigmatte.refine(np.full((*shape, 3), level, np.float32), mask=mask, method=method).alpha
    assert ((alpha >= 0) & (alpha <= 1)).all() and alpha[mask].mean() >= alpha[~mask].mean() - 1e-6


@METHODS
def test_a_line_thinner_than_the_band_is_kept(method):
    truth = np.zeros((60, 60), np.float32)
    truth[30, 10:50] = 1
    alpha = rigmatte.refine(composite(truth), mask=truth, method=method).alpha
    # Its colour is never seen pure, so it may as well be a half of a stronger one.
    assert alpha[truth == 1].min() >= 0.5 and alpha[truth == 0].sum() < 8


def test_a_painted_trimap_is_obeyed_exactly_even_when_noisy():
    truth = soft_disc()
    trimap = fixed_band(truth > 0.5, 6)
    trimap[:10, :10] = 255
    painted = (trimap + np.random.default_rng(0).integers(-9, 10, trimap.shape)).clip(0, 255).astype(np.uint8)
    alpha = rigmatte.refine(composite(truth), trimap=painted).alpha
    assert (alpha[trimap == 255] == 1).all() and (alpha[trimap == 0] == 0).all()
    assert np.abs(alpha - truth)[trimap == UNKNOWN].mean() < 0.04


def test_a_mask_of_zeros_and_ones_in_bytes_is_not_taken_for_black():
    truth = soft_disc()
    alpha = rigmatte.refine(composite(truth), mask=(truth > 0.5).astype(np.uint8)).alpha
    assert np.abs(alpha - truth)[truth > 0].mean() < 0.02


def test_alpha_crosses_a_huge_flat_unknown_in_a_straight_line():
    trimap = np.full((500, 700), UNKNOWN, np.uint8)
    trimap[:, 0], trimap[:, -1] = 0, 255
    alpha = solve_alpha(np.full((*trimap.shape, 3), 0.5, np.float32), trimap)
    assert np.abs(alpha - np.linspace(0, 1, 700)).max() < 0.01


@METHODS
@pytest.mark.parametrize("known", [0, 255])
def test_a_trimap_with_one_known_side_is_filled_with_it(method, known):
    trimap = np.full((160, 160), UNKNOWN, np.uint8)
    trimap[:20] = known
    alpha = rigmatte.refine(np.full((160, 160, 3), 0.3, np.float32), trimap=trimap, method=method).alpha
    assert np.abs(alpha - known / 255).max() < 0.01


def on_a_pattern(truth, light=1.0, front=(0.7, 0.3, 0.1)):
    """A grainy plate of a subject over a busy background in some `light`, and a clean plate with grain of its own."""
    random = np.random.default_rng(1)
    height, width = truth.shape
    back = cv2.resize(random.uniform(0.1, 0.7, (height // 3, width // 3, 3)).astype(np.float32), (width, height))
    plates = composite(truth, front, back * np.atleast_3d(light)), back
    return [(plate + random.normal(0, 0.003, plate.shape)).clip(0).astype(np.float32) for plate in plates]


def test_a_clean_plate_opens_a_hole_and_finds_a_leg_that_the_mask_missed():
    mask = soft_disc(220, 60, 1) > 0.5
    truth = mask.astype(np.float32)
    truth[100:116, 100:116], truth[165:195, 107:112] = 0, 1
    image, clean = on_a_pattern(truth)
    alpha, _ = soften(image, mask, clean=clean)
    assert alpha[102:114, 102:114].max() < 0.05 and alpha[172:193, 108:111].min() > 0.9


def test_a_shadow_that_the_mask_kept_is_dropped():
    truth = soft_disc(220, 50, 1.5)
    shadow = np.roll(soft_disc(220, 50, 30), 25, axis=0)
    image, clean = on_a_pattern(truth, 1 - 0.6 * shadow)
    mask = np.maximum(truth, shadow) > 0.5
    alpha, _ = soften(image, mask, clean=clean)
    assert alpha[truth == 0].sum() < 0.02 * mask[truth == 0].sum() and alpha[truth == 1].mean() > 0.995


def test_another_object_that_touches_the_subject_does_not_join_it():
    subject = soft_disc(260, 50, 1)
    image, clean = on_a_pattern(subject)
    image[110:150, 180:] = 0.1, 0.1, 0.8
    assert soften(image, subject > 0.5, clean=clean)[0][110:150, 183:].mean() < 0.02


@pytest.mark.parametrize("fault", ["another picture", "unknown"])
def test_a_useless_clean_plate_does_little_harm(fault):
    truth = soft_disc(blend=3)
    image, clean = on_a_pattern(truth)
    alone = np.abs(soften(image, truth > 0.5)[0] - truth).sum()
    clean = clean[::-1, ::-1].copy() if fault == "another picture" else clean * np.nan
    assert np.abs(soften(image, truth > 0.5, clean=clean)[0] - truth).sum() < 1.5 * alone


def test_a_wide_blur_over_a_clean_plate_is_partial_alpha_in_the_subjects_colour():
    truth = soft_disc(blend=24)
    image, clean = on_a_pattern(truth)
    alpha, _ = soften(image, truth > 0.1, clean=clean)
    mixed = (truth > 0.2) & (truth < 1)
    assert np.abs(alpha - truth)[mixed].mean() < 0.1
    blind, told = (np.abs(unmix(image, truth, plate) - (0.7, 0.3, 0.1))[mixed].mean() for plate in (None, clean))
    assert told < min(blind, 0.01)


@given(st.integers(0, 10_000), st.integers(1, 60), st.integers(1, 60), st.booleans())
def test_paint_is_obeyed_and_alpha_is_sound_whatever_the_pictures(seed, height, width, has_clean):
    random = np.random.default_rng(seed)
    image, clean = random.random((2, height, width, 3), np.float32) ** 4 * random.choice([0, 1, 16]).astype(np.float32)
    clean[random.random((height, width)) < random.random()] = np.nan
    mask, solid, clear = (cv2.blur(random.random((height, width)), (5, 5)) > random.random() for _ in range(3))
    paint = labelled(solid & ~clear, clear & ~solid)
    alpha, trimap = soften(image, mask, clean=clean if has_clean else None, paint=paint)
    assert ((alpha >= 0) & (alpha <= 1)).all() and np.isfinite(unmix(image, alpha, clean)).all()
    assert (alpha[paint == 255] == 1).all() and (alpha[paint == 0] == 0).all()
    assert (alpha[trimap == 0] == 0).all() and (alpha[trimap == 255] == 1).all()


def test_a_large_subject_gets_a_blend_wider_than_a_small_one_could():
    truth = soft_disc(1200, 480, 90)
    assert margin(truth > 0.5) > margin(soft_disc() > 0.5)
    image, clean = on_a_pattern(truth)
    alpha, _ = soften(image, truth > 0.5, clean=clean)
    assert np.abs(alpha - truth).sum() < 0.4 * np.abs((truth > 0.5) - truth).sum()
