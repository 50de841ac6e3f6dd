"""Segment subjects with no model, by colour and texture, on crops that go from coarse to fine."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from rigmatte.arrays import Bools, Floats
from rigmatte.background.clean_plate import clean_odds, expected_background
from rigmatte.core.camera import Camera
from rigmatte.core.colour_codes import sample
from rigmatte.core.evidence import Evidence, ViewHints
from rigmatte.core.frame import OVERVIEW_PIXELS, Frame
from rigmatte.core.masks import bounds
from rigmatte.core.regions import box_around, resampled, transferred
from rigmatte.core.rig import Rig
from rigmatte.core.segmentation import SURE, Mask, Subject
from rigmatte.core.voxels import Grid
from rigmatte.parallel import by_name
from rigmatte.segmentation.colour_histograms import SAMPLES
from rigmatte.segmentation.colour_models import brightness, features_of
from rigmatte.segmentation.colour_rounds import REACH, Crop, refined
from rigmatte.segmentation.hint_prompts import obeyed
from rigmatte.segmentation.occlusion import hidden_by
from rigmatte.segmentation.tolerances import ROUNDS
from rigmatte.segmentation.voxel_vote import VoxelVote

_COARSEST, _FINEST = 20_000, 120_000
"""The pixels in a crop at the first levels, which look for missed parts, and at the last. A grid has twice as many."""


def segment_by_colour(
    frame: Frame,
    evidence: Evidence,
    subject: Subject,
    rivals: Sequence[Subject],
    hints: Mapping[str, ViewHints],
    views: Rig,
) -> Subject:
    """The subject with a mask in each of `views` that shows it. Masks that it has in other views only carve.

    `rivals` are the frame's other subjects, which may hide it. Its `appearance` comes back with samples of its features
    by channel, and under "levels", the white level and the brightness to which those were normalised.
    """
    clean = by_name(lambda view: _clean_odds(frame, evidence, subject, view), views)
    # A hull that other views have settled has no parts left to find.
    settled = bool(subject.appearance) and views.keys().isdisjoint(subject.masks)
    appearance = subject.appearance if settled else {}
    for pixels in (_COARSEST,) * (0 if settled else ROUNDS + 1) + (2 * _COARSEST, _FINEST):
        crops, levels = _crops(frame, subject, rivals, hints, clean, pixels, appearance.get("levels"))
        if not crops:
            break
        hull, fixed = subject.hull, {view: mask for view, mask in subject.masks.items() if view not in views}
        regions = Rig((view, each.region) for view, each in (fixed | crops).items() if view not in subject.outliers)
        reach = np.median([REACH / crop.region.pixels_per_unit(hull.centre) for crop in crops.values()])
        grid = Grid.around(hull.points, hull.grid.axes, reach, 2 * pixels)
        vote = VoxelVote(grid, regions, subject.cameras | frame.rig, evidence.in_room(grid.centres()))
        votes = {view: mask.log_odds * ~_occluded(subject, view, mask.region) for view, mask in fixed.items()}
        hull, masks = refined(crops, hull, vote, votes, appearance, pixels == _COARSEST)
        shown = {view: crop for view, crop in crops.items() if masks[view].any()}
        samples = {
            name: sample(
                [crop.features[name][masks[view]] for view, crop in shown.items()], SAMPLES, np.random.default_rng(0)
            )
            for name in next((crop.features for crop in shown.values()), {})
        }
        subject = replace(
            subject,
            hull=hull,
            masks=fixed | {view: Mask.hard(crop.region, masks[view]) for view, crop in shown.items()},
            occluded=subject.occluded | {v: Mask.hard(c.region, c.hidden) for v, c in crops.items() if c.hidden.any()},
            appearance=appearance or {**samples, "levels": levels},
        )
    return subject


def _crops(
    frame: Frame,
    subject: Subject,
    rivals: Sequence[Subject],
    hints: Mapping[str, ViewHints],
    clean: Mapping[str, Mask | None],
    pixels: int,
    levels: Floats | None,
) -> tuple[dict[str, Crop], Floats]:
    """The crops of those views in `clean` that may show the subject, and the `levels` that they are normalised to."""
    regions = {view: region for view in clean if (region := _region(subject, view, frame.rig[view], pixels))}
    hidden = {view: hidden_by(rivals, subject, view, region) for view, region in regions.items()}

    def start(view: str) -> Bools:
        region = regions[view]
        mask = subject.masks.get(view) or Mask.hard(region, subject.hull.silhouette(region) & ~hidden[view])
        return obeyed(mask.on(region), hints.get(view), frame.rig[view], region) > 0

    starts = {view: mask for view, mask in by_name(start, regions).items() if mask.any()}
    images = by_name(lambda view: frame.image(view, regions[view]) * np.float32(frame.overview(view).white), starts)
    own = {view: (frame.overview(view).white, brightness(images[view], mask)) for view, mask in starts.items()}
    white, usual = np.median([*own.values()] or [(1, 1)], axis=0) if levels is None else levels

    def crop(view: str) -> Crop:
        camera, region, said, ones = (
            frame.rig[view],
            regions[view],
            hints.get(view),
            np.ones(starts[view].shape, np.float32),
        )
        given = resampled(odds.log_odds, odds.region, region) if (odds := clean[view]) else 0 * ones
        if said and said.mask is not None:
            given += SURE * (resampled(said.mask, camera, region) - 0.5)
        forced = ones * (obeyed(-ones, said, camera, region) > 0) - (obeyed(ones, said, camera, region) < 0)
        return Crop(
            region, features_of(images[view], white, own[view][1] / usual), given, forced, hidden[view], starts[view]
        )

    return by_name(crop, starts), np.array([white, usual], np.float32)


def _occluded(subject: Subject, view: str, region: Camera) -> Bools:
    mask = subject.occluded.get(view)
    return mask.inside(region) if mask else np.zeros((region.height, region.width), bool)


def _clean_odds(frame: Frame, evidence: Evidence, subject: Subject, view: str) -> Mask | None:
    """Log-odds from a view's clean plate, as far around the subject as the coarsest level looks."""
    measured = view in evidence.backgrounds and evidence.backgrounds[view].measured
    if not (measured and (wide := _region(subject, view, frame.rig[view], _COARSEST))):
        return None
    scale = min((OVERVIEW_PIXELS / _COARSEST) ** 0.5, frame.rig[view].focal[0] / wide.focal[0])
    region = wide.resized(round(scale * wide.width), round(scale * wide.height))
    clean = expected_background(frame, evidence, view, region)
    return None if clean is None else Mask(region, clean_odds(frame.image(view, region), clean))


def _region(subject: Subject, view: str, camera: Camera, pixels: int) -> Camera | None:
    """The crop of a subject's hull and mask with a margin of `REACH`, reduced to about that many pixels."""
    positions = np.zeros((0, 2)) if view in subject.outliers else camera.project(subject.hull.points)
    positions = positions[camera.contains(positions)]
    if (mask := subject.masks.get(view)) and (mask.log_odds > 0).any():
        positions = np.vstack(
            [positions, transferred(np.reshape(bounds(mask.log_odds > 0), (2, 2)), mask.region, camera)]
        )
    if not len(positions):
        return None
    step = max(np.prod(np.ptp(positions, axis=0)) ** 0.5 / (pixels**0.5 - 2 * REACH), 1)
    box = box_around(positions, camera, REACH * step)
    return box and camera.cropped(box).resized(*(max(round((box[i + 2] - box[i]) / step), 2) for i in (0, 1)))
