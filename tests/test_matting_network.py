"""The matting network as the engine runs it, against PyTorch and against itself; and its training scenes."""

from pathlib import Path

import cv2
import numpy as np
import pytest

from rigmatte.core.masks import signed_distance
from rigmatte.matting.alpha import estimate_alpha, log_odds_of
from rigmatte.models import matting_network
from tests.helpers import composite, soft_disc
from training.matting.samples import CHANNELS, PATCH, Sampler

CHECKPOINT = Path(__file__).parents[1] / "training" / "matting" / "network.pt"


def furry(size=232):
    """A picture of a disc with spokes over a smooth pattern, its true alpha, and a mask of the disc alone."""
    random, disc = np.random.default_rng(3), soft_disc(size, 0.28 * size, 1.5)
    spokes = np.zeros((size, size), np.uint8)
    for angle in random.uniform(0, 7, size):
        tip = size * (0.5 + random.uniform(0.29, 0.33) * np.array([np.cos(angle), np.sin(angle)]))
        cv2.line(spokes, (size // 2, size // 2), tip.astype(int).tolist(), 200, 1, cv2.LINE_AA)
    truth = np.maximum(disc, spokes / np.float32(255))
    back = cv2.resize(random.uniform((0.1, 0.3, 0.4), (0.2, 0.5, 0.7), (9, 9, 3)).astype(np.float32), truth.shape)
    return composite(truth, back=back), truth, disc > 0.5


def test_the_weights_in_the_wheel_are_at_most_6_mb():
    sizes = [path.stat().st_size for path in Path(matting_network.__file__).parent.glob("matting_*.onnx")]
    assert len(sizes) == 2 and sum(sizes) <= 6e6


def test_strips_on_onnx_runtime_match_the_checkpoint_on_a_whole_picture_in_pytorch():
    torch = pytest.importorskip("torch", reason="needs PyTorch")
    from training.matting.network import HALO, Network

    image, _, mask = furry()
    guide, trust = np.where(mask, np.float32(0.7), np.float32(-0.7)), np.zeros(mask.shape, np.float32)
    network = Network()
    network.load_state_dict(torch.load(CHECKPOINT))
    padded = (cv2.copyMakeBorder(each, *[HALO] * 4, cv2.BORDER_REFLECT) for each in (image, image, trust, guide))
    planes = [torch.from_numpy(np.atleast_3d(each)).permute(2, 0, 1)[None] for each in padded]
    with torch.no_grad():
        expected = network.eval()(*planes, torch.zeros(1, 1, 1, 1))[0].sigmoid()[0, 0].numpy()
    difference = np.abs(matting_network.predict(image, guide, image, trust) - ((expected - 0.02) / 0.96).clip(0, 1))
    assert difference[(expected > 0.3) & (expected < 0.7)].max() < 0.05 and difference.mean() < 0.001


def test_strands_that_the_mask_lacks_are_drawn():
    image, truth, mask = furry()
    alpha, _ = estimate_alpha(image, log_odds_of(mask))
    assert np.abs(alpha - truth).sum() < 0.3 * np.abs(mask - truth).sum()


def test_tiles_of_a_large_crop_leave_no_seam(monkeypatch):
    image, truth, mask = furry(1500)
    tiled = estimate_alpha(image, log_odds_of(mask))[0]
    monkeypatch.setattr("rigmatte.matting.alpha._TILE", 1500)
    whole, soft = estimate_alpha(image, log_odds_of(mask))[0], (truth > 0) & (truth < 1)
    assert np.abs(tiled - truth).sum() < 0.4 * np.abs(mask - truth).sum()
    assert 0 < np.percentile(np.abs(tiled - whole)[soft], 99) < 0.06


def test_background_colours_deep_inside_a_sure_mask_open_no_hole():
    mask = soft_disc(400, 150, 1) > 0.5
    image = composite(mask.astype(np.float32))
    image[180:220, 180:220] = image[0, 0]
    alpha, _ = estimate_alpha(image, log_odds_of(mask))
    assert (alpha[signed_distance(mask) > 30] == 1).all() and (alpha[signed_distance(mask) < -30] == 0).all()


def test_training_scenes_follow_from_their_seed(tmp_path):
    (tmp_path / "photographs").mkdir()
    cv2.imwrite(str(tmp_path / "photographs" / "0.jpg"), np.random.default_rng(0).integers(0, 255, (600, 800, 3), "u1"))
    first, again, other = (Sampler(tmp_path).samples(seed)[0].patches for seed in (5, 5, 6))
    assert first.shape[1:] == (CHANNELS, PATCH, PATCH) and np.isfinite(first).all()
    assert np.array_equal(first, again) and not np.array_equal(first[0], other[0])
