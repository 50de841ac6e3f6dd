"""Alpha from the matting Laplacian (Levin, Lischinski and Weiss 2008), solved only where the trimap is unknown.

With alpha split into unknown `u` and known `k`, and a prior `m` held by the diagonal weights `D`, the minimum of
`alpha' L alpha + (u - m)' D (u - m)` solves `(L_uu + D) u = D m - L_uk k` (Kim et al. 2016, Eq. 13, with the hard
constraint exact).
"""

import numba
import numpy as np
from scipy import sparse
from scipy.sparse.linalg import cg

from rigmatte.arrays import Array
from rigmatte.stages.trimap import FOREGROUND, UNKNOWN

_EPSILON = 1e-6
"""The colour variance below which a window counts as flat."""


def solve_alpha(image: Array, trimap: Array, prior: Array | float = 0.5, weight: Array | float = 0.0) -> Array:
    """Alpha (height, width) in 0..1 for an image (height, width, 3) whose white is near 1.

    `prior` is the soft constraint and `weight` its strength, each a map or one number.
    """
    alpha = (trimap == FOREGROUND).astype(np.float32)
    unknown = trimap == UNKNOWN
    count = int(unknown.sum())
    if not count:
        return alpha
    index = np.full(trimap.shape, -1, np.int32)
    index[unknown] = np.arange(count)
    values, columns, starts, pull = _laplacian(np.ascontiguousarray(image, np.float32), index, count, alpha)
    target = np.broadcast_to(prior, trimap.shape)[unknown].astype(float)
    hold = np.broadcast_to(weight, trimap.shape)[unknown] + 1e-7  # a region that touches nothing known stays solvable
    system = sparse.csr_array((values, columns, starts), (count, count)) + sparse.diags_array(hold.astype(float))
    jacobi = sparse.diags_array(1 / system.diagonal())
    solution, _ = cg(system, pull + hold * target, target, rtol=0, atol=2e-5 * count**0.5, maxiter=2000, M=jacobi)
    alpha[unknown] = np.clip(solution, 0, 1)
    return alpha


@numba.njit(cache=True, nogil=True, fastmath=True)
def _laplacian(image: Array, index: Array, count: int, known: Array) -> tuple[Array, Array, Array, Array]:
    """`L_uu` as CSR values, columns and row starts, and `-L_uk k`. Windows are 3x3, so a row spans 5x5 pixels."""
    height, width = index.shape
    stencil = np.zeros((count, 25))
    c = np.empty((9, 3))
    for y in range(height - 2):
        for x in range(width - 2):
            needed = False
            for i in range(9):
                needed |= index[y + i // 3, x + i % 3] >= 0
            if not needed:
                continue
            for channel in range(3):
                mean = 0.0
                for i in range(9):
                    c[i, channel] = image[y + i // 3, x + i % 3, channel]
                    mean += c[i, channel] / 9
                for i in range(9):
                    c[i, channel] -= mean
            # Whiten by Gram-Schmidt, so that the dot product of two colours is their Mahalanobis product.
            rr = rg = rb = gg = gb = bb = 0.0
            for i in range(9):
                rr += c[i, 0] * c[i, 0]
                rg += c[i, 0] * c[i, 1]
                rb += c[i, 0] * c[i, 2]
                gg += c[i, 1] * c[i, 1]
                gb += c[i, 1] * c[i, 2]
                bb += c[i, 2] * c[i, 2]
            l00 = np.sqrt(rr + _EPSILON)
            l10, l20 = rg / l00, rb / l00
            l11 = np.sqrt(max(gg - l10 * l10, 0.0) + _EPSILON)
            l21 = (gb - l20 * l10) / l11
            l22 = np.sqrt(max(bb - l20 * l20 - l21 * l21, 0.0) + _EPSILON)
            for i in range(9):
                c[i, 0] /= l00
                c[i, 1] = (c[i, 1] - l10 * c[i, 0]) / l11
                c[i, 2] = (c[i, 2] - l20 * c[i, 0] - l21 * c[i, 1]) / l22
            for i in range(9):
                row = index[y + i // 3, x + i % 3]
                if row >= 0:
                    stencil[row, 12] += 1
                    for j in range(9):
                        affinity = 1 / 9 + c[i, 0] * c[j, 0] + c[i, 1] * c[j, 1] + c[i, 2] * c[j, 2]
                        stencil[row, 12 + 5 * (j // 3 - i // 3) + j % 3 - i % 3] -= affinity

    values, columns = stencil.reshape(-1), np.empty(count * 25, np.int32)  # packed in place, behind the reading
    starts, pull = np.zeros(count + 1, np.int32), np.zeros(count)
    filled = 0
    for y in range(height):
        for x in range(width):
            row = index[y, x]
            if row < 0:
                continue
            for v in range(max(y - 2, 0), min(y + 3, height)):
                for u in range(max(x - 2, 0), min(x + 3, width)):
                    value = stencil[row, 12 + 5 * (v - y) + u - x]
                    if index[v, u] < 0:
                        pull[row] -= value * known[v, u]
                    else:
                        values[filled], columns[filled] = value, index[v, u]
                        filled += 1
            starts[row + 1] = filled
    return values[:filled], columns[:filled], starts, pull
