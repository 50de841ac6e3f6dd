"""One view's object proposals: masks that may each be something, with no word yet from the other views."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from rigmatte.arrays import Bools, Doubles, Floats
from rigmatte.core.masks import area, bounds, window
from rigmatte.segmentation.tolerances import MOSTLY, RING, WHOLLY


@dataclass(frozen=True, eq=False)
class Proposals:
    """`masks` (M, height, width) on a thumbnail, with the `quality` (M,) of each from 0 to 1 and its descriptor."""

    masks: Bools
    quality: Floats
    looks: Floats

    @staticmethod
    def of(masks: Bools, quality: Floats, describe: Callable[[Bools], Floats]) -> "Proposals":
        """The masks without specks, backdrops and near duplicates, best first."""
        areas = np.array([np.count_nonzero(mask) for mask in masks])
        bits = np.packbits(masks.reshape(len(masks), np.prod(masks.shape[1:])), axis=1)
        kept: list[int] = []
        for index in np.argsort(-quality, kind="stable"):
            if areas[index] >= RING**2 and cropping(masks[index]) < MOSTLY:
                alike = [other for other in kept if WHOLLY < areas[other] / areas[index] < 1 / WHOLLY]
                shared = np.bitwise_count(bits[alike] & bits[index]).sum(axis=1)
                if not (shared > WHOLLY * (areas[alike] + areas[index] - shared)).any():
                    kept.append(index)
        looks = [describe(mask) for mask in (np.ones(masks.shape[1:], bool), *masks[kept])]
        return Proposals(masks[kept], quality[kept], np.array(looks)[1:])

    def outside(self, cover: Bools, most: float) -> "Proposals":
        """Those of which at `most` that share lies in a mask."""
        kept = self.overlaps(cover) < most * self.areas
        return Proposals(self.masks[kept], self.quality[kept], self.looks[kept])

    def __add__(self, other: "Proposals") -> "Proposals":
        return Proposals(
            *(np.concatenate([vars(self)[name], vars(other)[name]]) for name in ("masks", "quality", "looks"))
        )

    @cached_property
    def areas(self) -> Doubles:
        return np.array([np.count_nonzero(mask) for mask in self.masks], float)

    @cached_property
    def centroids(self) -> Doubles:
        """Pixel positions (M, 2)."""
        moments = (cv2.moments(mask.view(np.uint8), True) for mask in self.masks)
        return np.reshape([(m["m10"] / m["m00"], m["m01"] / m["m00"]) for m in moments], (-1, 2)) + 0.5

    def overlaps(self, silhouette: Bools) -> Doubles:
        """How many pixels each mask shares with a silhouette."""
        crop = window(bounds(silhouette))
        return np.array([np.count_nonzero(mask[crop] & silhouette[crop]) for mask in self.masks], float)


def cropping(mask: Bools) -> float:
    """The length of frame border that a mask covers, over the perimeter of a disc of its area."""
    border = sum(np.count_nonzero(side) for side in (mask[0], mask[-1], mask[:, 0], mask[:, -1]))
    return border / (2 * np.sqrt(np.pi * max(area(mask), 1)))
