"""Choose one view's mask among SAM's answers, by what the other views say of it, and ask again where they disagree."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from rigmatte.arrays import Bools, Floats
from rigmatte.core.evidence import Click, Rectangle
from rigmatte.core.masks import area, bounds, components, dilated, innermost, opened, touching
from rigmatte.core.segmentation import SURE
from rigmatte.models.prompts import Encoded, Prompt
from rigmatte.models.sam import ANSWERS
from rigmatte.segmentation.tolerances import RING, ROUNDS
from rigmatte.segmentation.visual_hull import OthersHull

_QUALITY_COST = 0.08
"""What an answer of quality 0 costs, in areas of the subject."""
_BELIEF_COST = 0.5
"""What a pixel costs whose label the subject's appearance flatly contradicts, in pixels that the hull rules out."""
_TIE = 0.012
"""Answers whose costs differ by less, in areas of the subject, are averaged."""
_LEAST_FAULT = 0.002
"""The smallest blob or missing part that is worth a prompt, in areas of the subject."""
_THICKNESS = 0.012
"""The least radius of such a fault, in roots of that area."""
_GIVEN_QUALITY = 1.3
"""The quality of another tool's mask. It is above any answer's, so that it stands unless the other views object."""
_ALIKE = 0.22
"""The mean belief from which a part is missing. The other views also need whatever stands in front of the subject."""
_NEEDED = 0.03
"""The pixels of other views that only a pixel's ray explains, on average nearby, from which they need it."""
_DETECTED = 0.35
"""The belief, from -1 to 1, that a detected mask lends to a part that the other views need."""
_POINTS = 4
"""How many points on the subject join its box in a second prompt."""


@dataclass(frozen=True, eq=False)
class Guidance:
    """What is known of one subject in one view, as maps of the raster of SAM's answers.

    - `reference` is the mask so far, or the hull's silhouette.
    - `belief` runs from -1 to 1 by appearance.
    - `others` is the other views' hull, and None for a view whose camera is not trusted.
    - `ruled_out` is 1 where those views agree that the subject is not, and a half where only one says so.
    - `occluded` is where something else is known to be in front.
    - `box` and `clicks` are the user's. `given` are log-odds from another tool.
    """

    reference: Bools
    belief: Floats
    others: OthersHull | None
    ruled_out: Floats
    occluded: Bools
    box: Rectangle | None = None
    clicks: Sequence[Click] = ()
    given: Floats | None = None

    @property
    def area(self) -> int:
        return max(area(self.reference), 1)

    def cost(self, odds: Floats, quality: float) -> float:
        """How badly an answer fits, in areas of the subject."""
        mask = odds > 0
        wrong = np.where(
            mask,
            self.ruled_out + self.occluded - _BELIEF_COST * np.minimum(self.belief, 0),
            _BELIEF_COST * np.maximum(self.belief, 0) * (self.reference & ~self.occluded),
        )
        lost = 1 - self.others.support(mask | self.occluded) if self.others else 0
        return float(wrong.sum()) / self.area + lost + _QUALITY_COST * (1 - quality)


def prompted(seen: Encoded, guidance: Guidance, earlier: Floats | None) -> Floats:
    """A view's log-odds on the raster. `earlier` are those of the last round, which need not be asked for again."""
    clicks: list[Click] = []
    answers = [] if earlier is None else [(earlier, 1.0)]
    if guidance.given is not None:
        answers.append((guidance.given, _GIVEN_QUALITY))
    if earlier is None:
        box, points = _first_prompts(guidance)
        prompts = [Prompt(box), Prompt(box, points)]
        answers += zip(*seen.ask(prompts), strict=True)
    best, cost = _best(answers, guidance)
    doubted = (guidance.ruled_out > 0) | (guidance.belief < -2 * _ALIKE)
    for _ in range(ROUNDS):
        blobs, parts = _faults((best > 0) & doubted, guidance), _missing(best > 0, guidance)
        faults = [(*innermost(fault), inside) for found, inside in ((blobs, False), (parts, True)) for fault in found]
        if not faults:
            break
        clicks += faults
        whole = guidance.box or bounds(np.any([(best > 0) & ~np.any(blobs, axis=0), *parts], axis=0))
        # A part is also asked for alone, since SAM will not take a pot and its plant for one thing.
        alone = [Prompt(bounds(part), [(*innermost(part), True)]) for part in parts]
        odds, quality = seen.ask([Prompt(whole, clicks), *alone])
        before = cost
        best, cost = _best([*answers, *zip(odds[:ANSWERS], quality[:ANSWERS], strict=True)], guidance)
        for start in range(ANSWERS, len(odds), ANSWERS):
            joined = [(np.maximum(best, odds[i]), 1 - (1 - quality[i]) / 3) for i in range(start, start + ANSWERS)]
            best, cost = _best([(best, 1.0), *joined], guidance, 0)
        answers = [(best, 1.0)]
        if cost > before - _TIE:
            break
    return best


