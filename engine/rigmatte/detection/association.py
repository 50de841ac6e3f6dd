"""Match proposals across views by triangulating their centroids."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from rigmatte.arrays import Bools, Doubles
from rigmatte.core.rig import Rig
from rigmatte.core.voxels import Projection
from rigmatte.detection.capture_volume import DEPTHS, LEAST_PARALLAX, baseline_of
from rigmatte.detection.proposals import Proposals
from rigmatte.detection.seeds import Admits
from rigmatte.segmentation.tolerances import LEAST_SCORE, MOSTLY, POINTS, SIZE_SPREAD, WHOLE_AREAS

_MOST_PAIRS = 1500
"""How many pairs, the most alike first, are tried against all views."""


@dataclass(frozen=True, eq=False)
class Match:
    """One proposal's index for each of some views, and where in the world their `centre` is."""

    centre: Doubles
    chosen: dict[str, int]


def associate(
    rig: Rig,
    pools: Mapping[str, Proposals],
    admits: Admits,
    largest: float,
    most: int,
    known: Sequence[Mapping[str, Bools]] = (),
) -> list[Match]:
    """Up to `most` matches at points that `admits` accepts, best first.

    `largest` limits the root of a silhouette's area, in world units.

    None shares most of its masks with another, or with an object that is `known`.
    Each pair of proposals whose rays meet predicts a place and a size in every view. A proposal's affinity is how well
    it fits those and the pair's appearance.
    """
    rig = rig.only(view for view, pool in pools.items() if len(pool.masks))
    rays = {view: camera.rays(pools[view].centroids) for view, camera in rig.items()}
    angles = {view: np.sqrt(pools[view].areas / np.prod(camera.focal)) for view, camera in rig.items()}
    looks = {view: pools[view].looks for view in rig}
    found = []
    for a, b in combinations(rig, 2):
        offset, cosine = rig[b].position - rig[a].position, rays[a] @ rays[b].T
        along_a, along_b = (rays[a] @ offset)[:, None], (rays[b] @ offset)[None]
        sine2 = np.maximum(1 - cosine**2, 1e-12)
        depth_a, depth_b = (along_a - cosine * along_b) / sine2, (cosine * along_a - along_b) / sine2
        i, j = np.nonzero((depth_a > 0) & (depth_b > 0) & (sine2 > LEAST_PARALLAX**2))
        ends = rig[a].position + rays[a][i] * depth_a[i, j, None], rig[b].position + rays[b][j] * depth_b[i, j, None]
        sizes = angles[a][i] * depth_a[i, j], angles[b][j] * depth_b[i, j]
        size = np.sqrt(sizes[0] * sizes[1])
        fit = _fit(np.linalg.norm(ends[0] - ends[1], axis=1) / size / 2, np.sqrt(sizes[0] / sizes[1]))
        i, j, near = i[fit > 0.5], j[fit > 0.5], fit > 0.5
        merit = fit[near] * (looks[a][i] * looks[b][j]).sum(axis=1) * pools[a].quality[i] * pools[b].quality[j]
        found.append((((ends[0] + ends[1]) / 2)[near], size[near], (looks[a][i] + looks[b][j]) / 2, merit))
    if not found:
        return []
    centres, sizes_, colours, merit = (np.concatenate(column) for column in zip(*found, strict=True))
    inside = admits(centres) & (sizes_ < largest)
    centres, size, colours = centres[inside], sizes_[inside], colours[inside]

    kept = np.argsort(-merit[inside], kind="stable")[:_MOST_PAIRS]
    centres, size, colours = centres[kept], size[kept], colours[kept]

    best, affinities = np.zeros((len(centres), len(rig)), int), np.zeros((len(centres), len(rig)))
    for column, (view, camera) in enumerate(rig.items()):
        pool, spans = pools[view], (size * camera.pixels_per_unit(centres))[:, None]
        offsets = np.nan_to_num(camera.project(centres), nan=np.inf)[:, None] - pool.centroids
        fits = _fit(np.hypot(offsets[..., 0], offsets[..., 1]) / spans, np.sqrt(pool.areas) / spans)
        fits *= (colours @ looks[view].T).clip(0) ** 2 * pool.quality
        best[:, column], affinities[:, column] = fits.argmax(axis=1), fits.max(axis=1)

    best[affinities < np.maximum(LEAST_SCORE / 2, affinities.max(axis=1, initial=0, keepdims=True) / 3)] = -1
    scores = affinities.sum(axis=1) * ((best >= 0).sum(axis=1) >= 2)
    for masks in known:
        same = np.zeros(len(scores))
        for column, view in enumerate(rig):
            if view in masks:
                shared = pools[view].overlaps(masks[view])
                alike = shared > MOSTLY * (pools[view].areas + np.count_nonzero(masks[view]) - shared)
                same += np.append(alike, False)[best[:, column]]
        scores[2 * same >= (best >= 0).sum(axis=1)] = 0
    matches: list[Match] = []
    while len(matches) < most and scores.any():
        top = int(scores.argmax())
        matches.append(Match(centres[top], {view: int(i) for view, i in zip(rig, best[top], strict=True) if i >= 0}))
        scores[2 * ((best == best[top]) & (best >= 0)).sum(axis=1) >= (best >= 0).sum(axis=1)] = 0
    return matches


