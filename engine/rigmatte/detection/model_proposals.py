"""Candidate objects from SAM: its answers to points in each view, matched across views and completed by boxes."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import cv2
import numpy as np

from rigmatte.arrays import Bools, Doubles
from rigmatte.core.colour_codes import clusters
from rigmatte.core.evidence import ViewHints
from rigmatte.core.frame import OVERVIEW_PIXELS, Frame
from rigmatte.core.masks import area, bounds, components, dilated, innermost, opened, share, signed_distance
from rigmatte.core.regions import box_around, region_of, resampled
from rigmatte.core.voxels import Volume
from rigmatte.detection.association import associate, enclosing, leftover
from rigmatte.detection.grouping import groups_of, size_of, union
from rigmatte.detection.proposals import Proposals, cropping
from rigmatte.detection.scoring import Scored, distinct, framing, scored
from rigmatte.detection.seeds import Admits, Seed
from rigmatte.detection.thumbnails import Thumbnails
from rigmatte.detection.verification import Candidate, first_candidate, nearest_proposals, refitted
from rigmatte.models.prompts import Encoded, Prompt, encoded
from rigmatte.parallel import by_name, each
from rigmatte.segmentation.appearance import belief_map, fit_appearance
from rigmatte.segmentation.hint_prompts import box_in, clicks_in, obeyed, outer_box
from rigmatte.segmentation.tolerances import (
    LEAST_SCORE,
    MARGIN,
    MOSTLY,
    PARTLY,
    PEER_SIZE,
    RING,
    ROUNDS,
    SIZE_PREFERENCE,
)

_CLUSTERS, _NEIGHBOURS = 7, 4
"""How many points, beside the seeds, prompt each view: anywhere, and then around the best objects."""
_COMPLETED = 7
"""How many of the best objects prompt every view with their box. Twice as many matches are verified first."""
_KIND_RIDGE = 30.0
"""A ridge penalty, in mean variances of a feature, under which a classifier learns a kind of thing, not one thing."""
_EXCUSED = 0.7
"""The power of its consistency that is taken out of the score of an object which that classifier accepts."""
_HOPELESS = 0.05
"""The score under which a candidate is dropped at once."""


class ModelProposer:
    """`views` are the thumbnails' regions, encoded. `changed` masks what differs from a view's clean plate."""

    def __init__(
        self, frame: Frame, thumbnails: Thumbnails, views: Mapping[str, Encoded], changed: Mapping[str, Bools]
    ) -> None:
        self.thumbnails = thumbnails.with_tokens({view: seen.embedding.tokens[0] for view, seen in views.items()})
        self._views, self._changed, self._rig = views, changed, thumbnails.rig
        self._frame = frame
        self._found: list[Scored] = []
        self._first: dict[str, Proposals] = {}  # later searches start with the proposals of the first

    def candidates(
        self, seeds: Sequence[Seed], admits: Admits, occluded: Mapping[str, Bools], peer: Scored | None
    ) -> list[Scored]:
        centres = np.reshape([seed.centre for seed in seeds], (-1, 3))

        alike = self._alike(occluded) if peer else {}
        largest = PEER_SIZE * size_of([peer], self._rig) if peer else np.inf

        def from_points(view: str) -> Proposals:
            points = self._rig[view].project(centres)
            points = points[self._rig[view].contains(points)]
            if view in occluded:
                points = points[~occluded[view][tuple(points.astype(int).T[::-1])]]
            covered = occluded.get(view, np.zeros(self.thumbnails.codes[view].shape, bool))
            covered = dilated(covered, 2) | ~alike[view] if peer else covered
            points = np.vstack([points, self._cluster_points(view, covered, _CLUSTERS)])
            prompts = [Prompt(clicks=[(x, y, True)]) for x, y in points]
            for region in components(opened(~covered, 1), _COMPLETED // 2) if peer else ():
                prompts.append(Prompt(bounds(region), [(*innermost(region), True)]))
            return self._answers(view, prompts, occluded.get(view))

        def from_boxes(view: str) -> Proposals:
            return pools[view] + self._answers(view, self._completions(view, found, groups), occluded.get(view))

        def matched(most: int, known: Sequence[Scored]) -> list[Scored | None]:
            matches = associate(self._rig, pools, admits, largest, most, [this.masks for this in known])
            matches += filter(None, (enclosing(this.masks, this.hull.centre, pools) for this in known[: most // 2]))
            found = each(lambda m: self._verified(first_candidate(m, self._rig, pools, occluded), pools, 1), matches)
            if peer and (match := leftover(self._rig, pools, alike, occluded, admits)):
                view, index = next(iter(match.chosen.items()))  # its one clear view must not give way to the slivers
                start = first_candidate(match, self._rig, pools, occluded)
                found.append(self._verified(start, pools, ROUNDS, {view: pools[view].masks[index]}))
            return [this for this in found if this and size_of([this], self._rig) < largest]

        pools = by_name(from_points, self._rig)
        for view, first in self._first.items():
            pools[view] += first.outside(occluded[view], PARTLY) if view in occluded else first
        earlier = each(
            lambda old: self._verified(_behind(old.candidate, occluded), pools, 1), self._found if peer else ()
        )
        earlier = [this for this in earlier if this and size_of([this], self._rig) < largest]
        found = distinct([*earlier, *matched(2 * _COMPLETED, ())])[:_COMPLETED]
        groups = groups_of(found, self._rig)
        pools = by_name(from_boxes, self._rig)
        again = each(lambda old: self._verified(old.candidate, pools, ROUNDS), found)
        again = [this for this in again if this and size_of([this], self._rig) < largest]
        found = distinct([*found, *again, *matched(_COMPLETED, found)])
        found = distinct(_with_kinship(this, alike) for this in found) if peer else found
        if not self._first:
            self._first, self._found = pools, found[:_COMPLETED]
        return found

    def outlined(self, view: str, hints: ViewHints) -> Bools:
        camera, seen = self._frame.rig[view], self._views[view]
        if box := outer_box(hints):
            margin = MARGIN * max(box[2] - box[0], box[3] - box[1])
            crop = box_around(np.reshape(box, (2, 2)), camera, margin) or (0, 0, camera.width, camera.height)
            seen = encoded(seen.model, self._frame, view, region_of(camera, crop, OVERVIEW_PIXELS, 0.5))
        prompt = Prompt(box_in(hints, camera, seen.raster), clicks_in(hints, camera, seen.raster))
        odds, quality = seen.ask([prompt])
        masks = [obeyed(answer, hints, camera, seen.raster) > 0 for answer in odds]
        # A box is drawn around the whole, and a click means the whole too unless that runs out of the frame.
        if prompt.box:
            extents = [np.ptp(np.reshape(bounds(mask), (2, 2)), axis=0).prod() for mask in masks]
        else:
            extents = [area(mask) ** SIZE_PREFERENCE * framing(cropping(mask) / 2) for mask in masks]
        return resampled(masks[np.argmax(quality * extents)], seen.raster, self._rig[view]) > 0.5

    def lifted(self, guess: Volume, known: Mapping[str, Bools]) -> Scored | None:
        """The object that best fits a guess at its hull, given its masks in some views."""

        def answers(view: str) -> Proposals:
            box = box_around(self._rig[view].project(guess.points), self._rig[view])
            return self._answers(view, [Prompt(box)] if box and view not in known else [])

        pools = by_name(answers, self._rig)
        start = nearest_proposals(guess, self._rig, pools)
        start = replace(start, masks={**start.masks, **known}, quality=start.quality | dict.fromkeys(known, 1.0))
        return self._verified(start, pools, ROUNDS, known)

    def _alike(self, masks: Mapping[str, Bools]) -> dict[str, Bools]:
        """In each view, the pixels that look like what some masks hold."""
        features = by_name(self.thumbnails.features, self._rig)
        weights = fit_appearance(features, masks, _KIND_RIDGE)[None]
        return {
            view: belief_map(weights, features[view], codes.shape) > 0 for view, codes in self.thumbnails.codes.items()
        }

    def _verified(
        self, candidate: Candidate | None, pools: Mapping[str, Proposals], rounds: int, fixed: Mapping[str, Bools] = {}
    ) -> Scored | None:
        for _ in range(rounds):
            candidate = candidate and refitted(candidate, self.thumbnails, pools, fixed)
        result = candidate and scored(candidate, self.thumbnails)
        return result if result and (fixed or result.score > _HOPELESS) else None

    def _completions(self, view: str, found: Sequence[Scored], groups: Sequence[Sequence[Scored]]) -> list[Prompt]:
        """Each object's box; for each group of touching objects, prompts for the whole that they are parts of; and
        points around the best group, for parts that nothing has pointed at yet."""
        camera = self._rig[view]
        prompts = [Prompt(box) for this in found if (box := box_around(camera.project(this.hull.points), camera))]
        for group in groups[: _COMPLETED // 2]:
            if len(masks := [this.masks[view] for this in group if view in this.masks]) > 1:
                clicks = [(x, y, True) for x, y in map(innermost, masks[:3])]
                prompts += [Prompt(bounds(np.any(masks, axis=0)), clicks), Prompt(None, clicks)]
        if groups and (best := union(groups[0]).get(view)) is not None:
            distance = signed_distance(best)
            around = (distance < 0) & (distance > -RING - area(best) ** 0.5 / 2)
            prompts += [Prompt(clicks=[(x, y, True)]) for x, y in self._cluster_points(view, ~around, _NEIGHBOURS)]
        return prompts

    def _answers(self, view: str, prompts: Sequence[Prompt], occluded: Bools | None = None) -> Proposals:
        size = self._rig[view].width, self._rig[view].height
        odds, quality = self._views[view].ask(prompts, size)
        masks = np.array([cv2.resize(layer, size) > 0 for layer in odds], bool).reshape(-1, *size[::-1])
        kept = [
            index
            for index, mask in enumerate(masks)
            if (view not in self._changed or share(mask, self._changed[view]) > PARTLY)
            and (occluded is None or share(mask, occluded) < PARTLY)
        ]
        return Proposals.of(masks[kept], quality[kept], partial(self.thumbnails.describe, view))

    def _cluster_points(self, view: str, covered: Bools, count: int) -> Doubles:
        """The most typical token of each cluster by features, colour and place, so that plain areas get few points."""
        tokens, colours = self.thumbnails.tokens[view], self.thumbnails.colours[view]
        rows, columns = tokens.shape[:2]
        places = np.dstack(np.meshgrid(np.arange(columns), np.arange(rows))).reshape(-1, 2) + 0.5
        small = cv2.resize(colours, (columns, rows), interpolation=cv2.INTER_AREA)
        parts = (part.reshape(len(places), -1) for part in (tokens, small))
        features = np.hstack([*(p / np.sqrt(p.var(axis=0).sum() + 1e-9) for p in parts), places / len(places) ** 0.5])
        free = self._changed.get(view, True) & ~covered
        if (kept := Thumbnails.coverage(free).ravel() > 0.5).any():
            features, places = features[kept], places[kept]
        nearest = [((features - centre) ** 2).sum(axis=1).argmin() for centre in clusters(features, count)]
        return places[nearest] / (columns, rows) * colours.shape[1::-1]


def _behind(candidate: Candidate, occluded: Mapping[str, Bools]) -> Candidate | None:
    """A candidate without the masks that turn out to be of other subjects."""
    masks = {v: m for v, m in candidate.masks.items() if v not in occluded or share(m, occluded[v]) < PARTLY}
    return replace(candidate, masks=masks, occluded=occluded) if len(masks) >= 2 else None


def _with_kinship(this: Scored, alike: Mapping[str, Bools]) -> Scored:
    """An object that is of the known subjects' kind is less likely to be chance, so most of its misfit is excused."""
    if np.mean([share(mask, alike[view]) for view, mask in this.masks.items()]) < MOSTLY:
        return this
    return replace(
        this,
        score=this.score / max(this.terms["consistency"], LEAST_SCORE) ** _EXCUSED,
        terms=this.terms | {"kinship": 1.0},
    )
