"""Join objects that touch into subjects, and choose the subjects that the cameras are there for."""

from collections.abc import Sequence

import numpy as np

from rigmatte.arrays import Bools
from rigmatte.core.masks import area, bounds, dilated, share
from rigmatte.core.rig import Rig
from rigmatte.detection.ground_plane import flatness
from rigmatte.detection.proposals import cropping
from rigmatte.detection.scoring import Scored
from rigmatte.detection.thumbnails import unit
from rigmatte.parallel import each
from rigmatte.segmentation.tolerances import (
    FLATNESS,
    LEAST_SCORE,
    MOSTLY,
    NEAR,
    PARTLY,
    PEER_SIZE,
    SIZE_PREFERENCE,
    SIZE_SPREAD,
    WHOLE_AREAS,
    WHOLLY,
)
from rigmatte.segmentation.visual_hull import forgiveness

Group = list[Scored]
"""Objects that touch. The first is the most salient."""

_CONVINCING = 0.32
"""The score, times centrality, under which nothing is a subject unless the user points at it."""
_SMALLER, _WHOLE, _LARGER = 0.58, 0.65, 0.9
"""The share of the best score that an object needs to join a group: if it is smaller; if it is a whole or a body that
the group is a part of; and if it is something else that is larger."""
_PER_DOUBLING = 0.08
"""What a whole needs beyond that for each doubling of the area."""
_CROPPED = 0.05
"""The `cropping` from which a mask runs out of its frame."""
_PEER_MERIT = 0.36
"""What a further subject needs as the product of its score, likeness, presence and the root of its relative size."""


def salience(this: Scored) -> float:
    """The score, weighted for filling the frames and for being near their middles."""
    return this.score * this.area**SIZE_PREFERENCE * _centrality(this) ** 2


def is_convincing(group: Group) -> bool:
    """Whether a group is more than clutter at the edges of the frames can seem to be by chance."""
    return max(this.score * _centrality(this) for this in group) > _CONVINCING


def _centrality(this: Scored) -> float:
    """From 1 for an object in the middle of every frame to about a half for one in their corners."""
    distances = [np.hypot(*(np.argwhere(mask) / mask.shape - 0.5).T) for mask in this.masks.values()]
    return float(np.exp(-np.mean([(each.min() + each.mean()) / 2 for each in distances])))


def groups_of(objects: Sequence[Scored], rig: Rig, firsts: Sequence[Scored] = ()) -> list[Group]:
    """The objects in groups, most salient first. Each of `firsts` starts a group, or joins one, whatever its score."""
    left = [*firsts, *sorted((this for this in objects if this not in firsts), key=lambda this: -salience(this))]
    groups: list[Group] = []
    best = left[0].score if left else 0
    while left:
        group, claimed = [left.pop(0)], [union(group) for group in groups]
        if group[0] not in firsts and any(_covered(group[0], masks) > 0.5 for masks in claimed):
            continue
        # Smallest first, so that a large object is judged by what only it adds.
        while joining := next(
            (
                this
                for this in sorted(left, key=lambda this: this.area)
                if (touches(this, group) if this in firsts else _joins(this, group, rig, best))
            ),
            None,
        ):
            group.append(joining)
            left.remove(joining)
        groups.append(group)
    return groups


def without_supports(objects: Sequence[Scored], rig: Rig) -> list[Scored]:
    """The objects, less each that is only a much smaller one, which is as sure, with what it stands on."""

    def is_base(whole: Scored) -> bool:
        smaller = (
            this
            for this in objects
            if WHOLE_AREAS[0] < whole.area / this.area < WHOLE_AREAS[1] and this.score > _WHOLE * whole.score
        )
        part = max(
            (this for this in smaller if touches(this, [whole])), key=lambda this: this.area * this.score, default=None
        )
        return part is not None and (_is_support(whole, [part], rig) or _lies_around(whole, part, rig))

    return [
        this
        for this, base in zip(
            objects, each(lambda this: this.score > LEAST_SCORE and is_base(this), objects), strict=True
        )
        if not base
    ]


def with_peer(chosen: Sequence[Group], group: Group, rig: Rig) -> list[Group]:
    """The subjects so far, with a group as a part of one that it touches or as one more, if it deserves either."""
    best, reference = max(group, key=lambda this: this.score), max(size_of(other, rig) for other in chosen)
    size, taken = size_of(group, rig), union([this for other in chosen for this in other])
    if np.mean([share(mask, taken[view]) if view in taken else 0 for view, mask in best.masks.items()]) > PARTLY:
        return list(chosen)
    joined = [other for other in chosen if any(touches(this, other) for this in group) or _stacked(group, other, rig)]
    touched = joined[0] if joined else None
    if touched and carries(best, touched, rig):
        return list(chosen)
    if touched and not ("kinship" in best.terms and _side_by_side(group, touched, rig)):
        sure = best.score > _SMALLER * touched[0].score and best.score * best.terms["likeness"] > _PEER_MERIT
        if not sure:
            return list(chosen)
        # A part may be what links two others that were taken for subjects, as a neck does.
        parts = [other for other in joined[1:] if _rise(other, touched, rig) > MOSTLY]
        whole = [this for part in (touched, group, *parts) for this in part]
        return [whole if other is touched else other for other in chosen if other not in parts]
    merit = best.score * best.terms["likeness"] * best.terms["presence"] * min(size / reference, 1) ** 0.5
    return [*chosen, group] if merit > _PEER_MERIT and 1 / PEER_SIZE < size / reference < PEER_SIZE else list(chosen)


