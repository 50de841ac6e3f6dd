"""One frame and its evidence to mattes. Stills, shots, `check`, the array API and the live preview all come here.

detect -> segment -> alpha -> foreground
"""

from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from itertools import count

import numpy as np

from rigmatte.arrays import Bytes, Floats
from rigmatte.background.clean_plate import expected_background, unusable_clean_plates
from rigmatte.core.camera import Box, Camera
from rigmatte.core.evidence import Evidence
from rigmatte.core.frame import Frame
from rigmatte.core.masks import bounds, window
from rigmatte.core.matte import Layers, Matte
from rigmatte.core.regions import box_around, transferred
from rigmatte.core.rig import Rig
from rigmatte.core.segmentation import SURE, Segmentation, Subject
from rigmatte.core.trimap import FOREGROUND, UNKNOWN
from rigmatte.core.voxels import Volume
from rigmatte.detection.detect import DEFAULT_NAME, detect
from rigmatte.diagnostics.outlier_views import with_outliers
from rigmatte.diagnostics.silhouette_consistency import consistency
from rigmatte.matting.alpha import estimate_alpha, margin
from rigmatte.matting.foreground import SKIRT, unmix
from rigmatte.matting.layers import visible_layers
from rigmatte.method import MethodName
from rigmatte.models.sam import Sam
from rigmatte.progress import Progress
from rigmatte.segmentation.depth import subjects_depth
from rigmatte.segmentation.hint_prompts import constraints_of
from rigmatte.segmentation.segment import batches, segmented, voting_views
from rigmatte.segmentation.visual_hull import fine_hull

_BUILT_TRUST = 0.85
"""The trust in a background that was built from other frames. A clean plate's is 1."""


@dataclass(frozen=True, eq=False)
class Solved:
    """A frame up to its segmentation. `names` are all the subjects of the shot, if those are more than the frame's.

    `key` is the frame that `sarim2010` learns from, if this one has no trimap.
    """

    frame: Frame
    evidence: Evidence
    segmentation: Segmentation
    names: list[str] = field(default_factory=list)
    key: tuple[Frame, Evidence] | None = None


def segment_frame(
    frame: Frame, evidence: Evidence, model: Sam | None, progress: Progress, detected: Segmentation | None = None
) -> Segmentation:
    """The subjects, named, with their masks in every view. `detected` is `detect`'s result, if that is at hand."""
    progress.report(0, "finding the subject")
    detected = detected or detect(frame, evidence, model)
    free = (
        name
        for n in count(1)
        if (name := f"subject{n}") not in [subject.name.casefold() for subject in detected.subjects]
    )
    subjects = [replace(subject, name=subject.name or next(free)) for subject in detected.subjects]
    if not subjects:
        return detected
    progress.report(0.5, "segmenting each view")
    views = voting_views(frame, subjects)
    subjects = segmented(frame, evidence, model, subjects, views)
    agreement = _consistency(subjects, views)
    if len(subjects) == 1:
        checked = with_outliers(frame, evidence, model, subjects[0], agreement)
        if checked.outliers != subjects[0].outliers:
            subjects = segmented(frame, evidence, model, [checked], views)
            agreement = _consistency(subjects, views)
    result = Segmentation(
        subjects, detected.runners_up, agreement, unusable_clean_plates(frame, evidence, subjects, views)
    )
    rest = batches(frame.rig, views)
    for done, batch in enumerate(rest):
        progress.report(0.6 + 0.4 * done / len(rest), "segmenting each view")
        result = result.with_views(segment_views(frame, evidence, model, subjects, batch), batch)
    return result


def segment_views(
    frame: Frame, evidence: Evidence, model: Sam | None, subjects: list[Subject], views: Rig
) -> Segmentation:
    """The subjects' masks in further views, from the hulls and appearance that other views have given them."""
    subjects = segmented(frame, evidence, model, subjects, views)
    return Segmentation(
        subjects, [], _consistency(subjects, views), unusable_clean_plates(frame, evidence, subjects, views)
    )


def _consistency(subjects: list[Subject], views: Rig) -> dict[str, float]:
    """Each view's lowest consistency over the subjects."""
    each = [consistency(subject, (other for other in subjects if other is not subject), views) for subject in subjects]
    return {view: float(np.fmin.reduce([values[view] for values in each])) for view in views}


