"""Examine a job's rig without matting it: does each camera show the subject where the others put it?"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from rigmatte.core.evidence import Evidence
from rigmatte.core.frame import Frame
from rigmatte.core.segmentation import Segmentation
from rigmatte.diagnostics import sync
from rigmatte.diagnostics.camera_faults import fault_of, is_certain
from rigmatte.diagnostics.frame_doubts import fits_poorly
from rigmatte.diagnostics.outlier_views import FEWEST_VIEWS
from rigmatte.diagnostics.silhouette_consistency import DISAGREES, disagreeing
from rigmatte.errors import InputError, NoSharedVolumeError, explaining
from rigmatte.files import overlay
from rigmatte.files.frames import FrameNumber
from rigmatte.files.writing import check_writable, write_picture
from rigmatte.job import Job, ViewSettings
from rigmatte.parallel import each, sharing
from rigmatte.pipeline.open_job import Location, OpenJob, frame_of
from rigmatte.pipeline.plans import StillSubject
from rigmatte.pipeline.solve_frame import segment_frame, segment_views
from rigmatte.progress import Listener, Progress, never_back

_SAMPLES = 5
"""How many frames, spread over the whole shot, are examined."""
_REMEDIES = {
    "misaligned": "Calibrate it again, or check that it is in sync",
    "flipped": "Turn the plate or the camera",
    "swapped": "Exchange their plates",
    "disagrees": "Check that it is the right plate, with a clear view of the subject",
}


@dataclass(frozen=True)
class Verdict:
    """`state` is a word or two, and `detail` a sentence with any remedy."""

    view: str
    ok: bool
    state: str
    detail: str


@dataclass(frozen=True)
class Checked:
    """`picture` shows the subject's volume over each plate."""

    views: list[Verdict]
    picture: Path
    warnings: list[str]

    @property
    def ok(self) -> bool:
        return all(verdict.ok for verdict in self.views)


@dataclass(frozen=True, eq=False)
class _Sample:
    """One frame, segmented. `trouble` says why it has no subject."""

    number: FrameNumber
    frame: Frame
    segmentation: Segmentation
    trouble: str


@explaining()
def check(job: Job | Location, *, threads: int | None = None, progress: Listener | None = None) -> Checked:
    """Judge each camera of a job, or of the job file at a path, and write `check.png` in its output folder.

    A faulty rig gives a result that is not `ok`. Only a job that cannot be read raises.
    """
    whole = Progress(progress and never_back(progress))
    with sharing(threads):
        opened = OpenJob(job, only_viewed=True)
        picture = opened.job.out.absolute() / overlay.NAME
        check_writable([picture])
        samples = _samples(opened, whole.between(0, 0.8))
        samples = [sample for sample in samples if sample.segmentation.subjects] or samples  # it may come and go
        verdicts = {view: _overall(samples, view) for view in samples[0].frame.rig}
        whole.report(0.8, "comparing frames")
        if late := _out_of_sync(opened, samples):
            verdicts[late.view] = late
        whole.report(0.95, "drawing the volume")
        shown = min(samples, key=lambda sample: sum(_verdict(sample, view).ok for view in verdicts))
        hulls = [subject.hull for subject in shown.segmentation.subjects]
        labels = [(f"{verdict.view}: {verdict.state}", verdict.ok) for verdict in verdicts.values()]
        write_picture(picture, overlay.drawn(shown.frame, labels, hulls))
    whole.report(1, "done")
    warnings = list(opened.shot.warnings)
    if all(verdict.ok for verdict in verdicts.values()) and all(fits_poorly(s.segmentation) for s in samples):
        warnings.append(
            "No one view stands out, but their outlines fit the cameras poorly. Two plates may be swapped, or the "
            "calibration coarse. Look at the picture."
        )
    return Checked(list(verdicts.values()), picture, warnings)


