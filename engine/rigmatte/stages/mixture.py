"""Estimate each pixel's alpha from its colour alone, given how the two layers look nearby.

Each layer is a Gaussian in linear light, fitted to the pixels that are surely its own. A blend of the two is a
Gaussian too, so the posterior of alpha can be summed over a few levels (after Chuang et al. 2001).
"""

from dataclasses import dataclass

import cv2
import numba
import numpy as np

from rigmatte.arrays import Array

_LEVELS = 9
_GRAIN = 1e-4
"""The variance of noise at white."""
_SHADE = 0.002
"""The variance that light and shade add along a layer's own colour, as a share of its square."""
_PAIRS = np.triu_indices(3)


@dataclass(frozen=True, eq=False)
class Layer:
    """For N pixels, a `mean` colour (N, 3), or NaN for no model, and the upper triangle of a `covariance` (N, 6)."""

    mean: Array
    covariance: Array

    @staticmethod
    def fit(image: Array, weights: Array, where: tuple[Array, ...], cell: int) -> "Layer":
        """The colours around the pixels at rows and columns `where`, from the nearest pixels that have `weights`.

        The smallest neighbourhood is about `cell` pixels in radius, and it widens until it holds enough.
        """
        moments = _interpolated(_filled(_pooled(image, weights, cell), 0.04), *where, cell)
        mean = moments[:, 1:4]
        return Layer(mean, moments[:, 4:] - mean[:, _PAIRS[0]] * mean[:, _PAIRS[1]])

    def shifted(self, colours: Array) -> "Layer":
        return Layer(self.mean + colours, self.covariance)


def alpha_posterior(
    colours: Array, front: Layer, back: Layer, guess: Layer | None, lean: Array, blend: Array
) -> tuple[Array, Array]:
    """Mean and variance of alpha for colours (N, 3).

    `guess` is a second opinion of the background, which is believed where it explains the pixel. The prior has the
    chance `blend` that a pixel is mixed at all, and the chance `lean` that it is mostly foreground.
    """
    layers = [front, back] if guess is None else [front, back, guess]
    means = np.stack([layer.mean for layer in layers], axis=1)
    covariances = np.stack([layer.covariance for layer in layers], axis=1)
    return _posterior(colours, means, covariances, lean.astype(np.float32), blend.astype(np.float32))


@numba.njit(cache=True, nogil=True, fastmath=True)
def _pooled(image: Array, weights: Array, cell: int) -> Array:
    """Weighted sums of 1, the colour and its products, over squares of `cell` pixels."""
    height, width = weights.shape
    sums = np.zeros(((height - 1) // cell + 1, (width - 1) // cell + 1, 10), np.float32)
    for y in range(height):
        for x in range(width):
            w = weights[y, x]
            if w > 1e-4:
                r, g, b = image[y, x, 0], image[y, x, 1], image[y, x, 2]
                total = sums[y // cell, x // cell]
                for k, value in enumerate((np.float32(1), r, g, b, r * r, r * g, r * b, g * g, g * b, b * b)):
                    total[k] += w * value
    return sums


def _filled(sums: Array, leak: float) -> Array:
    """Blur the sums, and add a `leak` of each coarser level so that no place is left without a model."""
    if max(sums.shape[:2]) <= 2:
        return np.broadcast_to(sums.mean(axis=(0, 1)) + np.float32(1e-9), sums.shape).copy()
    coarser = cv2.pyrUp(_filled(cv2.pyrDown(sums), leak), dstsize=sums.shape[1::-1])
    return cv2.GaussianBlur(sums, (3, 3), 0) + leak * coarser


@numba.njit(cache=True, nogil=True, fastmath=True)
def _interpolated(sums: Array, rows: Array, columns: Array, cell: int) -> Array:
    """The sums at full-size pixel positions, divided by their weight."""
    moments = np.empty((len(rows), 10), np.float32)
    height, width, _ = sums.shape
    for i in range(len(rows)):
        y = min(max((rows[i] + 0.5) / cell - 0.5, 0), height - 1)
        x = min(max((columns[i] + 0.5) / cell - 0.5, 0), width - 1)
        v, u, down, across = int(y), int(x), y - int(y), x - int(x)
        below, right = min(v + 1, height - 1), min(u + 1, width - 1)
        scale = 1.0
        for k in range(10):
            top = sums[v, u, k] + across * (sums[v, right, k] - sums[v, u, k])
            bottom = sums[below, u, k] + across * (sums[below, right, k] - sums[below, u, k])
            moments[i, k] = (top + down * (bottom - top)) * scale
            if k == 0:
                scale = 1 / (moments[i, 0] + 1e-30)
    return moments


@numba.njit(cache=True, nogil=True, fastmath={"reassoc", "contract", "arcp"}, error_model="numpy")
def _posterior(colours: Array, means: Array, covariances: Array, lean: Array, blend: Array) -> tuple[Array, Array]:
    mean, variance = np.empty(len(colours), np.float32), np.empty(len(colours), np.float32)
    f, b, c = np.empty(6), np.empty(6), np.empty(6)
    for i in range(len(colours)):
        noise = _GRAIN * (colours[i].sum() / 3 + 0.01)
        total = first = second = 0.0
        for layer in range(1, means.shape[1]):
            front, back = means[i, 0], means[i, layer]
            if np.isnan(back[0]):
                continue
            k = 0
            for m in range(3):
                for n in range(m, 3):
                    # The true alpha lies between two levels, which spreads the blend along the colour line.
                    common = noise * (m == n) + 0.25 * (front[m] - back[m]) * (front[n] - back[n]) / _LEVELS**2
                    f[k] = covariances[i, 0, k] + _SHADE * front[m] * front[n]
                    b[k] = covariances[i, layer, k] + _SHADE * back[m] * back[n]
                    c[k] = common
                    k += 1
            for level in range(_LEVELS):
                alpha = level / (_LEVELS - 1)
                u, v = alpha * alpha, (1 - alpha) ** 2
                rr, rg, rb = u * f[0] + v * b[0] + c[0], u * f[1] + v * b[1] + c[1], u * f[2] + v * b[2] + c[2]
                gg, gb, bb = u * f[3] + v * b[3] + c[3], u * f[4] + v * b[4] + c[4], u * f[5] + v * b[5] + c[5]
                x = colours[i, 0] - back[0] - alpha * (front[0] - back[0])
                y = colours[i, 1] - back[1] - alpha * (front[1] - back[1])
                z = colours[i, 2] - back[2] - alpha * (front[2] - back[2])
                xx, xy, xz = gg * bb - gb * gb, rb * gb - rg * bb, rg * gb - rb * gg
                determinant = max(rr * xx + rg * xy + rb * xz, 1e-30)
                distance = xx * x * x + (rr * bb - rb * rb) * y * y + (rr * gg - rg * rg) * z * z
                distance += 2 * (xy * x * y + xz * x * z + (rg * rb - rr * gb) * y * z)
                # A power law in place of the bell curve, since no layer is really a Gaussian.
                weight = 1 / ((1 + max(distance / determinant, 0) / 0.3) ** 4 * np.sqrt(determinant))
                side = alpha * lean[i] + (1 - alpha) * (1 - lean[i])
                weight *= side * (2 * blend[i] / (_LEVELS - 2) if 0 < level < _LEVELS - 1 else 1 - blend[i])
                weight *= 2.5 if layer > 1 else 1
                total += weight
                first += weight * alpha
                second += weight * u
        mean[i] = first / total if total > 0 else lean[i]
        variance[i] = max(second / total - mean[i] ** 2, 0) if total > 0 else 0.25
    return mean, variance