def carries(this: Scored, group: Group, rig: Rig) -> bool:
    """Whether an object that touches a group is the table or floor that it stands on."""
    larger = this.area > np.mean([mask.mean() for mask in union(group).values()])
    return bool(larger and _surrounds(this, group)) or _is_support(this, group, rig)


def may_be_peer(group: Group, first: Group, rig: Rig) -> bool:
    """Whether a group might be a peer or a part, once what hides it is known."""
    size = size_of(group, rig) / size_of(first, rig)
    return group[0].score > _PEER_MERIT and PEER_SIZE**-2 < size < PEER_SIZE and not _surrounds(group[0], first)


def _side_by_side(one: Group, other: Group, rig: Rig) -> bool:
    """Whether two groups are of one size and at one height, as two people are and a head and its body are not."""
    return _rise(one, other, rig) < 0.5 and abs(np.log(size_of(one, rig) / size_of(other, rig))) < SIZE_SPREAD


def _stacked(one: Group, other: Group, rig: Rig) -> bool:
    """Whether one group is right above the other and near it, as a head and legs are whose torso was missed."""
    gap = min(np.linalg.norm(a.hull.centre - b.hull.centre) / (a.hull.size + b.hull.size) for a in one for b in other)
    return bool(gap < 2) and _rise(one, other, rig) > WHOLLY


def _rise(one: Group, other: Group, rig: Rig) -> float:
    """From 0 for groups at one height to 1 for one right above the other."""
    offset = np.subtract(*(np.mean([this.hull.centre for this in group], axis=0) for group in (one, other)))
    return float(abs(unit(offset) @ unit(rig.up)))


def _lies_around(this: Scored, part: Scored, rig: Rig) -> bool:
    """Whether an object surrounds a much smaller, surer one from below without holding it, as uneven ground does."""
    below = (this.hull.centre - part.hull.centre) @ unit(rig.up) < 0
    wide = this.area > PEER_SIZE**2 * part.area and this.score < part.score
    return bool(below) and wide and _covered(part, this.masks) < PARTLY and _surrounds(this, [part])


def _surrounds(this: Scored, group: Group) -> bool:
    """Whether an object reaches well past a group on both sides in every view, as what that stands on does."""
    masks = union(group)
    spans = [(bounds(this.masks[view])[::2], bounds(masks[view])[::2]) for view in this.masks if view in masks]
    return bool(spans) and all(min(x0 - left, right - x1) > NEAR * (x1 - x0) for (left, right), (x0, x1) in spans)


def union(group: Sequence[Scored]) -> dict[str, Bools]:
    """A group's mask in each view that has one."""
    views = dict.fromkeys(view for this in group for view in this.masks)
    return {view: np.logical_or.reduce([this.masks[view] for this in group if view in this.masks]) for view in views}


def size_of(group: Sequence[Scored], rig: Rig) -> float:
    """The root of a group's silhouette's area in world units, in the views that show most of it."""
    sizes = [area(mask) ** 0.5 / rig[view].pixels_per_unit(group[0].hull.centre) for view, mask in union(group).items()]
    return float(np.quantile(sizes, MOSTLY))


def touches(this: Scored, group: Sequence[Scored]) -> bool:
    """Whether the hulls meet, and the masks meet in every view that has both."""
    if not any(
        other.hull.holds(this.hull.points, 2).any() or this.hull.holds(other.hull.points, 2).any() for other in group
    ):
        return False
    masks = union(group)
    apart = [
        not (dilated(mask, 2 + NEAR / 3 * max(area(mask), area(masks[view])) ** 0.5) & masks[view]).any()
        for view, mask in this.masks.items()
        if view in masks
    ]
    return bool(apart) and sum(apart) <= forgiveness(len(apart))


def _covered(this: Scored, masks: dict[str, Bools]) -> float:
    """The least share of an object that `masks` cover in any view, forgiving a few."""
    shares = sorted(share(mask, masks[view]) for view, mask in this.masks.items() if view in masks)
    return shares[forgiveness(len(shares))] if len(shares) >= 2 else 0.0


def _joins(this: Scored, group: Group, rig: Rig, best: float) -> bool:
    least = _SMALLER
    if this.area > sum(other.area for other in group):
        # With few views, a patch of wall beside the group agrees by chance.
        is_body = forgiveness(len(this.masks)) and not _surrounds(this, group)
        growth = np.log2(this.area / sum(other.area for other in group))
        least = (
            min(_WHOLE + _PER_DOUBLING * growth, _LARGER)
            if _covered(group[0], this.masks) > MOSTLY or is_body
            else _LARGER
        )
    if this.score < least * best or not touches(this, group):
        return False
    return _covered(this, union(group)) < WHOLLY and not _is_support(this, group, rig)


def _is_support(this: Scored, group: Group, rig: Rig) -> bool:
    """Whether what an object adds to a group is a floor, a table or a turntable.

    Those are flat, or run out of frames that hold the group. So does the body under a head, but there the model is as
    sure of the whole as of the part.
    """
    cropped = [np.mean([cropping(mask) > _CROPPED for mask in each.masks.values()]) for each in (this, group[0])]
    if cropped[0] - cropped[1] >= 0.5 and this.terms["quality"] < WHOLLY * group[0].terms["quality"]:
        return True
    masks = union(group)
    added = {view: rest for view, mask in this.masks.items() if view in masks and (rest := mask & ~masks[view]).any()}
    both = {view: mask | masks.get(view, False) for view, mask in this.masks.items()}
    wide = sum(map(area, added.values())) > sum(area(masks[view]) for view in added)
    return flatness(rig, both, added) > FLATNESS[not wide]