def _samples(opened: OpenJob, progress: Progress) -> list[_Sample]:
    """Frames with hints, then a spread of the rest; or for a still subject, the frames that act as its rig."""

    def sampled(number: FrameNumber, frame: Frame, evidence: Evidence, part: Progress) -> _Sample:
        model = opened.model
        try:
            return _Sample(number, frame, segment_frame(frame, evidence, model, part), str(opened.no_subject(frame)))
        except NoSharedVolumeError as error:
            return _Sample(number, frame, Segmentation([]), str(error))

    if opened.job.still_subject and len(opened.shot.frames) > 1:
        return [sampled(None, *StillSubject(opened).as_rig(), progress)]
    chosen = opened.shot.chosen
    spread = [chosen[len(chosen) * (2 * n + 1) // (2 * _SAMPLES)] for n in range(_SAMPLES)]
    numbers = list(dict.fromkeys([*[number for number in opened.hinted if number in chosen][:2], *spread]))
    parts = (
        progress.between(done / len(numbers), (done + 1) / len(numbers), "" if number is None else f"frame {number}: ")
        for done, number in enumerate(numbers)
    )
    return [sampled(n, opened.frame(n), opened.evidence(n), part) for n, part in zip(numbers, parts, strict=True)]


def _overall(samples: Sequence[_Sample], view: str) -> Verdict:
    """Someone may just have walked past a camera, so a fault must show on two frames if there are two."""
    verdicts = [_verdict(sample, view) for sample in samples]
    failed = [verdict for verdict in verdicts if not verdict.ok]
    if len(failed) >= min(len(samples), 2):
        return max(failed, key=lambda verdict: sum(other.state == verdict.state for other in failed))
    if failed:
        number = samples[verdicts.index(failed[0])].number
        return Verdict(view, True, "ok", f"It agrees with the other views, though not at frame {number}.")
    return verdicts[0]


def _verdict(sample: _Sample, view: str) -> Verdict:
    subjects, rig = sample.segmentation.subjects, sample.frame.rig
    if sample.frame.overview(view).blank:
        return Verdict(view, False, "blank", "Its plate is one flat colour.")
    if not subjects:
        return Verdict(view, False, "no subject", sample.trouble)
    if len(rig) < FEWEST_VIEWS:
        detail = f"A subject was found, but it takes {FEWEST_VIEWS} views to single one out. Look at the picture."
        return Verdict(view, True, "unchecked", detail)
    consistency = sample.segmentation.consistency.get(view, np.nan)
    if view in subjects[0].outliers or view in disagreeing(sample.segmentation.consistency):
        fault = fault_of(subjects[0], rig, view)
        if view in subjects[0].outliers or consistency < DISAGREES or is_certain(fault, subjects[0], rig, view):
            detail = f"{fault.reason[0].upper()}{fault.reason[1:]}. {_REMEDIES[fault.kind]}."
            return Verdict(view, False, fault.kind, detail)
        return Verdict(view, True, "ok", f"Its consistency is only {consistency:.2f}. Part may be hidden.")
    if np.isnan(consistency):
        return Verdict(view, True, "out of frame", "It sees little or none of the subject, so it cannot be judged.")
    return Verdict(view, True, "ok", f"It agrees with the other views (consistency {consistency:.2f}).")


def _out_of_sync(opened: OpenJob, samples: Sequence[_Sample]) -> Verdict | None:
    """The view that is most clearly out of step. It drags the hull with it, so it must be mended first."""
    samples = [sample for sample in samples if sample.segmentation.subjects and sample.number is not None]
    if not samples or len(samples[0].frame.rig) < FEWEST_VIEWS:
        return None
    low: dict[str, list[_Sample]] = {}
    for sample in samples:
        for view in disagreeing(sample.segmentation.consistency):
            low.setdefault(view, []).append(sample)
    for view, failed in low.items():
        failed.sort(key=lambda sample: sample.segmentation.consistency[view])
    suspects = [view for view in low if len(low[view]) >= min(len(samples), 2)]
    suspects = sorted(suspects, key=lambda view: low[view][0].segmentation.consistency[view])[:2]
    best = {view: _best_lag(opened, low[view][:3], view) for view in suspects}
    if not any(gain for _, gain in best.values()):
        return None
    view = max(best, key=lambda view: best[view][1])
    lag = best[view][0]
    offset = lag + opened.job.views.get(view, ViewSettings()).offset
    detail = f"Its plates from {abs(lag)} frame{'s' * (abs(lag) > 1)} {'later' if lag > 0 else 'earlier'} fit better."
    return Verdict(view, False, "out of sync", f"{detail} Set its offset to {offset} in the job.")


def _best_lag(opened: OpenJob, samples: Sequence[_Sample], view: str) -> tuple[int, float]:
    """The offset at which a view best fits the first of some samples, and what it gains over them all."""
    tried = zip(sync.LAGS, each(lambda lag: _shifted(opened, samples[0], view, lag), sync.LAGS), strict=True)
    first = {lag: value for lag, value in tried if value is not None}
    if not first:
        return 0, 0
    lag = sync.likeliest_lag(first)
    values = [first[lag], *(_shifted(opened, sample, view, lag) for sample in samples[1:])]
    pairs = [(s.segmentation.consistency[view], v) for s, v in zip(samples, values, strict=True) if v is not None]
    return lag, sync.gain_of(*zip(*pairs, strict=True))


def _shifted(opened: OpenJob, sample: _Sample, view: str, lag: int) -> float | None:
    """A view's consistency with its plate from `lag` frames later, or None if there is no such plate."""
    subjects = [
        replace(
            subject,
            masks={other: mask for other, mask in subject.masks.items() if other != view},
            occluded={other: mask for other, mask in subject.occluded.items() if other != view},
            outliers=tuple(other for other in subject.outliers if other != view),
        )
        for subject in sample.segmentation.subjects
    ]
    with suppress(InputError):
        plate = opened.shot.plate(opened.shot.views.index(view), (sample.number or 0) + lag)
        frame = frame_of(opened.plates(sample.number) | {view: plate})
        found = segment_views(frame, Evidence(), opened.model, subjects, frame.rig.only([view]))
        return float(np.nan_to_num(found.consistency[view]))
    return None
