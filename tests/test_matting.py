import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pymatting import cf_laplacian
from scipy import sparse
from scipy.sparse.linalg import spsolve

import rigmatte
from rigmatte.stages.alpha import solve_alpha
from rigmatte.stages.edges import soften
from rigmatte.stages.foreground import SKIRT, unmix
from rigmatte.stages.trimap import UNKNOWN, fixed_band
from rigmatte.stages.view import signed_distance
from tests.helpers import composite, soft_disc

METHODS = pytest.mark.parametrize("method", ["auto", "kim2016"])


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
    assert told < 0.6 * blind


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
    assert np.abs(rigmatte.refine(composite(truth), mask=truth, method=method).alpha - truth).sum() < 8


def test_a_painted_trimap_is_obeyed_exactly_even_when_noisy():
    truth = soft_disc()
    trimap = fixed_band(truth > 0.5, 6)
    trimap[:10, :10] = 255
    painted = (trimap + np.random.default_rng(0).integers(-9, 10, trimap.shape)).clip(0, 255).astype(np.uint8)
    alpha = rigmatte.refine(composite(truth), trimap=painted).alpha
    assert (alpha[trimap == 255] == 1).all() and (alpha[trimap == 0] == 0).all()
    assert np.abs(alpha - truth)[trimap == UNKNOWN].max() < 0.02


def test_a_mask_of_zeros_and_ones_in_bytes_is_not_taken_for_black():
    truth = soft_disc()
    alpha = rigmatte.refine(composite(truth), mask=(truth > 0.5).astype(np.uint8)).alpha
    assert np.abs(alpha - truth).max() < 0.1
