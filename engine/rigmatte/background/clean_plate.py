"""Compare a plate with its clean plate: the same picture without the subject, and so without its shadows."""

from collections.abc import Iterable, Sequence

import cv2
import numpy as np

from rigmatte.arrays import Array, Bools, Floats
from rigmatte.core.camera import Camera
from rigmatte.core.evidence import Evidence
from rigmatte.core.exposure import normalised, perceptual
from rigmatte.core.frame import Frame
from rigmatte.core.masks import share
from rigmatte.core.regions import cut_out, resampled
from rigmatte.core.segmentation import Subject
from rigmatte.parallel import by_name

DARK = np.float32(0.004)
"""Added before a ratio is taken, so that noise in dark pixels does not dominate it."""
_DARKEST = 0.03
"""A clean plate that is darker than this share of its plate is a failed render."""
_LEAST_CHANGE = 0.3
"""The share of a subject that must differ from a clean plate which does not show it."""
_SUM = np.ones((1, 3))
_SPREAD = 0.17
"""How far, in perceptual steps, a subject's colour usually lies from what it hides."""


def exposure_gain(image: Array, clean: Array) -> Floats:
    """The gains (3,) that match a normalised clean plate's exposure to `image`'s. NaN pixels are ignored."""
    stride = max(int(image[..., 0].size ** 0.5) // 100, 1)
    ratios = np.log((image[::stride, ::stride] + DARK) / (clean[::stride, ::stride] + DARK)).reshape(-1, 3)
    ratios = ratios[np.isfinite(ratios[:, 0])]
    if not len(ratios):
        return np.ones(3, np.float32)
    gain = np.median(ratios, axis=0)
    for _ in range(3):  # close in on the commonest ratio, since the subject and its shadow may fill much of the frame
        gaps = np.abs(ratios - gain).sum(axis=1)
        gain = np.median(ratios[gaps <= np.percentile(gaps, 40)], axis=0)
    return np.exp(gain)


def registered(image: Array, clean: Array) -> Array:
    """A normalised clean plate, moved and exposed to match `image`. NaN, for unknown, stays so."""
    clean = cv2.transform(clean, np.diag(exposure_gain(image, clean)))
    shake = _shake(image, clean)
    if shake is None:
        return clean
    flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    return np.maximum(cv2.warpAffine(clean, shake, image.shape[1::-1], None, flags, cv2.BORDER_REPLICATE), 0)


def fits(image: Array, clean: Array) -> bool:
    """Whether the high frequencies of a plate correlate with those of a `registered` clean plate."""
    step = max(int(image[..., 0].size ** 0.5) // 250, 1)
    greys = (
        np.sqrt(cv2.blur(cv2.extractChannel(a, 1), (step + 1, step + 1))[::step, ::step].clip(0))
        for a in (image, cv2.patchNaNs(clean.copy(), 0))
    )
    known = cv2.erode((~np.isnan(clean[::step, ::step, 0])).view(np.uint8), None, iterations=5)
    here, there = ((grey - cv2.GaussianBlur(grey, (0, 0), 2)).clip(-0.05, 0.05) * known for grey in greys)
    flat = 2e-6 * here.size  # a plain backdrop has no detail to show
    return bool((here * there).sum() + flat > 0.2 * ((there * there).sum() + flat))


def _shake(image: Array, clean: Array) -> Array | None:
    """The similarity that takes the plate's pixels to the clean plate's, or None if they do not move measurably."""
    here, there = (cv2.convertScaleAbs(cv2.sqrt(cv2.extractChannel(a, 1)), alpha=200) for a in (image, clean))
    step = max(int(here.size**0.5) // 220, 1)
    corners = cv2.goodFeaturesToTrack(np.ascontiguousarray(here[::step, ::step]), 150, 0.005, 8)
    if corners is None:
        return None
    corners *= step
    moved, found, error = cv2.calcOpticalFlowPyrLK(here, there, corners, None, winSize=(15, 15), maxLevel=2)
    good = (found & (error < 8)).ravel() > 0
    if good.sum() < 12:
        return None
    matrix, _ = cv2.estimateAffinePartial2D(corners[good], moved[good], method=cv2.LMEDS)
    if matrix is None or np.abs(cv2.transform(corners, matrix) - corners).max() < 0.12:
        return None
    return matrix


def clean_odds(image: Array, clean: Array) -> Array:
    """Log-odds (height, width) that each pixel shows something that the clean plate does not; 0 where that is unknown.

    Background either matches, or matches once it is dimmed by a factor that changes slowly: a shadow. The noise level
    is estimated from the differences, so a clean plate that fits nowhere has a wide tolerance.
    """
    known = ~np.isnan(clean[..., 0])
    if known.sum() < 100:
        return np.zeros(known.shape, np.float32)
    clean = np.where(known[..., None], clean, image)
    here, there = perceptual(image), perceptual(clean)
    slope = cv2.transform(cv2.morphologyEx(there, cv2.MORPH_GRADIENT, None) ** 2, _SUM)
    plain = _squared(here - there)
    grain = np.float32(np.percentile(plain[known][:: known.sum() // 5000 + 1], 20) / 1.5 + 4e-6)
    slack = grain + 2e-4 * slope + (0.006 * cv2.extractChannel(there, 1)) ** 2

    light, lost = _shading(image, clean)
    dimmed = perceptual(clean * np.exp(light)[..., None])
    # The deeper a shadow, the more its colour is that of the fill light.
    tint = (0.05 * np.minimum(np.abs(light), 1) * (cv2.extractChannel(dimmed, 1) + 0.1)) ** 2
    shadow = 0.2 * np.exp(-14 * np.maximum(lost - 0.1, 0)) * _likelihood(_squared(here - dimmed), slack + tint)
    subject = _likelihood(plain, _SPREAD**2) + 0.3 / _SPREAD**3
    odds = np.log(subject / (_likelihood(plain, slack) + shadow + 0.005 / _SPREAD**3))
    return (odds.clip(-5, 5) * known).astype(np.float32)


def _shading(image: Array, clean: Array) -> tuple[Array, Array]:
    """Maps of the local log gain from the clean plate to the plate, and of the share of its texture that is lost.

    A shadow keeps the pattern under it. A dull part of the subject, which is otherwise much the same, hides it.
    """
    here, there = (np.log(cv2.transform(picture, _SUM) + DARK / 4) for picture in (image, clean))
    ratio = here - there
    # The median keeps the edge of a shadow. OpenCV has it at this size only for bytes.
    light = (cv2.medianBlur(cv2.convertScaleAbs(ratio.clip(-3.5, 0.08), alpha=70, beta=245), 11) - np.float32(245)) / 70
    pattern = (there - cv2.blur(there, (11, 11))).clip(-0.3, 0.3)
    hidden = cv2.blur((light - ratio).clip(-0.3, 0.3) * pattern, (9, 9))
    return light, hidden / (cv2.blur(pattern * pattern, (9, 9)) + np.float32(0.002))


def _squared(difference: Array) -> Array:
    return cv2.GaussianBlur(cv2.transform(difference * difference, _SUM), (3, 3), 0.5)


def _likelihood(squared: Array, variance: Array | float) -> Array:
    """An unnormalised Student's t density in three dimensions. Its long tails allow for compression artefacts."""
    falloff = 1 / (1 + squared / (6 * variance))
    return (falloff * falloff) ** 2 / (variance * np.sqrt(variance))


def expected_background(frame: Frame, evidence: Evidence, view: str, region: Camera) -> Floats | None:
    """A view's background in a region, normalised and in register with the plate; None if it has none that fits."""
    if view not in evidence.backgrounds or _changed(frame, evidence, view) is None:
        return None
    clean = cut_out(evidence.backgrounds[view].read(), frame.rig[view], region)
    return registered(frame.image(view, region), _normalised(clean, frame.overview(view).white))


def changed_from_clean(frame: Frame, evidence: Evidence, view: str, region: Camera) -> Bools | None:
    """The pixels of a region that do not surely match the clean plate; None if there is none that fits."""
    odds = _changed(frame, evidence, view)
    return None if odds is None else resampled(odds, frame.overview(view).camera, region) > -1


def unusable_clean_plates(
    frame: Frame, evidence: Evidence, subjects: Sequence[Subject], views: Iterable[str]
) -> tuple[str, ...]:
    """The views whose clean plates are of something else, or show a subject."""

    def unusable(view: str) -> bool:
        camera = frame.overview(view).camera
        changed = changed_from_clean(frame, evidence, view, camera)
        masks = (subject.masks[view].inside(camera) for subject in subjects if view in subject.masks)
        return changed is None or any(mask.any() and share(mask, changed) < _LEAST_CHANGE for mask in masks)

    measured = [
        v
        for v in views
        if v in evidence.backgrounds and evidence.backgrounds[v].measured and not frame.overview(v).blank
    ]
    return tuple(view for view, bad in by_name(unusable, measured).items() if bad)


def _changed(frame: Frame, evidence: Evidence, view: str) -> Floats | None:
    """`clean_odds` of a view's overview, or None if its background does not fit."""

    def compared() -> Floats | None:
        overview = frame.overview(view)
        clean = _normalised(
            cut_out(evidence.backgrounds[view].read(), frame.rig[view], overview.camera), overview.white
        )
        lit = clean[~np.isnan(clean)]
        if not len(lit) or lit.mean() < _DARKEST * overview.image.mean():
            return None
        clean = registered(overview.image, clean)
        return clean_odds(overview.image, clean) if fits(overview.image, clean) else None

    return frame.remember(("changed", view), compared)


def _normalised(clean: Floats, white: float) -> Floats:
    return np.where(np.isnan(clean), clean, normalised(clean, white))
