"""How a subject and its background look, place by place, learned from the masks of the round before.

A view's model of the subject comes from the other views, at the same places in space, so that a wrong mask cannot
confirm itself. Its model of the background is its own, from the picture nearby.
"""

from collections.abc import Mapping

import cv2
import numpy as np
from scipy import sparse

from rigmatte.arrays import Array, Bools, Doubles, Floats
from rigmatte.core.camera import Camera
from rigmatte.core.colour_codes import TOE, colour_features
from rigmatte.parallel import by_name
from rigmatte.segmentation.colour_histograms import CELL, SIGMA, UNSEEN, Coded, background_shares, local_shares, shares

_NOVELTY = 0.5
"""How much more common a colour is beside a mask than further out, as a log-ratio, before it is novel. At
twice that it is wholly so."""
_EVENNESS, _MOST_GAIN = 0.7, 16
"""The power of the ratio between views' brightness that is taken out, and the greatest such ratio."""
WINDOW = 5
"""The side of the square over which features and log-odds are smoothed, in pixels."""


def brightness(image: Floats, mask: Bools) -> float:
    """The median brightness of a linear image (height, width, 3) under a mask that is not empty."""
    return float(np.median(image[mask].mean(axis=1))) + 1e-12


def features_of(image: Floats, white: float, relative_brightness: float) -> dict[str, Floats]:
    """The feature maps of a linear image, whose subject is that many times as bright as in a typical view.

    `colours` (height, width, 3) are the pixels' own. `textures` (height, width, 5) are the neighbourhood's colour, and
    its contrast at two scales. Medians keep those from crossing an edge.
    """
    colours = colour_features(
        image / np.float32(white * np.clip(relative_brightness, 1 / _MOST_GAIN, _MOST_GAIN) ** _EVENNESS)
    )
    lightness = np.ascontiguousarray(colours[..., 0])
    fine, coarse = (cv2.GaussianBlur(lightness, (0, 0), sigma) for sigma in (1, 2))
    bands = [np.sqrt(np.abs(band) / (2 * (coarse + TOE))) for band in (lightness - fine, fine - coarse)]
    return {"colours": colours, "textures": np.dstack([cv2.medianBlur(layer, WINDOW) for layer in (colours, *bands)])}


def novelty(colours: Coded, view: str, distance: Floats, width: float) -> Floats:
    """From 0 to 1: where, within `width` pixels outside a mask, there are colours that are rare further out.

    They may be a part that was missed. `distance` is the mask's signed distance.
    """
    band = (distance < -1) & (distance > -width)
    beyond = background_shares(colours.counts(view, distance <= -width))
    ratio = colours.log_ratio(view, local_shares(colours.counts(view, band), beyond, SIGMA), beyond)
    return band * (ratio / _NOVELTY - 1).clip(0, 1)


def incidence(region: Camera, points: Doubles) -> sparse.csr_array:
    """Which cell of a region each world point (N, 3) falls in, as a matrix (N, cells)."""
    positions = region.project(points)
    seen = np.flatnonzero(region.contains(positions))
    x, y = (positions[seen] // CELL).astype(int).T
    rows, columns = (region.height - 1) // CELL + 1, (region.width - 1) // CELL + 1
    return sparse.csr_array((np.ones(len(seen), np.float32), (seen, y * columns + x)), (len(points), rows * columns))


def appearance_odds(
    channel: Coded,
    subject: Mapping[str, Array],
    background: Mapping[str, Array],
    incidences: Mapping[str, sparse.csr_array],
    remembered: Floats | None,
) -> dict[str, Floats]:
    """Each view's log-odds (height, width), from its pixels' weights as `subject` and as `background`.

    `incidences` share the subject's counts among the views, through points in and around the hull. `remembered`
    (N, D) are features of the subject from elsewhere, which count as one more view.
    """
    counts = by_name(lambda view: channel.counts(view, subject[view]), subject)
    elsewhere = [] if remembered is None else [channel.book.histogram(channel.book.encode(remembered))]
    overall = shares(np.array([*map(shares, counts.values()), *elsewhere]))
    lifted = {
        view: matrix @ (counts[view].reshape(matrix.shape[1], -1) / np.sqrt(matrix.sum(axis=0) + 1)[:, None])
        for view, matrix in incidences.items()
    }
    pooled = sum(lifted.values())

    def odds(view: str) -> Floats:
        front = overall
        if view in incidences:
            others = (incidences[view].T @ (pooled - lifted[view])).clip(0).reshape(counts[view].shape)
            front = (1 - UNSEEN) * local_shares(others, overall, SIGMA / 2) + UNSEEN * overall
        return channel.log_ratio(view, front, background_shares(channel.counts(view, background[view])))

    return by_name(odds, subject)