def clicked(seen: Encoded, odds: Floats, guidance: Guidance) -> Floats:
    """Log-odds in which each click that they contradict has changed one connected region around it, and no more.

    SAM offers the regions: what changes when the click joins the box, and what the click alone points at.
    """
    for x, y, inside in guidance.clicks:
        mask, at = odds > 0, (int(y), int(x))
        if mask[at] == inside:
            continue
        box = guidance.box or bounds(mask | _dot(mask.shape, at))
        answers = seen.ask([Prompt(box, [(x, y, inside)]), Prompt(None, [(x, y, True)])])[0]
        sign = 1 if inside else -1
        # Each offer is positive where it would change the mask. The last is what was no surer than the clicked pixel.
        offers = [*(sign * answers[:ANSWERS]), *answers[ANSWERS:], sign * odds - sign * odds[at] + 1]
        regions = [touching((offer > 0) & (mask != inside), _dot(mask.shape, at)) for offer in offers]
        merit = sign * (guidance.belief - guidance.ruled_out) + 0.5 - np.abs(odds) / SURE
        best = max(
            range(len(offers)), key=lambda index: merit[regions[index]].sum() if regions[index].any() else -np.inf
        )
        offered = sign * np.maximum(sign * odds, 2 * offers[best])
        odds = np.where(dilated(regions[best], 1), offered, odds)
    return odds


def _dot(shape: tuple[int, ...], at: tuple[int, int]) -> Bools:
    dot = np.zeros(shape, bool)
    dot[at] = True
    return dot


def fused(odds: Floats, guidance: Guidance) -> Floats:
    """Log-odds with what the other views add, which settles the parts that SAM is unsure of."""
    needed = _needed((odds > 0) | guidance.occluded, guidance.others)
    said = guidance.belief + np.minimum(needed / (2 * _NEEDED), 3) - 2 * guidance.ruled_out
    return (odds + said * ~guidance.occluded).astype(np.float32)


def corroborated(belief: Floats, detected: Bools, others: OthersHull) -> Floats:
    """A belief that accepts the parts of the mask which a view was `detected` with, if the other views need them.

    A part that few views show, such as a face, looks unlike the subject to a classifier that was fitted to the rest.
    """
    needed = dilated(_needed(detected & (belief > 0), others) > _NEEDED, RING)
    return np.where(detected & needed, np.maximum(belief, _DETECTED), belief)


def _needed(mask: Bools, others: OthersHull | None) -> Floats:
    """The pixels of other views that only the rays near each pixel outside a mask explain."""
    return cv2.blur(others.needed(mask), (2 * RING - 1,) * 2) if others else np.zeros(mask.shape, np.float32)


def without_blobs(odds: Floats, guidance: Guidance) -> Floats:
    """Log-odds without the blobs that SAM would not give up."""
    mask = odds > 0
    cut = np.any([np.zeros_like(mask), *_faults(mask & (guidance.ruled_out == 1), guidance)], axis=0)
    cut = dilated(cut, 2) & (guidance.ruled_out > 0)
    count, labels = cv2.connectedComponents((mask & ~cut).view(np.uint8))
    sizes = np.bincount(labels.ravel(), minlength=count)
    merits = np.bincount(labels.ravel(), (guidance.belief - guidance.ruled_out).ravel(), count)
    islands = (merits < 0) & (sizes < sizes[1:].max(initial=0))
    islands[0] = False
    return np.where(cut | dilated(islands[labels], 1) & ~(mask & ~islands[labels]), np.minimum(odds, -SURE / 3), odds)


def _first_prompts(guidance: Guidance) -> tuple[Rectangle, list[Click]]:
    """The box of what is likely to be the subject, and points spread over what surely is."""
    likely = guidance.reference & (guidance.ruled_out < 1) & (guidance.belief > -0.5)
    if guidance.others:
        likely |= guidance.others.silhouette & (guidance.ruled_out == 0) & (guidance.belief > 0.5)
    likely = opened(likely, 1) if opened(likely, 1).any() else guidance.reference
    depth = cv2.distanceTransform(np.pad(likely & (guidance.belief > 0), 1).view(np.uint8), cv2.DIST_L2, 3)[1:-1, 1:-1]
    rows, columns = np.indices(depth.shape)
    points, gaps = [], np.full(depth.shape, float(max(depth.shape)))
    for _ in range(_POINTS if depth.any() else 0):
        y, x = divmod(int((np.sqrt(depth) * gaps).argmax()), depth.shape[1])
        points.append((x + 0.5, y + 0.5, True))
        gaps = np.minimum(gaps, np.hypot(columns - x, rows - y))
    return guidance.box or bounds(likely), points


def _best(answers: Sequence[tuple[Floats, float]], guidance: Guidance, tie: float = _TIE) -> tuple[Floats, float]:
    costs = np.array([guidance.cost(*answer) for answer in answers])
    tied = [odds for (odds, _), cost in zip(answers, costs, strict=True) if cost <= costs.min() + tie]
    return np.mean(tied, axis=0), float(costs.min())


def _missing(mask: Bools, guidance: Guidance) -> list[Bools]:
    """Parts that the other views need, or that look like the subject and lie where it may be."""
    wanted = (guidance.belief > 0) & guidance.reference
    if guidance.others:
        needed = _needed(mask | guidance.occluded, guidance.others) > _NEEDED
        wanted = guidance.others.silhouette & (
            guidance.belief > np.where(needed, 0, np.where(guidance.reference, 0.5, 1))
        )
    parts = _faults(wanted & ~mask & ~guidance.occluded & (guidance.ruled_out < 1), guidance)
    return [part for part in parts if guidance.belief[part].mean() > _ALIKE]


def _faults(region: Bools, guidance: Guidance) -> list[Bools]:
    thick = opened(region, max(_THICKNESS * guidance.area**0.5, 1))
    return [part for part in components(thick, 2) if np.count_nonzero(part) > _LEAST_FAULT * guidance.area]
