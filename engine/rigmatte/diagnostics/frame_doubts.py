"""What may be wrong with the mattes of one frame."""

from collections.abc import Iterator

import numpy as np

from rigmatte.core.camera import Camera
from rigmatte.core.evidence import Evidence, Rectangle
from rigmatte.core.frame import Frame
from rigmatte.core.masks import bounds
from rigmatte.core.regions import transferred
from rigmatte.core.rig import Rig
from rigmatte.core.segmentation import Mask, Segmentation, Subject
from rigmatte.diagnostics.camera_faults import fault_of, is_certain
from rigmatte.diagnostics.doubt import Doubt
from rigmatte.diagnostics.silhouette_consistency import DISAGREES, disagreeing

_BOX_FILLED = 0.75
"""The share of a box's width and height that the matte should reach."""
_SURE_SUBJECT = 0.45
"""The detection score under which all of a subject's mattes are doubted."""
_FITS = 0.87
"""The `Subject.fit` under which a camera may be wrong. Masks are later made to agree, which would hide that."""
_MISLEADING = 8
"""More than one view in this many that disagrees for no known reason may have misled the rest."""

_Found = tuple[str | None, str, float]
"""A doubt's view, reason and severity."""


def frame_doubts(frame: Frame, evidence: Evidence, segmentation: Segmentation) -> list[Doubt]:
    """The doubts, without their frame number."""
    subjects = segmentation.subjects
    found = (
        *_of_plates(frame),
        *_of_subjects(evidence, subjects),
        *_of_views(frame.rig, segmentation, bool(evidence.hints)),
        *_of_boxes(frame.rig, evidence, subjects),
    )
    return [Doubt(view, None, reason, severity) for view, reason, severity in found]


def fits_poorly(segmentation: Segmentation) -> bool:
    """Whether no subject's first masks fitted the cameras as those of a sound rig do."""
    return max((subject.fit for subject in segmentation.subjects), default=1) < _FITS


def _of_plates(frame: Frame) -> Iterator[_Found]:
    overviews = {view: frame.overview(view) for view in frame.rig}
    samples = {view: overview.image[::16, ::16] for view, overview in overviews.items() if not overview.blank}
    for view in (view for view in overviews if view not in samples):
        yield view, "Its plate is blank or was dropped, so it has no matte.", 0.9
    first: dict[bytes, str] = {}
    for view, sample in samples.items():
        if (other := first.setdefault(sample.tobytes(), view)) != view:
            yield view, f"Its plate is the same picture as that of {other}.", 0.9
            yield other, f"Its plate is the same picture as that of {view}.", 0.9


def _of_subjects(evidence: Evidence, subjects: list[Subject]) -> Iterator[_Found]:
    if not subjects:
        yield None, "No subject was found. If there is one, click on it or put a box around it in one view.", 1.0
        return
    wanted = {*filter(None, evidence.hints), *(subject.name for subject in evidence.expected)}
    for name in sorted(wanted - {subject.name for subject in subjects}):
        yield None, f"The subject {name} was not found. If it is there, click on it in one view.", 0.8
    for subject in subjects:
        if subject.score < _SURE_SUBJECT and not evidence.hints and not subject.outliers:
            advice = "A box in one view would settle it."
            yield None, f"The views agree only weakly on what {subject.name} is. {advice}", 0.5


def _of_views(rig: Rig, segmentation: Segmentation, hinted: bool) -> Iterator[_Found]:
    outliers = {view: subject for subject in segmentation.subjects for view in subject.outliers}
    low = disagreeing(segmentation.consistency)
    faults = {view: fault_of(outliers[view], rig, view) for view in segmentation.consistency if view in outliers}
    explained = {view for view, fault in faults.items() if is_certain(fault, outliers[view], rig, view)}
    sharply = [view for view in low if segmentation.consistency[view] < DISAGREES and view not in explained]
    advice = "so the wrong thing may have been matted in all. Run `rigmatte check`."
    if len(sharply) * _MISLEADING > len(rig):
        yield None, f"Nothing explains why {', '.join(sharply)} and the other views disagree, {advice}", 0.6
    elif not (hinted or explained) and fits_poorly(segmentation):
        yield None, f"The views' outlines of the subject fit the cameras poorly, {advice}", 0.6
    for view, value in segmentation.consistency.items():
        if view in faults:
            yield view, f"It had no say in the other mattes, since {faults[view].reason}. Run `rigmatte check`.", 0.8
        elif view in low:
            advice = "Part may be hidden, missing or extra."
            yield view, f"Its matte fits the other views to only {value:.0%}. {advice}", min(3 * (1 - value), 0.8)
    for view in segmentation.set_aside:
        yield view, "Its clean plate does not show this view's empty set, and was set aside.", 0.4


def _of_boxes(rig: Rig, evidence: Evidence, subjects: list[Subject]) -> Iterator[_Found]:
    for name, hints in evidence.hints.items() if subjects else ():
        meant = [subject for subject in subjects if subject.name == name or subject.name not in evidence.hints]
        for view, said in hints.items():
            if said.box and not _fills([s.masks[view] for s in meant if view in s.masks], said.box, rig[view]):
                yield view, "Its matte does not fill the box that was drawn. Click on what is missing.", 0.6


def _fills(masks: list[Mask], box: Rectangle, camera: Camera) -> bool:
    shown = [mask for mask in masks if (mask.log_odds > 0).any()]
    corners = [transferred(np.reshape(bounds(mask.log_odds > 0), (2, 2)), mask.region, camera) for mask in shown]
    drawn = np.ptp(np.reshape(box, (2, 2)).clip(0, (camera.width, camera.height)), axis=0)
    return bool(corners) and bool((np.ptp(np.concatenate(corners), axis=0) >= _BOX_FILLED * drawn).all())
