"""Matte one plate that is in memory from a mask or a trimap, with no cameras."""

import numpy as np

from rigmatte.arrays import Array
from rigmatte.core.camera import Box
from rigmatte.core.exposure import check_plate, normalised, white_level
from rigmatte.core.mask_values import as_mask, as_trimap
from rigmatte.core.masks import window
from rigmatte.core.matte import Matte
from rigmatte.core.trimap import matte_around
from rigmatte.errors import InputError
from rigmatte.matting.alpha import margin
from rigmatte.matting.closed_form import solve_alpha
from rigmatte.matting.foreground import unmix
from rigmatte.matting.single_view import alpha_from_mask, alpha_from_trimap
from rigmatte.method import MethodName


def refine(
    plate: Array, *, mask: Array | None = None, trimap: Array | None = None, method: MethodName = "auto"
) -> Matte:
    """A matte for one linear plate (height, width, 3) from either a hard `mask` or a `trimap` (height, width).

    Both run from black to white: boolean, float from 0 to 1, or the whole range of an unsigned integer type.
    """
    if method not in ("auto", "kim2016"):
        raise InputError(f"There is no method {method!r} for one plate. The methods are auto and kim2016.")
    if (mask is None) == (trimap is None):
        raise InputError("Give either a mask or a trimap.")
    guide = as_trimap(np.asarray(trimap)) if mask is None else as_mask(mask)
    check_plate("The plate", plate, guide.shape)
    image = normalised(plate, white_level([plate]))
    if mask is not None:
        alpha, labels = _from_mask(image, guide, method)
    elif method == "auto":
        alpha, labels = alpha_from_trimap(image, guide), guide
    else:
        alpha, labels = solve_alpha(image, guide), guide
    return Matte(alpha, unmix(plate, alpha), labels)


def _from_mask(image: Array, mask: Array, method: MethodName) -> tuple[Array, Array]:
    if method == "kim2016":
        from rigmatte.papers.kim2016.method import from_mask  # slow to import

        return from_mask(image, mask)

    def softened(box: Box) -> tuple[Array, Array]:
        return alpha_from_mask(image[window(box)], mask[window(box)])

    return matte_around(mask, margin(mask), softened)
