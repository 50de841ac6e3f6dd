"""Candidate objects by colour alone: each seed grows into a part of space that looks alike in every view.

One colour model that is broad enough for a whole subject also spreads into the backdrop. So each part keeps to its own
colours, and parts that touch are joined afterwards.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
from scipy.special import expit

from rigmatte.arrays import Bools, Floats
from rigmatte.core.evidence import ViewHints
from rigmatte.core.frame import Frame
from rigmatte.core.graph_cut import cut
from rigmatte.core.masks import bounds, dilated, touching, window
from rigmatte.core.segmentation import SURE
from rigmatte.core.voxels import Grid, Volume
from rigmatte.detection.grouping import carries, touches, union
from rigmatte.detection.scoring import Scored, distinct, scored
from rigmatte.detection.seeds import Admits, Seed
from rigmatte.detection.thumbnails import Thumbnails
from rigmatte.detection.verification import Candidate
from rigmatte.parallel import each
from rigmatte.segmentation.colour_histograms import CELL, Coded, local_shares, shares
from rigmatte.segmentation.colour_rounds import AGREED, NEAR_WEIGHT, SMOOTHNESS
from rigmatte.segmentation.hint_prompts import clicks_in, left_free, obeyed, outer_box
from rigmatte.segmentation.tolerances import LEAST_SCORE, RING, VOXELS
from rigmatte.segmentation.voxel_vote import LIMIT, VoxelVote

_GROWTHS = 6
"""How many times a part grows."""
_CONTRAST = (0.37, 0.73)
"""The contrasts, in probability, at which a part's quality is 0 and 1."""


@dataclass(frozen=True, eq=False)
class _Part:
    """A grown part's `hull`, and in each view that shows it, its mask and the `log_odds` of its colours."""

    hull: Volume
    masks: dict[str, Bools]
    log_odds: dict[str, Floats]
    seed_score: float = LEAST_SCORE

    def quality(self, known: Mapping[str, Bools]) -> dict[str, float]:
        """From 0 to 1 in each view: how far its probability drops across the outline of what it adds to `known`."""
        quality, bonus = {}, 0 if known else (self.seed_score - LEAST_SCORE) / 2
        for view, mask in self.masks.items():
            crop = window(bounds(mask, RING))
            fresh = ~known[view][crop] if view in known else np.True_
            added, probability = mask[crop] & fresh, expit(self.log_odds[view][crop])
            ring = dilated(added, RING) & ~dilated(mask[crop], 1) & fresh
            contrast = probability[added].mean() - probability[ring].mean() if ring.any() else 0
            quality[view] = float(np.interp(contrast + bonus, _CONTRAST, (0, 1)))
        return quality


