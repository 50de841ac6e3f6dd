"""Random numbers, colours and fields."""

import cv2
import numpy as np

from rigmatte.arrays import Array


class Chance(np.random.Generator):
    """A seeded generator with the draws that scenes are made of."""

    def __init__(self, seed: int) -> None:
        super().__init__(np.random.SFC64(seed))

    def flip(self, probability: float) -> bool:
        return self.random() < probability

    def scale(self, low: float, high: float) -> float:
        """Uniform in its logarithm."""
        return float(low * (high / low) ** self.random())

    def count(self, low: float, high: float) -> int:
        return int(self.scale(low, high + 1))

    def colour(self) -> Array:
        """A linear albedo (3,): most are dull, and some are vivid, nearly black or nearly white."""
        level = self.scale(0.006, 0.04) if self.flip(0.12) else self.uniform(0.15, 0.95) ** 2
        tint = np.exp(self.normal(0, self.choice([0.05, 0.25, 0.6, 1.3]), 3))
        return (level * tint / tint.max()).astype(np.float32)

    def field(self, shape: tuple[int, ...], wavelength: float, channels: int = 1) -> Array:
        """Smooth noise (height, width, channels) of about unit deviation, with features `wavelength` pixels wide."""
        grid = self.standard_normal((int(shape[0] / wavelength) + 2, int(shape[1] / wavelength) + 2, channels), "f")
        return cv2.resize(grid, (shape[1], shape[0]), interpolation=cv2.INTER_CUBIC).reshape(*shape[:2], channels)

    def waves(self, points: Array, frequency: float) -> Array:
        """Smooth vector noise (..., 3) at `points` (..., 3), with `frequency` in radians per unit."""
        phases = points @ self.normal(0, frequency, (3, 6)) + self.uniform(0, 7, 6)
        return np.sin(phases.astype(np.float32)) @ self.normal(0, 0.55, (6, 3))


def unit(vectors: Array) -> Array:
    return vectors / np.sqrt(np.einsum("...i,...i", vectors, vectors) + 1e-18)[..., None]
