"""Classical matting cues, which have no weights. A small network would take long to learn products and ratios."""

import torch
from torch import Tensor
from torch.nn import functional

TOE = 0.02
"""Added to linear light before its logarithm is taken."""


def enlarged(planes: Tensor, factor: float = 2.0) -> Tensor:
    with torch.autocast(planes.device.type, enabled=False):
        return functional.interpolate(planes, scale_factor=factor, mode="bilinear")


def _dot(first: Tensor, second: Tensor) -> Tensor:
    red, green, blue = (first * second).split(1, 1)
    return red + green + blue


def guide_cues(small: Tensor, moments: Tensor) -> Tensor:
    """From reduced `pixels`: the colour less the nearby mean on each side of the guide, and its place between them."""
    colour, guide = small[:, :3], small[:, 7:]
    inside, outside = (guide - 0.3).clamp(0, 0.7), (-guide - 0.3).clamp(0, 0.7)
    near = functional.avg_pool2d(torch.cat([colour * inside, inside, colour * outside, outside], 1), 2)
    far = functional.avg_pool2d(functional.avg_pool2d(near, 2), 7, 1, 3)
    sums = enlarged(functional.avg_pool2d(near, 3, 1, 1) + 0.05 * enlarged(far))
    front, back = ((side[:, :3] + 1e-4 * colour) / (side[:, 3:] + 1e-4) for side in sums.split(4, 1))
    line, offset = front - back, colour - back
    along = _dot(line, offset) / (_dot(line, line) + 0.005)
    fitted = discriminant_cues(moments, discriminants(moments, inside + 1e-5, outside + 1e-5))
    return torch.cat([fitted, 2 * (colour - front), 2 * offset, along.clamp(-1, 2)], 1)


def pattern_cues(pixels: Tensor, small: Tensor) -> Tensor:
    """In each cell: how much the picture, the expected background and their ratio vary, and how far that is from 1.

    A shadow keeps the background's pattern, so the ratio stays even. A subject hides it.
    """
    level, ratio = pixels[:, 1:2], pixels[:, 4:5]
    moments = functional.avg_pool2d(torch.cat([level * level, ratio * ratio, level * ratio], 1), 4)
    level, ratio = small[:, 1:2], small[:, 4:5]
    own, left, shared = (moments - torch.cat([level * level, ratio * ratio, level * ratio], 1)).split(1, 1)
    variances = [own / 0.36, left / 2.25, own / 0.36 + left / 2.25 - shared / 0.45, _dot(small[:, 3:6], small[:, 3:6])]
    cues = 0.4 * (torch.cat(variances, 1).abs() * 1000 + 1).log()
    return torch.cat([cues[:, :1], cues[:, 1:] * small[:, 6:7].sign()], 1)


def layer_colours(small: Tensor, moments: Tensor, alpha: Tensor) -> Tensor:
    """By a coarse `alpha`, the nearby means of the subject, the background, and that over what was expected; and then
    their `discriminants` (n, 24, h, w)."""
    colour = ((small[:, :3] - 1) / 0.6).exp()
    solid, clear = alpha**8 + 1e-5, (1 - alpha) ** 8 + 1e-5
    near = torch.cat([colour * solid, colour * clear, small[:, 3:6] * clear, solid, clear], 1)
    middle = functional.avg_pool2d(near, 2)
    far = functional.avg_pool2d(functional.avg_pool2d(middle, 2), 5, 1, 2)
    sums = near + 0.3 * enlarged(functional.avg_pool2d(middle, 3, 1, 1) + 0.05 * enlarged(far))
    means = [sums[:, :3] / sums[:, 9:10], sums[:, 3:9] / sums[:, 10:]]
    return torch.cat([*means, discriminants(moments, solid, clear)], 1)


def mixture_cues(pixels: Tensor, layers: Tensor) -> Tensor:
    """Alpha by the compositing equation and its misfit, over the nearby background and over the expected one."""
    levels = (pixels[:, :3] - 1) / 0.6
    front, back, light, coefficients = enlarged(layers, 4.0).split([3, 3, 3, 15], 1)
    colour, cues = levels.exp(), []
    floor = 0.003 * _dot(colour, colour)
    for behind in (back, (levels + (light - pixels[:, 3:6]) / 1.5).exp()):
        line, offset = front - behind, colour - behind
        length, along = _dot(line, line) + floor, _dot(line, offset)
        alpha = along / length
        cues += [
            (4 * alpha - 2).clamp(-3, 3),
            ((_dot(offset, offset) - alpha * along).abs() * 8 / length).clamp(0, 4).sqrt(),
        ]
    known = pixels[:, 6:7].sign()
    fitted = discriminant_cues(monomials(pixels), coefficients)
    return torch.cat([cues[0], cues[1], cues[2] * known, cues[3] * known, fitted], 1)


