"""The subject that a user's hints point at."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from rigmatte.arrays import Bools, Doubles
from rigmatte.core.camera import Camera
from rigmatte.core.evidence import Click, ViewHints
from rigmatte.core.frame import OVERVIEW_PIXELS
from rigmatte.core.masks import bounds, iou, opened, share, signed_distance
from rigmatte.core.regions import resampled, transferred, whole_view
from rigmatte.core.rig import Rig
from rigmatte.core.voxels import Grid, Volume
from rigmatte.detection.grouping import Group, groups_of, touches, union
from rigmatte.detection.scoring import Scored
from rigmatte.detection.search import Search
from rigmatte.detection.thumbnails import REDUCTION
from rigmatte.segmentation.hint_prompts import clicks_in, outer_box
from rigmatte.segmentation.tolerances import LEAST_SCORE, MOSTLY, NEAR, VOXELS, WHOLLY
from rigmatte.segmentation.visual_hull import carved, forgiveness

_DEPTH_GUESSES = 3
"""How many depths are tried for a subject that is outlined in one or two views."""


def is_outline(hints: ViewHints) -> bool:
    """Whether hints say where the whole subject is in their view."""
    return hints.mask is not None or outer_box(hints) is not None


def selects(hints: Mapping[str, ViewHints]) -> bool:
    """Whether hints choose a subject. Strokes and clicks on the outside only correct the subjects that are found."""
    return any(is_outline(said) or any(inside for *_, inside in said.clicks) for said in hints.values())


def needs_search(search: Search, rig: Rig, view: str, hints: ViewHints) -> bool:
    """Whether a view must join the search for its hints to be understood. Clicks on known subjects need not."""
    camera = thumbnail_of(search, rig, view)
    inside = (click for click in clicks_in(hints, rig[view], camera) if click[2])
    return is_outline(hints) or any(
        all(distance_from(group, view, camera, click) > NEAR for group in search.subjects) for click in inside
    )


def thumbnail_of(search: Search, rig: Rig, view: str) -> Camera:
    return search.rig.get(view) or whole_view(rig[view], OVERVIEW_PIXELS / REDUCTION**2)


def pointed_at(search: Search, rig: Rig, hints: Mapping[str, ViewHints]) -> Group:
    """The objects that make up one subject, or none. `rig` has the plates' cameras."""
    outlines = {
        view: search.proposer.outlined(view, said)
        if said.mask is None
        else resampled(said.mask, rig[view], search.rig[view]) > 0.5
        for view, said in hints.items()
        if view in search.rig and is_outline(said)
    }
    outlines = {view: mask for view, mask in outlines.items() if mask.any()}
    return corrected(search, rig, hints, _outlined(search, outlines) if outlines else [])


def corrected(search: Search, rig: Rig, hints: Mapping[str, ViewHints], group: Group) -> Group:
    """A group with the objects that points inside add to it, and without those that points outside take away."""
    cameras = {view: thumbnail_of(search, rig, view) for view in hints}
    points = {view: clicks_in(said, rig[view], cameras[view]) for view, said in hints.items()}
    for view, click in ((view, click) for view, clicks in points.items() for click in clicks if click[2]):
        if distance_from(group, view, cameras[view], click) > NEAR:
            x, y = transferred(np.array(click[:2]), cameras[view], rig[view])
            group = group + [
                this
                for this in _under(search, view, cameras[view], click, (x, y, True), not group)
                if this not in group
            ]
    for view, clicks in points.items():
        outside = [click for click in clicks if not click[2]]
        if any(_holds(this, view, click) for this in group for click in outside):
            group = _without(search, rig[view], view, hints[view], group, outside)
    return group


def distance_from(group: Sequence[Scored], view: str, camera: Camera, click: Click) -> float:
    """From a point to a group's mask, or less near, to its hull's silhouette: in roots of the area, and 0 inside."""
    masks = union(group)
    silhouettes = [this.hull.silhouette(camera) for this in group]
    options = [(masks[view], 0.0)] if view in masks else []
    options += [(silhouette, NEAR / 2) for silhouette in silhouettes if silhouette.any()]
    x, y = int(click[0]), int(click[1])
    return min((max(-signed_distance(m)[y, x], 0) / m.sum() ** 0.5 + extra for m, extra in options), default=np.inf)


def _holds(this: Scored, view: str, click: Click) -> bool:
    return view in this.masks and bool(this.masks[view][int(click[1]), int(click[0])])


