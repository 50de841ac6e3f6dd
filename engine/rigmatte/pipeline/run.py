"""Run jobs on files: solve the frames that are not current, and write their mattes, a contact sheet and a report."""

import logging
from pathlib import Path

from rigmatte.arrays import Array
from rigmatte.diagnostics.frame_doubts import frame_doubts
from rigmatte.errors import explaining
from rigmatte.files import sheet
from rigmatte.files.frames import FrameNumber
from rigmatte.files.naming import some
from rigmatte.files.report import MatteSummary, Report
from rigmatte.files.results import Results
from rigmatte.job import Job
from rigmatte.parallel import each, sharing
from rigmatte.pipeline.open_job import Location, OpenJob
from rigmatte.pipeline.plans import Planner
from rigmatte.pipeline.prepare import planner_for
from rigmatte.pipeline.solve_frame import Matting
from rigmatte.progress import Listener, Progress, never_back

_PREPARING = 0.15
"""The share of a shot's progress that its shared work takes."""


@explaining()
def run(job: Job | Location, *, threads: int | None = None, progress: Listener | None = None) -> list[Path]:
    """Solve a job, or the job file at a path, and return the mattes' paths. Frames that are current are skipped.

    A frame without the subject gets empty mattes, unless that is so of the whole shot.
    """
    whole, warn = Progress(progress and never_back(progress)), logging.getLogger("rigmatte").warning
    with sharing(threads):
        opened = OpenJob(job)
        shot, planner = opened.shot, planner_for(opened)
        results = Results.of(opened.job, "sam" if opened.weights else "none")
        plates = [plate for number in shot.chosen for plate in shot.plates(number) if not plate.dropped]
        for warning in shot.warnings + results.check(plates, shot.inputs, opened.job.frames is None):
            warn(warning)
        report = Report(opened.job.out, opened.cache, shot.views, shot.frames, opened.job_key)
        share = _PREPARING * (len(shot.frames) > 1)
        planner.prepare(whole.between(0, share))

        def solve(index: int, number: FrameNumber) -> set[Path]:
            prefix = "" if number is None else f"frame {number}: "
            part = whole.between(share, 1).between(index / len(shot.chosen), (index + 1) / len(shot.chosen), prefix)
            return _solve_frame(planner, results, report, number, index == len(shot.chosen) // 2, part)

        unusable = each(solve, range(len(shot.chosen)), shot.chosen, most=opened.frames_at_once)
        if names := sorted(map(str, set().union(*unusable))):
            warn(f"Set aside clean plates that do not show their view's empty set: {some(names)}.")
        for warning in results.leftovers(plates, shot.chosen, opened.job.frames is None) + report.finish(shot.chosen):
            warn(warning)
    whole.report(1, "done")
    return [results.paths(plate)[0] for plate in plates]


def _solve_frame(
    planner: Planner, results: Results, report: Report, number: FrameNumber, shown: bool, progress: Progress
) -> set[Path]:
    """Solve and write a frame unless it is current. Returns the clean plates that were set aside."""
    opened = planner.opened
    plates, stamp = opened.plates(number), planner.stamp(number)
    if (
        not results.is_due([*plates.values()], stamp)
        and report.keep(number, stamp)
        and (not shown or results.sheet.exists())
    ):
        progress.report(1, "unchanged")
        return set()
    progress.report(0, "reading plates")
    solved = planner.segment(number, progress.between(0, 0.7))
    on_sheet = {opened.shot.views[index] for index in sheet.shown(len(plates))} if shown else set()
    matting = Matting(solved, opened.job.method, "depth" in opened.job.outputs.layers)
    hulls = results.write_hulls(number, matting.hulls if opened.job.outputs.hull else {}, stamp)
    rows: dict[str, Array] = {}
    summaries: dict[str, MatteSummary] = {}

    def finish(view: str) -> None:
        progress.report(0.7 + 0.3 * len(summaries) / len(plates), "solving alpha")
        image, matte = solved.frame.plate(view), matting.matte(view)
        results.write(plates[view], matte, image, stamp, hulls)
        if not plates[view].dropped:
            summaries[view] = MatteSummary.of(matte)
        if view in on_sheet:
            rows[view] = sheet.sheet_row(str(plates[view].name), image, matte)

    each(finish, plates, most=solved.frame.at_once)
    doubts = (
        frame_doubts(solved.frame, solved.evidence, solved.segmentation) if opened.job.method != "sarim2010" else []
    )
    report.add(number, stamp, doubts, summaries, solved.segmentation.consistency)
    if shown:
        results.write_sheet([rows[view] for view in plates if view in rows])
    return {clean.path for view in solved.segmentation.set_aside if (clean := plates[view].clean)}