class Matting:
    """The mattes of a frame that has been segmented, a view at a time. Safe to share between threads.

    The papers' methods first do their work on all views together.
    """

    def __init__(self, solved: Solved, method: MethodName, depth: bool = False) -> None:
        self._solved, self._method, self._depth = solved, method, depth
        self._frame, self._subjects = solved.frame, solved.segmentation.subjects
        if method == "kim2016":
            from rigmatte.papers.kim2016 import method as kim2016  # slow to import

            self._cosegmented = kim2016.cosegmented(solved.frame, solved.evidence, solved.segmentation)
        elif method == "sarim2010":
            from rigmatte.papers.sarim2010 import method as sarim2010

            self._propagated = sarim2010.propagated(solved.frame, solved.evidence, solved.key)

    @cached_property
    def hulls(self) -> dict[str, Volume]:
        """Each subject's hull for output, by name."""
        return {subject.name: fine_hull(subject) for subject in self._subjects}

    def matte(self, view: str) -> Matte:
        """One view's matte at the plate's size, with a layer for each subject."""
        frame, camera = self._frame, self._frame.rig[view]
        names = dict.fromkeys([*self._solved.names, *(subject.name for subject in self._subjects)] or [DEFAULT_NAME])
        empty = Matte.empty(camera.height, camera.width, names)
        constraints = constraints_of(self._solved.evidence, self._subjects, view, camera)
        plate, alpha, trimap, background = frame.plate(view), empty.alpha, empty.trimap, None
        if frame.overview(view).blank:
            box = None
        elif self._method != "auto":
            alpha, trimap = self._by_paper(view, constraints)
            box = bounds(alpha > 0, SKIRT + 2) if alpha.any() else None
            background = box and self._background(view, camera.cropped(box))
        elif box := _matting_box(frame, self._subjects, view, constraints):
            region, crop = camera.cropped(box), window(box)
            odds = [subject.masks[view].on(region, cubic=True) for subject in self._subjects if view in subject.masks]
            background = self._background(view, region)
            built = background is not None and not self._solved.evidence.backgrounds[view].measured
            alpha[crop], trimap[crop] = estimate_alpha(
                frame.image(view, region),
                reduce(np.maximum, odds) if odds else np.full(alpha[crop].shape, -SURE, np.float32),
                constraints=None if constraints is None else constraints[crop],
                background=background,
                trust=np.full(alpha[crop].shape, _BUILT_TRUST, np.float32) if built else None,
            )
        if box is None:
            return replace(empty, depth=np.zeros_like(alpha) if self._depth else None)
        crop = window(box)
        clean = None if background is None else background * np.float32(frame.overview(view).white)
        empty.foreground[crop] = unmix(plate[crop], alpha[crop], clean)
        parts = visible_layers(self._subjects, view, camera.cropped(box), alpha[crop]) or {
            next(iter(names)): alpha[crop]
        }
        layers = Layers(alpha.shape, {name: (box, parts[name]) if name in parts else None for name in names})
        depth = subjects_depth(self.hulls, camera, layers) if self._depth else None
        return Matte(alpha, empty.foreground, trimap, layers, depth)

    def _background(self, view: str, region: Camera) -> Floats | None:
        usable = view not in self._solved.segmentation.set_aside
        return expected_background(self._frame, self._solved.evidence, view, region) if usable else None

    def _by_paper(self, view: str, constraints: Bytes | None) -> tuple[Floats, Bytes]:
        if self._method == "sarim2010":
            alpha, trimap = self._propagated[view]
        else:
            from rigmatte.papers.kim2016.method import alpha_of

            alpha, trimap = alpha_of(self._frame, view, self._cosegmented[view], constraints)
        if constraints is None:
            return alpha, trimap
        decided = constraints != UNKNOWN
        return np.where(decided, constraints == FOREGROUND, alpha), np.where(decided, constraints, trimap)


def _matting_box(frame: Frame, subjects: list[Subject], view: str, constraints: Bytes | None) -> Box | None:
    """The box of the subjects' masks and of what is painted in, with the context that matting needs."""
    camera, corners = frame.rig[view], [np.zeros((0, 2))]
    for mask in (subject.masks[view] for subject in subjects if view in subject.masks):
        if (mask.log_odds > 0).any():
            corners.append(transferred(np.reshape(bounds(mask.log_odds > 0), (2, 2)), mask.region, camera))
    if constraints is not None and (constraints == FOREGROUND).any():
        corners.append(np.reshape(bounds(constraints == FOREGROUND), (2, 2)))
    tight = box_around(np.concatenate(corners), camera)
    if tight is None:
        return None
    room = max(margin(np.ones((tight[3] - tight[1], tight[2] - tight[0]), bool)), SKIRT + 2)
    return box_around(np.reshape(tight, (2, 2)), camera, room)