def _fit(distance: Doubles, ratio: Doubles) -> Doubles:
    """A Gaussian, from 0 to 1, of a distance in roots of the area and of a ratio of such roots."""
    return np.exp(-0.5 * (distance**2 + np.log(ratio) ** 2) / SIZE_SPREAD**2)


def enclosing(part: Mapping[str, Bools], centre: Doubles, pools: Mapping[str, Proposals]) -> Match | None:
    """The match of each view's best proposal that holds a part and is a few times its size.

    The centroids of a whole are poor guides where the frames crop it, or its limbs point at the cameras.
    """
    chosen = {}
    for view, mask in part.items():
        pool, size = pools[view], np.count_nonzero(mask)
        holds = (
            (pool.overlaps(mask) > MOSTLY * size)
            & (pool.areas > WHOLE_AREAS[0] * size)
            & (pool.areas < WHOLE_AREAS[1] * size)
        )
        if holds.any():
            chosen[view] = int((holds * pool.quality).argmax())
    return Match(centre, chosen) if len(chosen) >= 2 else None


def leftover(
    rig: Rig, pools: Mapping[str, Proposals], alike: Mapping[str, Bools], occluded: Mapping[str, Bools], admits: Admits
) -> Match | None:
    """The match for something in the pixels that look `alike` the known subjects, and that they hide in most views.

    Its clearest proposal gives a ray. On that it lies where the other views show such proposals, or are `occluded`.
    """
    merits = {
        view: pool.quality * np.sqrt(pool.areas) * (pool.overlaps(alike[view]) > 0.5 * pool.areas)
        for view, pool in pools.items()
    }
    best = {view: int(merit.argmax()) for view, merit in merits.items() if merit.any()}
    if len(best) < 2:
        return None
    first = max(best, key=lambda view: merits[view].max())
    origin, pixels = rig[first].position, np.argwhere(pools[first].masks[best[first]])
    rays = rig[first].rays(pixels[:: len(pixels) // POINTS + 1, ::-1] + 0.5)
    depths = baseline_of(rig) * np.geomspace(*DEPTHS, 2 * POINTS)
    points = origin + depths[:, None, None] * rays
    support = np.zeros(len(depths))
    for view in (view for view in rig if view != first):
        votes = np.where(occluded.get(view, False), 0.5, alike[view])
        support += (
            Projection.of(rig[view], points.reshape(-1, 3), 0).lookup(votes, 0.5).reshape(len(depths), -1).mean(axis=1)
        )
    support *= admits(points.mean(axis=1))
    there, chosen = points[support.argmax()], {first: best[first]}
    for view in (view for view in best if view != first):
        pixels = Projection.of(rig[view], there, 0).pixels
        hits = pools[view].masks.reshape(len(merits[view]), -1)[:, pixels[pixels >= 0]].sum(axis=1) * (merits[view] > 0)
        chosen |= {view: int((hits * pools[view].quality).argmax())} if hits.any() else {}
    return Match(there.mean(axis=0), chosen) if support.any() and len(chosen) >= 2 else None
