"""Give the subjects of key frames lasting names, and say where they are between keys."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count

import numpy as np

from rigmatte.arrays import Doubles
from rigmatte.core.masks import share
from rigmatte.core.segmentation import Mask, Subject
from rigmatte.core.voxels import Volume
from rigmatte.detection.identity import affinity, assigned
from rigmatte.detection.thumbnails import unit
from rigmatte.segmentation.tolerances import SIZE_SPREAD, VOXELS

_COVERED = 0.95
"""The share of some subjects' masks that others must hold to stand in for them."""
_TOUCHING = 2
"""How near the parts of one subject are, in voxels."""


@dataclass(frozen=True, eq=False)
class _Track:
    """A subject as it was at the frame `seen`, and its `velocity` in world units a frame."""

    seen: int
    subject: Subject
    velocity: Doubles


def linked(keys: Mapping[int, Sequence[Subject]]) -> dict[int, list[str]]:
    """A name for each subject of each key, in order of first appearance. One that leaves and returns keeps its name.

    Subjects that touch may be detected as one. That has the name of one of them, and each goes on as it was.
    One that was detected in parts has its name on each.
    """
    tracks: list[_Track] = []
    names: dict[int, list[str]] = {}
    for frame, subjects in keys.items():
        present = [n for n, track in enumerate(tracks) if track.seen == max(names)]
        expected = [
            moved(track.subject, track.velocity * (frame - track.seen) * (n in present))
            for n, track in enumerate(tracks)
        ]
        matches, wholes = _matched(expected, subjects)
        missing = [n for n in present if n not in matches.values()]
        for index, subject in wholes.items():
            hull = subject.hull
            within = [n for n in missing if np.linalg.norm(expected[n].hull.centre - hull.centre) < hull.size]
            if len(within) + (index in matches) > 1:
                missing = [n for n in missing if n not in within]
                for n in (matches.setdefault(index, within[0]), *within):
                    tracks[n] = _Track(frame, expected[n], tracks[n].velocity)
            elif index in matches:
                before = tracks[matches[index]]
                velocity = (hull.centre - before.subject.hull.centre) / (frame - before.seen)
                tracks[matches[index]] = _Track(frame, subject, velocity)
            else:
                matches[index] = len(tracks)
                tracks.append(_Track(frame, subject, np.zeros(3)))
        names[frame] = [f"subject{matches[index] + 1}" for index in range(len(subjects))]
    return names


def between(keys: Mapping[int, Sequence[Subject]], frame: int) -> list[Subject]:
    """The subjects of one or two keys, each as the nearer key has it, moved in a straight line to where it is now."""
    ordered = sorted(keys, key=lambda key: abs(key - frame))
    expected: dict[str, Subject] = {}
    for key in ordered:
        for subject in keys[key]:
            if subject.name not in expected:
                expected[subject.name] = replace(subject, masks={})
            elif subject.masks:
                first = expected[subject.name]
                share = (frame - ordered[0]) / (key - ordered[0])
                expected[subject.name] = moved(first, share * (subject.hull.centre - first.hull.centre))
    return list(expected.values())


def named_after(expected: Sequence[Subject], found: Sequence[Subject], taken: Sequence[str]) -> list[Subject]:
    """A frame's own subjects under the names of those that the keys expect.

    One that is like none takes the name that is left and fits best, or else a new one that is not `taken`.
    """
    matches, wholes = _matched(expected, found)
    for index, subject in wholes.items():
        free = [other for other in range(len(expected)) if other not in matches.values()]
        if index not in matches and free:
            matches[index] = max(free, key=lambda other: affinity(expected[other], subject))
    used = {*taken, *(subject.name for subject in expected)}
    new = (name for n in count(1) if (name := f"subject{n}") not in used)
    return [
        replace(subject, name=expected[matches[index]].name if index in matches else next(new))
        for index, subject in wholes.items()
    ]


def _matched(expected: Sequence[Subject], found: Sequence[Subject]) -> tuple[dict[int, int], dict[int, Subject]]:
    """For those of `found` that are one of `expected` or a part of one, its index there; and the whole subjects, each
    under the index of its first part. A part touches a subject, and makes it more like the one that is expected."""
    matches, wholes = assigned(expected, found), dict(enumerate(found))
    for index in [index for index in wholes if index not in matches]:
        for other in (other for other in wholes if other in matches):
            model, points = expected[matches[other]], found[index].hull.points
            if wholes[other].hull.holds(points, _TOUCHING).any():
                whole = joined(wholes[other], found[index])
                if affinity(model, whole) > affinity(model, wholes[other]):
                    wholes[other], matches[index] = whole, matches[other]
                    del wholes[index]
                    break
    return matches, wholes


def joined(one: Subject, other: Subject) -> Subject:
    """Two detected parts as one subject, under the first one's name."""
    masks = other.masks | one.masks
    for view in one.masks.keys() & other.masks.keys():
        region = masks[view].region
        masks[view] = Mask(region, np.maximum(masks[view].log_odds, other.masks[view].on(region)))
    look = unit(one.hull.size**2 * one.descriptor + other.hull.size**2 * other.descriptor)
    return Subject(one.name, Volume.union([one.hull, other.hull], VOXELS), masks, look, max(one.score, other.score))


def falls_short(found: Sequence[Subject], others: Sequence[Subject]) -> bool:
    """Whether `found` lack one of `others`, take two that touch for one, or are much smaller, as a part is."""
    own, theirs = (sum(subject.hull.size for subject in subjects) for subjects in (found, others))
    return len(found) < len(others) or own * np.exp(SIZE_SPREAD) < theirs


def covers(subjects: Sequence[Subject], others: Sequence[Subject]) -> bool:
    """Whether the masks of `subjects` together hold those of each of `others`, on average over its views."""

    def held(view: str, mask: Mask) -> float:
        shown = [subject.masks[view].inside(mask.region) for subject in subjects if view in subject.masks]
        return share(mask.log_odds > 0, np.any(shown, axis=0)) if shown else 0

    return all(np.mean([held(*entry) for entry in other.masks.items()]) > _COVERED for other in others)


def moved(subject: Subject, offset: Doubles) -> Subject:
    grid = subject.hull.grid
    return replace(subject, hull=Volume(replace(grid, origin=grid.origin + offset), subject.hull.occupied))
