"""The small pictures on which subjects are detected, and the features by which they are recognised."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import cv2
import numpy as np

from rigmatte.arrays import Array, Bools, Floats
from rigmatte.core.colour_codes import Codebook, colour_features, sample
from rigmatte.core.frame import Frame
from rigmatte.core.regions import cut_out
from rigmatte.core.rig import Rig
from rigmatte.models.sam import TOKEN
from rigmatte.parallel import by_name
from rigmatte.segmentation.colour_histograms import SAMPLES

_CODES = 48
"""Colours in the codebook."""
REDUCTION = 2
"""Pixels of a region to one of its thumbnail, along each side."""
_CELL = TOKEN // REDUCTION
"""Thumbnail pixels to one feature vector, which is one of SAM's tokens."""


@dataclass(frozen=True, eq=False)
class Thumbnails:
    """Regions of the views at half their size: their cameras, `colours` (height, width, 3) and `codes` in `book`.

    `tokens` (height / 8, width / 8, 256) are a model's features less their mean, if there is a model.
    """

    rig: Rig
    colours: dict[str, Floats]
    codes: dict[str, Array]
    book: Codebook
    tokens: dict[str, Floats]

    @staticmethod
    def of(frame: Frame, regions: Rig) -> "Thumbnails":
        rig = Rig(
            (view, region.resized(region.width // REDUCTION, region.height // REDUCTION))
            for view, region in regions.items()
        )
        colours = by_name(lambda v: colour_features(cut_out(frame.image(v, regions[v]), regions[v], rig[v])), rig)
        book = Codebook.learn(sample(list(colours.values()), 3 * SAMPLES, np.random.default_rng(0)), _CODES)
        return Thumbnails(rig, colours, by_name(lambda view: book.encode(colours[view]), rig), book, {})

    def with_tokens(self, tokens: Mapping[str, Floats]) -> "Thumbnails":
        return replace(self, tokens={view: grid - grid.mean(axis=(0, 1)) for view, grid in tokens.items()})

    def describe(self, view: str, mask: Bools) -> Floats:
        """A unit vector of what is under a mask. The dot product of two is their similarity, from about 0 to 1."""
        parts = [np.sqrt(self.book.histogram(self.codes[view][mask]))]
        if self.tokens:
            parts.append(self.pooled(view, mask))
        return np.concatenate([unit(part) for part in parts]) / np.float32(len(parts) ** 0.5)

    def pooled(self, view: str, mask: Bools) -> Floats:
        """The sum of the tokens under a mask."""
        return self.coverage(mask).ravel() @ self.tokens[view].reshape(mask.size // _CELL**2, -1)

    def features(self, view: str) -> Floats:
        """The root of each token's colour histogram, and any token of the model's (rows, columns, D)."""
        codes = self.codes[view]
        rows, columns = len(codes) // _CELL, codes.shape[1] // _CELL
        colours = np.sqrt(self.book.blur[codes].reshape(rows, _CELL, columns, _CELL, -1).mean(axis=(1, 3)))
        if not self.tokens:
            return colours
        return np.dstack([colours, self.tokens[view] / np.sqrt(self.tokens[view].var(axis=(0, 1)).sum() + 1e-9)])

    @staticmethod
    def coverage(mask: Bools) -> Floats:
        """The share of each token that a mask covers."""
        size = mask.shape[1] // _CELL, len(mask) // _CELL
        return cv2.resize(mask.view(np.uint8) * np.uint8(255), size, interpolation=cv2.INTER_AREA) / np.float32(255)


def unit(vector: Array) -> Floats:
    return (vector / (np.linalg.norm(vector) + 1e-12)).astype(np.float32)
