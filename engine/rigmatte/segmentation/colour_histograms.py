"""Histograms of colour codes that vary across a picture, and the log-odds that they give."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from rigmatte.arrays import Array, Bools, Floats
from rigmatte.core.colour_codes import Codebook, darkened, sample
from rigmatte.parallel import by_name

CELL = 12
"""The side of the squares in which codes are counted, in pixels."""
_CODES, SAMPLES = 128, 2000
"""The size of a codebook, and how many pixels of the pictures, and again of the subject, it is fitted to."""
_PRIOR = 40.0
"""The weight of a local histogram's prior, in pixels."""
SIGMA = 1.5
"""The standard deviation of the Gaussian over which a background's counts are pooled, in cells."""
UNSEEN = 0.07
"""The share of a histogram that is taken from a more general one, for colours that it has not seen."""
_SHADED = 0.4
"""The share of a background's histogram that is of its colours in shadow. A subject's has half as much."""
_DEEPEST, _SHADE = 0.3, 0.06
"""The lightness of the deepest shadow, and the step to the next, as shares of that in full light."""


@dataclass(frozen=True, eq=False)
class Coded:
    """The views' `codes` (height, width) in one `book`. `shadow` (K, K) is what each code may become in shadow."""

    book: Codebook
    codes: dict[str, Array]
    shadow: Floats

    @staticmethod
    def of(features: Mapping[str, Floats], masks: Mapping[str, Bools]) -> "Coded":
        """From feature maps (height, width, D) that start with `colour_features`. Half the codes go to the masks."""
        random = np.random.default_rng(0)
        inside = [features[view][mask] for view, mask in masks.items() if mask.any()]
        pools: Sequence[Sequence[Floats]] = (list(features.values()), inside)
        book = Codebook.learn(np.vstack([sample(pool, SAMPLES, random) for pool in pools if pool]), _CODES)
        shaded = book.encode(np.array([darkened(book.centres, gain) for gain in np.arange(_DEEPEST, 1, _SHADE)]))
        return Coded(book, by_name(lambda view: book.encode(features[view]), features), book.blur[shaded].mean(axis=0))

    def counts(self, view: str, weights: Array, crop: tuple[slice, slice] = np.s_[:, :]) -> Floats:
        """The counts (rows, columns, K) of the codes in each cell of a crop, for `weights` of the crop's size."""
        codes, size = self.codes[view][crop], len(self.shadow)
        down, across = (np.arange(side) // CELL for side in codes.shape)
        rows, columns = down[-1] + 1, across[-1] + 1
        bins = (down * columns * size)[:, None] + across * size + codes
        counts = np.bincount(bins.ravel(), weights.ravel(), rows * columns * size)
        return counts.astype(np.float32).reshape(rows, columns, size)

    def log_ratio(
        self, view: str, subject: Floats, background: Floats, crop: tuple[slice, slice] = np.s_[:, :]
    ) -> Floats:
        """Each pixel's log-likelihood ratio, interpolated between the cells.

        The histograms are (rows, columns, K), or for `subject` one (K,) for all cells.
        """
        codes, (rows, columns, size) = self.codes[view][crop], background.shape
        front, back = (
            histogram @ ((1 - share) * self.book.blur + share * self.shadow) + np.float32(UNSEEN / size)
            for histogram, share in ((subject, _SHADED / 2), (background, _SHADED))
        )
        y, x = ((np.arange(side, dtype=np.float32) + 0.5) / CELL - 0.5 for side in codes.shape)
        # With the codes' tables side by side as one image, the lookup is a bilinear remap.
        x = (codes * columns).astype(np.float32) + x.clip(0, columns - 1)
        y = np.repeat(y.clip(0, rows - 1)[:, None], codes.shape[1], axis=1)
        return cv2.remap(np.log(front / back).transpose(0, 2, 1).reshape(rows, -1), x, y, cv2.INTER_LINEAR)


def shares(counts: Floats) -> Floats:
    """Counts (..., K), summed over all cells, as one histogram (K,)."""
    total = counts.reshape(-1, counts.shape[-1]).sum(axis=0)
    return total / (total.sum() + np.float32(1e-6))


def local_shares(counts: Floats, prior: Floats, sigma: float) -> Floats:
    """A histogram for each cell, from the counts within a Gaussian of `sigma` cells, or where they are few, `prior`."""
    rows, columns, size = counts.shape
    gaps = ((np.arange(n)[:, None] - np.arange(n)) / sigma for n in (rows, columns))
    down, across = ((np.exp(-0.5 * gap**2) * (np.abs(gap) < 3)).astype(np.float32) for gap in gaps)
    pooled = across @ (down @ counts.reshape(rows, -1)).reshape(rows, columns, size)
    return (pooled + np.float32(_PRIOR) * prior) / (pooled.sum(axis=2, keepdims=True) + np.float32(_PRIOR))


def background_shares(counts: Floats) -> Floats:
    """Local histograms that fall back on a wider neighbourhood, and that on the whole picture."""
    return local_shares(counts, local_shares(counts, shares(counts), 2 * SIGMA), SIGMA)
