"""Segment subjects with SAM on full-resolution crops, in rounds between which the views' hull is carved again."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from rigmatte.arrays import Bools, Floats
from rigmatte.core.evidence import Evidence, ViewHints
from rigmatte.core.frame import Frame
from rigmatte.core.masks import dilated, opened
from rigmatte.core.regions import region_of, resampled
from rigmatte.core.rig import Rig
from rigmatte.core.segmentation import Mask, Subject
from rigmatte.models.prompts import Encoded, encoded
from rigmatte.models.sam import STRIDE, Sam
from rigmatte.parallel import by_name
from rigmatte.segmentation.appearance import belief_map, fit_appearance
from rigmatte.segmentation.hint_prompts import box_in, clicks_in, obeyed
from rigmatte.segmentation.occlusion import hidden_by
from rigmatte.segmentation.prompting import Guidance, clicked, corroborated, fused, prompted, without_blobs
from rigmatte.segmentation.regions_of_interest import box_of
from rigmatte.segmentation.tolerances import ROUNDS
from rigmatte.segmentation.visual_hull import Carving, OthersHull, carved, forgiveness, grid_around

_PIXELS = 380_000
"""The most pixels at which a crop is encoded. The fewest are half that. Several subjects each get fewer."""
_ENLARGEMENT = 2.5
"""The most that a crop's area is enlarged."""
_VOXELS = 150_000
"""Voxels in the hull's grid."""
_HIDDEN = 0.06
"""The share of the other views' silhouettes that a mask must leave unexplained for its view to be taken as occluded."""


def segment_with_model(
    model: Sam,
    frame: Frame,
    evidence: Evidence,
    subject: Subject,
    rivals: Sequence[Subject],
    hints: Mapping[str, ViewHints],
    views: Rig,
) -> Subject:
    """The subject with a mask in each of `views` that shows it. Masks that it has in other views only carve.

    `rivals` are the frame's other subjects, which may hide it.
    """

    def encode(view: str) -> Encoded | None:
        if not (box := box_of(subject, view, frame.rig[view])):
            return None
        fewest, most = _PIXELS / 2 / (1 + len(rivals)), _PIXELS / (1 + len(rivals)) ** 0.5
        pixels = np.clip(_ENLARGEMENT * (box[2] - box[0]) * (box[3] - box[1]), fewest, most)
        return encoded(model, frame, view, region_of(frame.rig[view], box, pixels, 0.5))

    seen = {view: crop for view, crop in by_name(encode, views).items() if crop}
    rasters = Rig({view: mask.region for view, mask in subject.masks.items()} | {v: c.raster for v, c in seen.items()})
    masks = {view: mask.inside(rasters[view]) for view, mask in subject.masks.items()}
    detected = dict(masks)
    covers = {view: hidden_by(rivals, subject, view, raster) for view, raster in rasters.items()}
    occluded = covers | {view: covers[view] | mask.inside(rasters[view]) for view, mask in subject.occluded.items()}
    tokens = {view: crop.embedding.tokens[0] for view, crop in seen.items()}
    if taught := {view: masks[view] for view in seen if view in masks}:
        appearance = fit_appearance(tokens, taught)
    elif subject.appearance:
        appearance = {None: subject.appearance["weights"]}
    else:
        return subject

    def voters() -> dict[str, Bools]:
        return {view: mask for view, mask in masks.items() if view not in subject.outliers}

    carving = carved(grid_around(subject.hull, _VOXELS), rasters, voters(), occluded, {**subject.cameras, **views})
    odds: dict[str, Floats] = {}

    def solve(view: str) -> tuple[Floats, Guidance] | None:
        raster, said = rasters[view], hints.get(view, ViewHints())
        trusted = view not in subject.outliers and len(carving.masks) > (view in carving.masks)
        others = OthersHull(carving, view, forgiveness(len(carving.masks) - 1)) if trusted else None
        reference = masks.get(view, others.silhouette & ~covers[view] if others else None)
        if reference is None or not reference.any():
            return None
        belief = belief_map(appearance.get(view, appearance[None]), tokens[view], reference.shape)
        if view in detected and others:
            belief = corroborated(belief, detected[view], others)
        guidance = Guidance(
            reference,
            belief,
            others,
            _ruled_out(carving, view, belief) if others else np.zeros_like(belief),
            covers[view],
            box_in(said, frame.rig[view], raster),
            clicks_in(said, frame.rig[view], raster),
            None
            if said.mask is None
            else Mask.hard(raster, resampled(said.mask, frame.rig[view], raster) > 0.5).log_odds,
        )
        answer = prompted(seen[view], guidance, odds.get(view))
        # SAM answers any prompt, also where something else stands in front.
        shows = (answer > 0).any() and (view in hints or belief[answer > 0].mean() > 0)
        return (answer, guidance) if shows else None

    for _ in range(ROUNDS):
        results = {view: result for view, result in by_name(solve, seen).items() if result}
        odds = {view: answer for view, (answer, _) in results.items()}
        for view in seen:
            masks.pop(view, None)
            occluded[view] = covers[view]
            if view in results:
                answer, guidance = results[view]
                masks[view] = (
                    obeyed(clicked(seen[view], answer, guidance), hints.get(view), frame.rig[view], rasters[view]) > 0
                )
                if guidance.others and guidance.others.support(masks[view] | covers[view]) < 1 - _HIDDEN:
                    occluded[view] = covers[view] | guidance.others.silhouette & ~masks[view]
            carving.put(view, voters().get(view), occluded[view])

    def finished(view: str) -> Mask:
        answer, guidance = results[view]
        said, region = hints.get(view, ViewHints()), rasters[view]
        if guidance.others and not guidance.box:
            last = replace(guidance, ruled_out=_ruled_out(carving, view, guidance.belief))
            answer = without_blobs(fused(answer, last), last)
        answer = clicked(seen[view], answer, guidance)
        if said.mask is not None and guidance.given is not None:
            region = region.resized(STRIDE * region.width, STRIDE * region.height)
            overruled = dilated(opened((answer > 0) != (guidance.given > 0), 1), 2)
            given = Mask.hard(region, resampled(said.mask, frame.rig[view], region) > 0.5).log_odds
            enlarged = resampled(answer, rasters[view], region, cubic=True)
            answer = np.where(resampled(overruled, rasters[view], region) > 0.5, enlarged, given)
        return Mask(region, obeyed(answer, said, frame.rig[view], region))

    return replace(
        subject,
        appearance={"weights": appearance[None]},
        hull=carving.solid() or subject.hull,
        masks={view: mask for view, mask in subject.masks.items() if view not in views} | by_name(finished, results),
        occluded={view: Mask.hard(rasters[view], mask) for view, mask in occluded.items() if mask.any()},
    )


def _ruled_out(carving: Carving, view: str, belief: Floats) -> Floats:
    """1 where the other views agree that the subject is not; a half where one says so and appearance allows."""
    others = len(carving.masks) - (view in carving.masks)
    slack = carving.projections[view].footprint / 2
    strictly, loosely = (dilated(carving.allowed(view, n), slack) for n in (0, max(forgiveness(others), others >= 3)))
    return np.maximum(~loosely, np.float32(0.5) * (~strictly & (belief < 0.5)))