class ColourProposer:
    """`changed` masks what differs from a view's clean plate."""

    def __init__(self, frame: Frame, thumbnails: Thumbnails, changed: Mapping[str, Bools]) -> None:
        self.thumbnails, self._frame, self._rig = thumbnails, frame, thumbnails.rig
        self._given = {
            view: np.float32(-LIMIT) * ~changed.get(view, np.ones(codes.shape, bool))
            for view, codes in thumbnails.codes.items()
        }

    def candidates(
        self, seeds: Sequence[Seed], admits: Admits, occluded: Mapping[str, Bools], peer: Scored | None
    ) -> list[Scored]:
        if not seeds:
            return []
        balls = [Volume.ball(seed.centre, seed.radius, next(iter(self._rig.values())).rotation) for seed in seeds]
        starts = [{view: ball.silhouette(camera) for view, camera in self._rig.items()} for ball in balls]
        coded = Coded.of(
            self.thumbnails.colours, {v: np.any([start[v] for start in starts], axis=0) for v in self._rig}
        )
        grown = each(lambda ball, start: self._grown(coded, ball, start, occluded), balls, starts)
        parts = [replace(part, seed_score=seed.score) for part, seed in zip(grown, seeds, strict=True) if part]
        wholes: list[Scored] = []
        doubtful: list[Scored] = []
        for part in sorted(parts, key=lambda part: -np.mean(list(part.quality({}).values()))):
            known = union(wholes)
            if any((quality := part.quality(known)).values()):
                hidden = {**occluded, **{view: mask | occluded.get(view, False) for view, mask in known.items()}}
                this = scored(Candidate(part.hull, part.masks, quality, hidden), self.thumbnails)
                touched = [whole for whole in wholes if touches(this, [whole])]
                if this.score > LEAST_SCORE and not (touched and carries(this, touched, self._rig)):
                    wholes = [whole for whole in wholes if whole not in touched]
                    wholes.append(self._joined([*touched, this], occluded) if touched else this)
                else:
                    doubtful.append(this)
        return distinct([*wholes, *doubtful])

    def outlined(self, view: str, hints: ViewHints) -> Bools:
        camera, thumbnail, colours = self._frame.rig[view], self._rig[view], self.thumbnails.colours[view]
        given = obeyed(self._given[view], hints, camera, thumbnail)
        pointed = (given > 0).view(np.uint8)
        for x, y, inside in clicks_in(hints, camera, thumbnail):
            cv2.circle(pointed, (int(x), int(y)), RING * inside, int(inside), -1)
        mask = left_free(hints, camera, thumbnail) if outer_box(hints) else pointed.view(bool)
        coded = Coded.of({view: colours}, {view: mask})
        for _ in range(_GROWTHS if mask.any() else 0):
            odds = _log_odds(coded, view, mask, shares(coded.counts(view, mask)))
            found = cut(np.where(given < -LIMIT, -SURE, odds + given), colours, given >= -LIMIT, SMOOTHNESS)
            mask = touching(found, mask) if (found & mask).any() else mask
        return mask

    def lifted(self, guess: Volume, known: Mapping[str, Bools]) -> Scored | None:
        masks = {view: known[view] if view in known else guess.silhouette(camera) for view, camera in self._rig.items()}
        part = self._grown(Coded.of(self.thumbnails.colours, masks), guess, masks, {})
        return scored(Candidate(part.hull, part.masks, part.quality({}), {}), self.thumbnails) if part else None

    def _grown(
        self, coded: Coded, hull: Volume, masks: Mapping[str, Bools], occluded: Mapping[str, Bools]
    ) -> _Part | None:
        """The part that grows from a hull and its masks, or None if the views agree on none."""
        part = _Part(hull, {view: mask for view, mask in masks.items() if mask.any()}, {})
        for _ in range(_GROWTHS):
            if len(rig := self._rig.only(part.masks)) < 2:
                return None
            counts = [np.bincount(coded.codes[v][mask], minlength=len(coded.shadow)) for v, mask in part.masks.items()]
            subject = shares(np.array([row / row.sum() for row in counts], np.float32))
            odds = {
                view: _log_odds(coded, view, mask, subject) + self._given[view] for view, mask in part.masks.items()
            }
            odds |= {view: odds[view] * ~occluded[view] for view in rig if view in occluded}
            reach = np.median([_reach(part.masks[view]) / rig[view].pixels_per_unit(part.hull.centre) for view in rig])
            vote = VoxelVote(Grid.around(part.hull.points, hull.grid.axes, reach, VOXELS), rig, rig)
            if not (voted := vote.cast(odds, part.hull.points)):
                return None
            found = {view: vote.projections[view].covered(voted.occupied) & (odds[view] > 0) for view in rig}
            part = _Part(voted, {view: mask for view, mask in found.items() if mask.any()}, odds)
        return part if len(part.masks) >= 2 else None

    def _joined(self, parts: Sequence[Scored], occluded: Mapping[str, Bools]) -> Scored:
        """Parts as one object, which in each view has the quality of the best."""
        hull, masks = Volume.union([part.hull for part in parts], VOXELS), union(parts)
        quality = {view: max(part.candidate.quality.get(view, 0) for part in parts) for view in masks}
        return scored(Candidate(hull, masks, quality, occluded), self.thumbnails)


def _reach(mask: Bools) -> float:
    """How many pixels a mask may grow at once."""
    return 0.5 * np.count_nonzero(mask) ** 0.5 + RING


def _log_odds(coded: Coded, view: str, mask: Bools, subject: Floats) -> Floats:
    """How much likelier each pixel is under the histogram `subject` than under that of a mask's surroundings."""
    reach = _reach(mask)
    crop = window(bounds(mask, int(2 * reach) + CELL))
    outside = cv2.distanceTransform((~mask[crop]).view(np.uint8), cv2.DIST_L2, 3)
    counts = coded.counts(view, np.where(outside > reach, 1, NEAR_WEIGHT * (outside > 0)), crop)
    ratio = coded.log_ratio(view, subject, local_shares(counts, shares(counts), 1 + 2 * reach / CELL), crop)
    odds = np.full(mask.shape, -LIMIT, np.float32)
    odds[crop] = cv2.GaussianBlur((ratio - AGREED).clip(-LIMIT, LIMIT), (0, 0), 1)
    return odds
