"""How the subject and its background look, place by place, as histograms of codes.

A view's foreground model comes from the other views, at the same places in space, and from its own core, so that it
cannot talk itself into a mistake at the outline. Its background model is its own, from the picture nearby.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from rigmatte.arrays import Array
from rigmatte.parallel import each
from rigmatte.stages.codes import Codebook, sample
from rigmatte.stages.histograms import look_up, shares, spread, tally
from rigmatte.stages.lessons import Lesson
from rigmatte.stages.voxels import Sight


@dataclass(frozen=True, eq=False)
class Channel:
    """One description of every view's pixels. `shaded` holds the codes that they would have in shadow."""

    book: Codebook
    codes: list[Array]
    shaded: list[Array] | None

    @staticmethod
    def learn(features: Sequence[Array], masks: Sequence[Array], shaded: Sequence[Array] | None = None) -> "Channel":
        random = np.random.default_rng(0)
        inside = [array[mask] for array, mask in zip(features, masks, strict=True)]
        samples = [sample(features, 5000, random), sample(inside, 5000, random)]
        book = Codebook.learn(np.vstack([*samples, sample(shaded, 2000, random)] if shaded else samples), 256, random)
        return Channel(book, each(book.encode, features), each(book.encode, shaded) if shaded else None)


class Coupling:
    """Which cells of each view show the same space as which cells of its neighbours."""

    def __init__(self, sights: Sequence[Sight], voxels: Array, closeness: Array, cell: int) -> None:
        """`voxels` picks those in or near the subject. `closeness` (views, views) is how much each learns from each."""
        chosen = np.flatnonzero(voxels)
        chosen = chosen[:: len(chosen) // 3000 + 1]
        self.cell, self._closeness, self._incidence = cell, closeness, []
        for sight in sights:
            pixels = sight.pixels[chosen]
            seen = np.flatnonzero(pixels >= 0)
            rows, columns = ((side - 1) // cell + 1 for side in sight.shape)
            y, x = np.divmod(pixels[seen], sight.shape[1])
            entries = np.ones(len(seen), np.float32), (seen, y // cell * columns + x // cell)
            self._incidence.append(sparse.csr_array(entries, (len(chosen), rows * columns)))

    def lift(self, index: int, counts: Array) -> Array:
        """One view's counts (rows, columns, size), handed to the voxels behind each cell."""
        incidence = self._incidence[index]
        depth = np.sqrt(incidence.sum(axis=0) + 1, dtype=np.float32)
        return incidence @ (counts.reshape(len(depth), -1) / depth[:, None])

    def gather(self, index: int, lifted: Sequence[Array]) -> Array:
        """The neighbours' lifted counts as they fall in one view's cells, flat (cells, size)."""
        neighbours = zip(self._closeness[index], lifted, strict=True)
        return self._incidence[index].T @ sum(weight * counts for weight, counts in neighbours if weight)


def appearance_odds(channel: Channel, lessons: Sequence[Lesson], coupling: Coupling, caution: float) -> list[Array]:
    """Log-odds of the subject for each view's pixels. `caution` is the share of `rest` in the background model."""
    blur, cell = channel.book.blur, coupling.cell
    size, trust = len(blur), 0.2 * cell * cell

    def count(index: int, weights: Array, shade: float = 0) -> Array:
        counts = tally(channel.codes[index], weights, cell, size)
        if shade and channel.shaded:
            counts += shade * tally(channel.shaded[index], weights, cell, size)
        return counts

    views = range(len(lessons))
    inside = each(lambda i: count(i, lessons[i].subject, 0.2), views)
    overall = [shares(counts.sum(axis=(0, 1))) for counts in inside]
    lifted = each(lambda i: coupling.lift(i, inside[i] + count(i, lessons[i].fringe)), views)
    pooled = np.sum(overall, axis=0)

    def odds(i: int) -> Array:
        anywhere = 0.9 * (pooled - overall[i]) / max(len(views) - 1, 1) + 0.1 * overall[i]
        here = shares(spread(coupling.gather(i, lifted).reshape(inside[i].shape), 0.8), anywhere, trust)
        subject = 0.9 * here + 0.1 * anywhere
        subject = 0.78 * subject + 0.22 * shares(spread(count(i, lessons[i].core), 2), subject, trust)
        counts = count(i, lessons[i].background, 0.4)
        wider = shares(spread(counts, 3), shares(counts.sum(axis=(0, 1))), trust)
        rest = shares(spread(count(i, lessons[i].rest), 4))
        background = (1 - caution) * shares(spread(counts, 1.2), wider, trust) + caution * rest
        ratio = (subject @ blur + 0.05 / size) / (background @ blur + 0.05 / size)
        return look_up(np.log(ratio), channel.codes[i], cell)

    return each(odds, views)


def clutter(channel: Channel, index: int, rest: Array, cell: int) -> Array:
    """For each pixel of a view, how much the colours around it change from place to place, in nats.

    It is near 0 on gravel and on a plain wall alike, and about 1 in front of a bookcase.
    """
    counts = tally(channel.codes[index], rest, cell, len(channel.book.blur)) @ channel.book.blur
    surprise = (counts * np.log((shares(counts) + 1e-3) / (shares(spread(counts, 3)) + 1e-3))).sum(axis=2)
    pooled = spread(np.dstack([surprise, counts.sum(axis=2)]), 2)
    return look_up(pooled[..., :1] / (pooled[..., 1:] + 1), np.zeros_like(channel.codes[index]), cell)


def outcome_odds(codes: Sequence[Array], size: int, lessons: Sequence[Lesson], cell: int) -> list[Array]:
    """Log-odds from the coded outcome of a test, calibrated on the lessons. Code 0 is no outcome and says nothing."""

    def counts(weights: Sequence[Array]) -> list[Array]:
        return [tally(image, weight, cell, size)[..., 1:] for image, weight in zip(codes, weights, strict=True)]

    inside, outside = counts([lesson.subject for lesson in lessons]), counts([lesson.background for lesson in lessons])
    totals = (np.sum([cells.sum(axis=(0, 1)) for cells in side], axis=0) for side in (inside, outside))
    subject, usual = (shares(total + np.float32(0.1)) for total in totals)
    result = []
    for image, near, rest in zip(codes, outside, counts([lesson.rest for lesson in lessons]), strict=True):
        background = (shares(spread(near, 2), usual, 300) + shares(spread(rest, 3), usual, 100)) / 2
        table = np.log((subject + 0.01) / (background + 0.002)).clip(-4, 1.2)
        result.append(look_up(np.pad(table, ((0, 0), (0, 0), (1, 0))), image, cell))
    return result
