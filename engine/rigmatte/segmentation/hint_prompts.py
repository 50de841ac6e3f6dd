"""The user's hints as prompts and as constraints, in a region of their view."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from rigmatte.arrays import Bools, Bytes, Floats
from rigmatte.core.camera import Camera
from rigmatte.core.evidence import Click, Evidence, Rectangle, ViewHints
from rigmatte.core.frame import OVERVIEW_PIXELS
from rigmatte.core.masks import bounds, components, innermost, signed_distance
from rigmatte.core.regions import resampled, transferred, whole_view
from rigmatte.core.rig import Rig
from rigmatte.core.segmentation import SURE, Subject
from rigmatte.core.trimap import BACKGROUND, FOREGROUND, UNKNOWN, labelled
from rigmatte.segmentation.tolerances import MARGIN, MOSTLY

_STROKE_POINTS = 3
"""How many strokes of each colour become points."""


def outer_box(hints: ViewHints) -> Rectangle | None:
    """The user's box, or the box that a trimap leaves to the subject if it is black most of the way round."""
    if hints.box or hints.trimap is None:
        return hints.box
    free = hints.trimap != BACKGROUND
    return bounds(free) if np.hstack([free[0], free[-1], free[:, 0], free[:, -1]]).mean() < 0.5 else None


def box_in(hints: ViewHints, camera: Camera, region: Camera) -> Rectangle | None:
    if not (box := outer_box(hints)):
        return None
    x0, y0, x1, y1 = transferred(np.reshape(box, (2, 2)), camera, region).clip(0, (region.width, region.height)).ravel()
    return x0, y0, x1, y1


def clicks_in(hints: ViewHints, camera: Camera, region: Camera) -> list[Click]:
    """The clicks that fall in the region, with a point on each of the largest strokes and on a trimap's white."""
    clicks = [(*transferred(np.array([x, y]), camera, region), inside) for x, y, inside in hints.clicks + hints.marks]
    for labels, label in ((hints.strokes, FOREGROUND), (hints.strokes, BACKGROUND), (hints.trimap, FOREGROUND)):
        if labels is not None:
            painted = resampled(labels == label, camera, region)
            strokes = components(painted > painted.max() / 3, _STROKE_POINTS)
            clicks += [(*innermost(stroke), label == FOREGROUND) for stroke in strokes]
    return [(float(x), float(y), inside) for x, y, inside in clicks if region.contains(np.array([x, y]))]


def left_free(hints: ViewHints, camera: Camera, region: Camera) -> Bools:
    """The pixels that are within any box and are not painted out."""
    free = np.ones((region.height, region.width), bool)
    if hints.box:
        low, high = transferred(np.reshape(hints.box, (2, 2)), camera, region)
        free &= (np.abs(region.pixel_centres() - (low + high) / 2) < (1 + MARGIN) / 2 * (high - low) + 1).all(axis=2)
    if (labels := hints.constraints) is not None:
        free &= resampled(labels != BACKGROUND, camera, region) > 1 - MOSTLY
    return free


def obeyed(odds: Floats, hints: ViewHints | None, camera: Camera, region: Camera) -> Floats:
    """Log-odds with all that the user decided."""
    if hints is None:
        return odds
    odds = np.where(left_free(hints, camera, region), odds, np.minimum(odds, -SURE / 2))
    if (labels := hints.constraints) is not None:
        odds = np.where(resampled(labels == FOREGROUND, camera, region) > 0.5, np.maximum(odds, SURE / 2), odds)
    for x, y, inside in hints.clicks:
        column, row = transferred(np.array([x, y]), camera, region).astype(int).tolist()
        if 0 <= row < len(odds) and 0 <= column < odds.shape[1] and (odds[row, column] > 0) != inside:
            cv2.circle(odds, (column, row), 1, SURE / 2 if inside else -SURE / 2, -1)
    return odds


def hints_for(evidence: Evidence, subject: Subject, rivals: Sequence[Subject], rig: Rig) -> dict[str, ViewHints]:
    """A subject's hints by view. Those without a name apply to all subjects that have none of their own, except that a
    stroke or a mark inside belongs to the subject that it is nearest to."""
    if subject.name in evidence.hints:
        return evidence.hints[subject.name]
    rivals = [rival for rival in rivals if rival.name not in evidence.hints]
    hints = dict(evidence.hints.get("", {}))
    for view, said in hints.items() if rivals else ():
        small = whole_view(rig[view], OVERVIEW_PIXELS)
        shown = (
            s.masks[view].inside(small) if view in s.masks else s.hull.silhouette(small) for s in (subject, *rivals)
        )
        own = resampled(np.argmax([signed_distance(mask) for mask in shown], axis=0) == 0, small, rig[view]) > 0.5
        strokes, trimap = (
            m if m is None else np.where(own | (m == BACKGROUND), m, np.uint8(UNKNOWN))
            for m in (said.strokes, said.trimap)
        )
        marks = tuple((x, y, inside) for x, y, inside in said.marks if not inside or own[int(y), int(x)])
        hints[view] = replace(said, strokes=strokes, trimap=trimap, marks=marks)
    return hints


def constraints_of(evidence: Evidence, subjects: Sequence[Subject], view: str, camera: Camera) -> Bytes | None:
    """What the user decided of the alpha of all subjects together. One subject's outside may be another's inside."""
    solid, clear = [], []
    for name, hints in evidence.hints.items():
        if view in hints and (labels := hints[view].constraints) is not None:
            others = [s for s in subjects if view in s.masks and s.name != name and (name or s.name in evidence.hints)]
            solid.append(labels == FOREGROUND)
            clear.append(
                np.logical_and.reduce([labels == BACKGROUND, *(s.masks[view].on(camera) < -SURE / 2 for s in others)])
            )
    return labelled(np.any(solid, axis=0), np.any(clear, axis=0)) if solid else None