def monomials(pixels: Tensor) -> Tensor:
    """Each pixel's linear colour and the six products of its channels (n, 9, h, w)."""
    colour = ((pixels[:, :3] - 1) / 0.6).exp().clamp(max=4)
    red, green, blue = colour.split(1, 1)
    return torch.cat([colour, colour * colour, red * green, green * blue, blue * red], 1)


def discriminants(moments: Tensor, solid: Tensor, clear: Tensor) -> Tensor:
    """Compare local Gaussians of the subject and the background, fitted to cells' mean `monomials` by their weights.

    Returns 15 coefficients for each cell: 4 of Fisher's linear estimate of alpha, 10 of the log-likelihood ratio, and
    how far apart the Gaussians are. Unlike a mean, a Gaussian ignores the shading and pattern of a surface.
    """
    near = functional.avg_pool2d(torch.cat([moments * solid, solid, moments * clear, clear], 1), 2)
    middle = functional.avg_pool2d(near, 2)
    far = functional.avg_pool2d(functional.avg_pool2d(middle, 2), 5, 1, 2)
    sums = functional.avg_pool2d(near, 3, 1, 1) + 0.3 * enlarged(
        functional.avg_pool2d(middle, 3, 1, 1) + 0.05 * enlarged(far)
    )
    (front, front_spread), (back, back_spread) = (_gaussian(side[:, :9] / side[:, 9:]) for side in sums.split(10, 1))
    axis = _times(_inverse(front_spread + back_spread)[0], front - back)
    distance = _dot(axis, front - back)
    axis = axis / (distance + 0.05)
    ratio = _log_density(front, front_spread) - _log_density(back, back_spread)
    return enlarged(torch.cat([axis, -_dot(axis, back), ratio, 0.5 * (distance.abs() + 1).log() - 1], 1))


def discriminant_cues(terms: Tensor, coefficients: Tensor) -> Tensor:
    """The three values (n, 3, h, w) of `discriminants` at some `monomials`."""
    alpha = _dot(coefficients[:, :3], terms[:, :3]) + coefficients[:, 3:4]
    ratio = (coefficients[:, 4:13] * terms).sum(1, keepdim=True) + coefficients[:, 13:14]
    return torch.cat([(4 * alpha - 2).clamp(-3, 3), 3 * ratio / (ratio.abs() + 6), coefficients[:, 14:]], 1)


def _turned(planes: Tensor) -> Tensor:
    return torch.cat([planes[:, 1:], planes[:, :1]], 1)


def _gaussian(moments: Tensor) -> tuple[Tensor, Tensor]:
    """The mean and the covariance. A symmetric matrix is its diagonal, then its terms for RG, GB and BR."""
    mean = moments[:, :3]
    floor = 4e-4 * _dot(mean, mean) + 3e-6
    return mean, torch.cat([moments[:, 3:6] - mean * mean + floor, moments[:, 6:] - mean * _turned(mean)], 1)


def _inverse(matrix: Tensor) -> tuple[Tensor, Tensor]:
    """With the determinant."""
    rr, gg, bb, rg, gb, br = matrix.split(1, 1)
    minors = [gg * bb - gb * gb, rr * bb - br * br, rr * gg - rg * rg]
    minors += [br * gb - rg * bb, rg * br - gb * rr, rg * gb - br * gg]
    determinant = (rr * minors[0] + rg * minors[3] + br * minors[5]).maximum(1e-6 * rr * gg * bb)
    return torch.cat(minors, 1) / determinant, determinant


def _times(matrix: Tensor, vector: Tensor) -> Tensor:
    across = matrix[:, 3:]
    return matrix[:, :3] * vector + across * _turned(vector) + _turned(_turned(across * vector))


def _log_density(mean: Tensor, covariance: Tensor) -> Tensor:
    """As coefficients of the `monomials`, and a constant."""
    precision, determinant = _inverse(covariance)
    linear = _times(precision, mean)
    constant = -0.5 * (_dot(linear, mean) + determinant.log())
    return torch.cat([linear, -0.5 * precision[:, :3], -precision[:, 3:], constant], 1)
