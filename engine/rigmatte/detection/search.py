"""Search some regions of a frame's views for objects, with a model or by colour."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Protocol

import numpy as np

from rigmatte.arrays import Array, Bools, Doubles
from rigmatte.background.clean_plate import changed_from_clean
from rigmatte.core.evidence import Evidence, ViewHints
from rigmatte.core.frame import Frame
from rigmatte.core.masks import dilated
from rigmatte.core.rig import Rig
from rigmatte.core.voxels import Projection, Volume
from rigmatte.detection.capture_volume import STRAYS, capture_volume
from rigmatte.detection.colour_proposals import ColourProposer
from rigmatte.detection.grouping import (
    Group,
    groups_of,
    is_convincing,
    may_be_peer,
    size_of,
    union,
    with_peer,
    without_supports,
)
from rigmatte.detection.model_proposals import ModelProposer
from rigmatte.detection.scoring import Scored
from rigmatte.detection.seeds import Admits, Seed, propose_seeds
from rigmatte.detection.thumbnails import Thumbnails
from rigmatte.models.prompts import encoded
from rigmatte.models.sam import Sam
from rigmatte.parallel import by_name
from rigmatte.segmentation.visual_hull import forgiveness

MOST_SUBJECTS = 12
"""How many subjects are found without hints. A search starts from a seed for each."""
_UNCHANGED = 0.1
"""The share of the usual change from a clean plate under which that plate must show the subject."""


class Proposer(Protocol):
    thumbnails: Thumbnails

    def candidates(
        self, seeds: Sequence[Seed], admits: Admits, occluded: Mapping[str, Bools], peer: Scored | None
    ) -> list[Scored]:
        """The objects at places that `admits` accepts, best first, apart from the things that `occluded` masks.

        `peer` is a subject that was found before. Further ones are of about its size, and often look like it.
        """

    def outlined(self, view: str, hints: ViewHints) -> Bools:
        """The mask, on a view's thumbnail, of what its box, clicks, strokes or trimap point at."""

    def lifted(self, guess: Volume, known: Mapping[str, Bools]) -> Scored | None:
        """The object that best fits a guess at its hull, given its masks in some views."""


class Search:
    """The search of some views of a frame. It knows no hints, so new ones do not repeat it.

    `rig` has the thumbnails' cameras, in whose pixels all masks are.
    """

    def __init__(self, frame: Frame, views: Rig, evidence: Evidence, model: Sam | None) -> None:
        regions = Rig(by_name(lambda view: frame.overview(view).camera, views))
        thumbnails = Thumbnails.of(frame, regions)
        self.rig, self._volume, self._evidence = thumbnails.rig, capture_volume(regions), evidence
        measured = [view for view in regions if view in evidence.backgrounds and evidence.backgrounds[view].measured]
        differences = by_name(lambda view: changed_from_clean(frame, evidence, view, self.rig[view]), measured)
        self._changed = {view: mask for view, mask in differences.items() if mask is not None}
        # One that matches its whole plate, while the others do not match theirs, shows the subject too.
        usual = np.median([mask.mean() for mask in self._changed.values()]) if self._changed else 0
        self._changed = {view: mask for view, mask in self._changed.items() if mask.mean() >= _UNCHANGED * usual}
        if model:
            seen = by_name(lambda view: encoded(model, frame, view, regions[view]), regions)
            self.proposer: Proposer = ModelProposer(frame, thumbnails, seen, self._changed)
        else:
            self.proposer = ColourProposer(frame, thumbnails, self._changed)

    @cached_property
    def objects(self) -> list[Scored]:
        """All that is found in the capture volume, best first."""
        return self.within({})

    @cached_property
    def subjects(self) -> list[Group]:
        """The most salient group and its peers. Each further search knows what the subjects so far may hide."""
        groups = groups_of(self.objects, self.rig)
        chosen = [group for group in groups[:1] if is_convincing(group)]
        promising = any(may_be_peer(group, chosen[0], self.rig) for group in groups[1:]) if chosen else False
        while promising:
            before = len(chosen)
            for group in groups_of(self.within({}, chosen), self.rig):
                chosen = with_peer(chosen, group, self.rig)[:MOST_SUBJECTS]
            promising = before < len(chosen) < MOST_SUBJECTS
        return chosen

    def seeds(self, cones: Mapping[str, Bools], known: Sequence[Group] = ()) -> tuple[list[Seed], Admits]:
        """Seeds that lie inside every mask of `cones`, and not on the `known` subjects in all views."""
        occluded = union([this for group in known for this in group])
        near_change = {view: dilated(mask, 2) for view, mask in self._changed.items()}

        def count(masks: Mapping[str, Bools], points: Doubles, unseen: bool) -> Array:
            inside = (Projection.of(self.rig[view], points, 0).lookup(mask, unseen) for view, mask in masks.items())
            return sum(inside, np.zeros(len(points), int))

        def admits(points: Doubles) -> Bools:
            admitted = self._evidence.in_room(points) & (count(cones, points, False) == len(cones))
            # What the user points at need not be where most cameras look, nor need all of a crowd.
            admitted[admitted] = self._volume.holds(points[admitted], loosely=bool(cones) or len(known) > 1)
            points = points[admitted]
            changed = count(near_change, points, True) >= len(near_change) - forgiveness(len(self.rig))
            admitted[admitted] = changed & (count(occluded, points, False) < len(self.rig))
            return admitted

        places = self._volume.points[self._evidence.in_room(self._volume.points)]
        bounds = places if len(places) > STRAYS else self._volume.points
        return propose_seeds(self.proposer.thumbnails, bounds, admits, MOST_SUBJECTS), admits

    def within(self, cones: Mapping[str, Bools], known: Sequence[Group] = ()) -> list[Scored]:
        """The objects inside every mask of `cones`, apart from the subjects that are `known`."""
        occluded = union([this for group in known for this in group])
        parts = (this for group in known for this in group)
        largest = max(parts, key=lambda this: size_of([this], self.rig), default=None)
        found = self.proposer.candidates(*self.seeds(cones, known), occluded, largest)
        if len(known) > 1:  # only what looks like the crowd may stand outside the capture volume
            found = [this for this in found if "kinship" in this.terms or self._volume.holds(this.hull.centre[None])[0]]
        return found if cones else without_supports(found, self.rig)
