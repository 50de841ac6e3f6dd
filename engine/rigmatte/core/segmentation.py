"""The subjects of a frame."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np

from rigmatte.arrays import Bools, Floats
from rigmatte.core.camera import Camera
from rigmatte.core.masks import signed_distance
from rigmatte.core.regions import resampled
from rigmatte.core.voxels import Volume

SURE = 12.0
"""The log-odds of a pixel that is beyond doubt."""


@dataclass(frozen=True, eq=False)
class Mask:
    """`log_odds` (height, width) of a subject in a `region` of a view. The rest of the view is background."""

    region: Camera
    log_odds: Floats

    @staticmethod
    def hard(region: Camera, inside: Bools) -> "Mask":
        return Mask(region, (4 * signed_distance(inside)).clip(-SURE, SURE).astype(np.float32))

    def on(self, target: Camera, cubic: bool = False) -> Floats:
        """The log-odds in another region of the same view."""
        return self.log_odds if target is self.region else resampled(self.log_odds, self.region, target, -SURE, cubic)

    def inside(self, target: Camera) -> Bools:
        return self.on(target) > 0


@dataclass(frozen=True, eq=False)
class Subject:
    """One object's visual `hull`, and in each view that shows it, its mask and the region where it is `occluded`.

    `descriptor` is a unit vector of its appearance. `score`, from 0 to 1, says how surely it is an object, and `fit` is
    the factor of that for how well its first masks fitted the cameras. `outliers` are the views whose cameras disagree
    with the rest, and which had no say in the hull. `appearance` is the classifier that segmentation fitted, with which
    it can segment further views. `cameras` are those of the whole views in which its masks are crops.
    """

    name: str
    hull: Volume
    masks: dict[str, Mask]
    descriptor: Floats
    score: float
    occluded: dict[str, Mask] = field(default_factory=dict)
    outliers: tuple[str, ...] = ()
    appearance: dict[str, Floats] = field(default_factory=dict)
    cameras: dict[str, Camera] = field(default_factory=dict)
    fit: float = 1.0


@dataclass(frozen=True, eq=False)
class Segmentation:
    """The `subjects`, the other objects that were found but not chosen, and each view's silhouette `consistency`.

    The views in `set_aside` have clean plates that do not show their empty set.
    """

    subjects: list[Subject]
    runners_up: list[Subject] = field(default_factory=list)
    consistency: dict[str, float] = field(default_factory=dict)
    set_aside: tuple[str, ...] = ()

    def with_views(self, other: "Segmentation", views: Iterable[str]) -> "Segmentation":
        """This, with the masks that another segmentation of the same subjects has for some views."""
        subjects = [
            replace(own, masks=own.masks | {view: new.masks[view] for view in views if view in new.masks})
            for own, new in zip(self.subjects, other.subjects, strict=True)
        ]
        return Segmentation(
            subjects, self.runners_up, self.consistency | other.consistency, self.set_aside + other.set_aside
        )
