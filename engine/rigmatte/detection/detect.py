"""From a frame and its evidence to its subjects, each with a hull and coarse masks."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from rigmatte.core.evidence import Evidence, ViewHints
from rigmatte.core.frame import Frame
from rigmatte.core.rig import Rig
from rigmatte.core.segmentation import Mask, Segmentation, Subject
from rigmatte.core.voxels import Volume
from rigmatte.detection.grouping import Group, groups_of, union
from rigmatte.detection.identity import SAME, affinity, assigned, descriptor_of
from rigmatte.detection.pointing import corrected, distance_from, needs_search, pointed_at, selects, thumbnail_of
from rigmatte.detection.search import Search
from rigmatte.models.sam import Sam
from rigmatte.parallel import by_name
from rigmatte.segmentation.hint_prompts import clicks_in
from rigmatte.segmentation.tolerances import LEAST_SCORE, PARTLY, VOXELS
from rigmatte.segmentation.visual_hull import carved, grid_around

SEARCHED_VIEWS = 8
"""How many views are searched, beside as many again that have hints. The rest get their masks from the hull."""
DEFAULT_NAME = "subject1"
"""The name of a subject that is alone, or that hints without a name point at."""
_RUNNERS_UP = 4
"""How many objects that were not chosen are kept, and offered to a subject that is tracked."""


def detect(frame: Frame, evidence: Evidence, model: Sam | None) -> Segmentation:
    """The subjects that hints point at, and those that are tracked from other frames; with neither, all that stand out.

    Subjects that the user did not name, and that no other frame knows, have no name yet.
    """
    if (search := search_of(frame, evidence, model)) is None:
        return Segmentation([])
    hinted = (
        (view, said) for hints in evidence.hints.values() for view, said in hints.items() if view not in search.rig
    )
    wanted = [view for view, said in hinted if needs_search(search, frame.rig, view, said)]
    search = search_of(frame, evidence, model, wanted) or search
    chosen = {name: hints for name, hints in evidence.hints.items() if name or selects(hints)}
    pointed = {name: pointed_at(search, frame.rig, hints) for name, hints in chosen.items()}
    groups = [(name, group) for name, group in pointed.items() if group]
    if evidence.expected:
        expected = [s for s in evidence.expected if s.name not in [name or DEFAULT_NAME for name, _ in groups]]
        groups += _tracked(search, expected, [subject_of(search, *pair) for pair in groups])
    elif not any(map(selects, chosen.values())) and not groups:
        groups = [("", group) for group in search.subjects] or _filling_room(search, evidence)
    if "" in evidence.hints and "" not in chosen:
        groups = _with_corrections(search, frame.rig, evidence.hints[""], groups)
    subjects = [subject_of(search, *pair) for pair in groups if pair[1]]
    if chosen or evidence.expected:
        return Segmentation(subjects)
    others = [group for group in groups_of(search.objects, search.rig) if group not in search.subjects]
    runners_up = [subject_of(search, "", group) for group in others[:_RUNNERS_UP] if group[0].score > LEAST_SCORE]
    return Segmentation(subjects, runners_up)


def search_of(frame: Frame, evidence: Evidence, model: Sam | None, wanted: Iterable[str] = ()) -> Search | None:
    """The search of a spread of views and of some that are `wanted`; None if too few are not blank."""
    usable, blank = frame.rig, ["?"]
    while blank:
        views = usable.only([*usable.spread(SEARCHED_VIEWS), *usable.only(wanted).spread(SEARCHED_VIEWS)])
        blank = [view for view, overview in by_name(frame.overview, views).items() if overview.blank]
        usable = usable.only(set(usable) - set(blank))
    if len(views) < min(len(frame.rig), 2):
        return None
    return frame.remember(("search", *views), lambda: Search(frame, views, evidence, model))


def subject_of(search: Search, name: str, group: Group) -> Subject:
    masks, hull = union(group), Volume.union([this.hull for this in group], VOXELS)
    carving = carved(grid_around(hull, 2 * VOXELS), search.rig.only(masks), masks, group[0].candidate.occluded)
    return Subject(
        name,
        carving.solid() or hull,
        {view: Mask.hard(search.rig[view], mask) for view, mask in masks.items()},
        descriptor_of(search.proposer.thumbnails, masks),
        group[0].score,
        fit=group[0].terms["consistency"] * group[0].terms["presence"],
    )


def _tracked(search: Search, expected: Sequence[Subject], taken: Sequence[Subject]) -> list[tuple[str, Group]]:
    """Each expected subject as a group, an object, or the answer to its last hull, whichever is most like it."""
    if not expected:
        return []
    lifted = [search.proposer.lifted(subject.hull, {}) for subject in expected]
    singles = [[this] for this in (*search.objects[: 2 * _RUNNERS_UP], *lifted) if this and this.score > LEAST_SCORE]
    groups = [*search.subjects, *groups_of(search.objects, search.rig)[:_RUNNERS_UP], *singles]
    options = [(group, subject_of(search, "", group)) for group in groups]
    # Whole subjects are shared out first, so that neighbours who look alike do not both take the nearer one.
    shared = assigned(expected, [found for _, found in options[: len(search.subjects)]])
    owners = {id(options[row][1]): expected[column] for row, column in shared.items()}
    result, taken = [], list(taken)
    for subject in sorted(expected, key=lambda subject: subject not in owners.values()):
        foreign = [*taken, *(found for _, found in options if owners.get(id(found), subject) is not subject)]
        free = [option for option in options if not any(_overlap(option[1], other) for other in foreign)]
        best = max(free, key=lambda option: affinity(subject, option[1]) * option[1].score ** 0.5, default=None)
        if best and affinity(subject, best[1]) > SAME:
            result.append((subject.name, best[0]))
            taken.append(best[1])
    return result


def _overlap(one: Subject, other: Subject) -> bool:
    return bool(max(one.hull.holds(other.hull.points).mean(), other.hull.holds(one.hull.points).mean()) > PARTLY)


def _filling_room(search: Search, evidence: Evidence) -> list[tuple[str, Group]]:
    """The user's 3D box says that something is there, so the best object in it will do."""
    return [("", group) for group in groups_of(search.objects, search.rig)[:1] if evidence.room is not None]


def _with_corrections(
    search: Search, rig: Rig, hints: Mapping[str, ViewHints], groups: list[tuple[str, Group]]
) -> list[tuple[str, Group]]:
    """Apply strokes that name no subject: each view's to the subject that they are nearest to."""
    groups = groups or [("", [])]
    for view in hints:
        camera = thumbnail_of(search, rig, view)
        clicks = clicks_in(hints[view], rig[view], camera)
        gaps = [min((distance_from(group, view, camera, click) for click in clicks), default=0) for _, group in groups]
        name, group = groups[nearest := int(np.argmin(gaps))]
        groups[nearest] = name, corrected(search, rig, {view: hints[view]}, group)
    return groups
