"""The cameras of one instant."""

from collections.abc import Iterable, Mapping

import numpy as np

from rigmatte.arrays import Bools, Doubles
from rigmatte.core.camera import Camera


class Rig(dict[str, Camera]):
    """Cameras by view name."""

    @property
    def positions(self) -> Doubles:
        """The centres of projection (views, 3)."""
        return np.array([camera.position for camera in self.values()])

    @property
    def up(self) -> Doubles:
        """The mean world direction (3,) of up in the pictures. It is shorter than 1 where they disagree."""
        return -np.mean([camera.rotation[1] for camera in self.values()], axis=0)

    def only(self, views: Iterable[str]) -> "Rig":
        """The cameras of `views`, in the rig's order."""
        wanted = set(views)
        return Rig((view, camera) for view, camera in self.items() if view in wanted)

    def triangulated(self, masks: Mapping[str, Bools]) -> Doubles:
        """The world point nearest to the rays through the centroids of some views' masks."""
        rays = np.array([self[view].rays(np.argwhere(mask).mean(axis=0)[::-1] + 0.5) for view, mask in masks.items()])
        across = np.eye(3) - rays[:, :, None] * rays[:, None]
        origins = np.array([self[view].position for view in masks])
        return np.linalg.lstsq(across.sum(axis=0), np.einsum("nij,nj->i", across, origins))[0]

    def spread(self, most: int, first: Iterable[str] = ()) -> "Rig":
        """At most `most` cameras that stand far from each other, by farthest-point sampling. `first` come first."""
        names, positions = list(self), self.positions
        preferred = np.isin(names, list(first))
        chosen: list[str] = []
        gaps = np.full(len(names), np.inf)
        while len(chosen) < min(most, len(names)):
            offered = np.where(preferred, gaps, -1) if preferred.any() else gaps
            index = int(np.argmax(offered >= offered.max() * (1 - 1e-6)))  # ties on a regular ring go to the first
            chosen.append(names[index])
            gaps = np.minimum(gaps, np.linalg.norm(positions - positions[index], axis=1))
            gaps[index], preferred[index] = -1, False
        return self.only(chosen)