def _under(search: Search, view: str, camera: Camera, click: Click, in_plate: Click, first: bool) -> Group:
    """What a point is on. The `first` point of a subject takes all that touches it too."""
    distances = [distance_from(group, view, camera, click) for group in search.subjects]
    if distances and (view not in search.rig or (first and min(distances) == 0)):
        return search.subjects[int(np.argmin(distances))]
    found = [this for this in search.objects if this.score > LEAST_SCORE and _holds(this, view, click)]
    if first and not found and distances and min(distances) < NEAR:
        return search.subjects[int(np.argmin(distances))]
    if view not in search.rig:
        return []
    if found:
        group = groups_of(search.objects, search.rig, found[:1])[0] if first else found[:1]
    else:
        mask = search.proposer.outlined(view, ViewHints(clicks=(in_plate,)))
        group = _outlined(search, {view: mask}) if mask.any() else []
    joined = [other for other in search.subjects if first and any(touches(this, other) for this in group)]
    return [*group, *(this for other in joined for this in other if this not in group)]


def _without(search: Search, camera: Camera, view: str, hints: ViewHints, group: Group, outside: list[Click]) -> Group:
    """The group made of objects that avoid some points, if that fits the view better than one whose mask has a blob."""
    mask = union(group)[view]
    box = transferred(np.reshape(bounds(mask), (2, 2)), search.rig[view], camera).ravel()
    wanted = search.proposer.outlined(view, replace(hints, box=hints.box or (box[0], box[1], box[2], box[3])))
    pool = [
        this for this in dict.fromkeys([*group, *search.objects]) if not any(_holds(this, view, c) for c in outside)
    ]
    options = [group, [this for this in group if this in pool], *groups_of(pool, search.rig)[:1]]
    if under := [this for this in search.objects if this not in pool and this.score > LEAST_SCORE]:
        options.append(_less(group, min(under, key=lambda this: this.area)))
    return max(options, key=lambda option: iou(union(option).get(view, np.zeros_like(mask)), wanted))


def _less(group: Group, part: Scored) -> Group:
    """A group with a part cut out of its objects' masks, for what was only found together with that part."""
    rest = []
    for this in group:
        masks = {
            view: opened(mask & ~part.masks[view], 1) if view in part.masks else mask
            for view, mask in this.masks.items()
        }
        if all(mask.any() for mask in masks.values()):
            rest.append(replace(this, candidate=replace(this.candidate, masks=masks)))
    return rest


def _outlined(search: Search, outlines: Mapping[str, Bools]) -> Group:
    """The subject whose masks in some views are known."""

    def seen_as(this: Scored, view: str) -> Bools:
        return this.masks[view] if view in this.masks else this.hull.silhouette(search.rig[view])

    def parts_among(objects: Sequence[Scored]) -> Group:
        return [this for this in objects if all(share(seen_as(this, v), mask) > MOSTLY for v, mask in outlines.items())]

    def fit(this: Scored) -> float:
        return float(np.mean([iou(seen_as(this, view), mask) for view, mask in outlines.items()]))

    parts: Group = []
    if len(outlines) >= min(3, len(search.rig)):
        centres = [search.rig.triangulated(outlines)]
    else:
        parts = parts_among(search.objects)
        if not any(this.score > LEAST_SCORE and fit(this) > WHOLLY for this in parts):
            parts += parts_among(search.within(outlines))
        parts.sort(key=lambda this: -this.score * fit(this))
        if parts and parts[0].score > LEAST_SCORE and fit(parts[0]) > WHOLLY:
            return [replace(parts[0], candidate=replace(parts[0].candidate, masks=parts[0].masks | dict(outlines)))]
        centres = [this.hull.centre for this in parts[: _DEPTH_GUESSES - 1]]
        centres += [seed.centre for seed in search.seeds(outlines)[0][: _DEPTH_GUESSES - len(centres)]]
    guesses = filter(None, (_inflated(search.rig, outlines, centre) for centre in centres))
    lifted = list(filter(None, (search.proposer.lifted(guess, outlines) for guess in guesses)))
    if not lifted:
        return parts[:1]
    best = max([*lifted, *parts[:1]], key=lambda this: this.agreement * fit(this))
    best = replace(best, candidate=replace(best.candidate, masks=best.masks | dict(outlines)))
    return [best, *(this for this in parts if this.score > LEAST_SCORE and touches(this, [best]))]


def _inflated(rig: Rig, masks: Mapping[str, Bools], centre: Doubles) -> Volume | None:
    """The masks' cones around the depth of `centre`. A single one is taken to be as deep as it is wide."""
    corners, widths = [], []
    for view, mask in masks.items():
        camera, (x0, y0, x1, y1) = rig[view], bounds(mask)
        rays = camera.rays(np.array([[x0, y0], [x1, y0], [x0, y1], [x1, y1]]))
        corners.append(camera.position + rays * np.linalg.norm(centre - camera.position))
        widths.append(min(x1 - x0, y1 - y0) / camera.pixels_per_unit(centre))
    grid = Grid.around(np.concatenate(corners), rig[next(iter(masks))].rotation, np.median(widths) / 2, 2 * VOXELS)
    return carved(grid, rig.only(masks), masks).volume(forgiveness(len(masks)))
