"""The newest patches, kept on the device, and the augmented batches that are drawn from them."""

import torch
from torch import Tensor
from torch.nn import functional

from training.matting.samples import CHANNELS, PATCH

_CELL = 16
"""Pixels to a cell in which the outline is looked for."""


class Pool:
    """A ring of patches, each with the channels of a `Sample` and two of SAM's logits."""

    def __init__(self, capacity: int, device: torch.device) -> None:
        self._patches = torch.empty(capacity, CHANNELS + 2, PATCH, PATCH, dtype=torch.float16, device=device)
        self._filled = torch.zeros((), device=device)
        self.added = 0

    def add(self, patches: Tensor) -> None:
        places = torch.arange(self.added, self.added + len(patches), device=patches.device) % len(self._patches)
        self._patches[places] = patches.half()
        self.added += len(patches)
        self._filled.fill_(min(self.added, len(self._patches)))

    def batch(self, size: int, crop: int) -> tuple[list[Tensor], Tensor]:
        """The network's inputs, and true alpha. Nothing here waits for the device, so a CUDA graph can hold it."""
        device = self._patches.device

        def uniform(*shape: int) -> Tensor:
            return torch.rand(size, *(shape or (1, 1, 1)), device=device)

        # Most crops are centred near SAM's outline. Centred on the true one, they would teach that there is always a
        # hole or a strand to be found.
        picks = (uniform(1, 1) * (self._filled - 0.01)).long()
        inside = (self._patches[picks[:, 0, 0], CHANNELS, None, ::2, ::2] > 0).float()
        cells, inner = functional.avg_pool2d(inside, _CELL // 2), slice(crop // 4 // _CELL, -(crop // 4 // _CELL))
        weights = (cells * (1 - cells))[:, 0, inner, inner].clamp(0) + 0.01
        cell = (weights / -uniform(*weights.shape[1:]).log()).flatten(1).argmax(1)
        centres = torch.stack([cell // weights.shape[2], cell % weights.shape[2]], 1)[..., None] + inner.start
        offsets = (centres * _CELL + (uniform(2, 1) - 0.5) * crop / 3 - crop / 2).clamp(0, PATCH - crop).long()
        steps = torch.arange(crop, device=device)
        rows, columns = offsets[:, 0] + steps, offsets[:, 1] + torch.where(uniform(1) < 0.5, steps, steps.flip(0))
        rows = torch.where(uniform(1) < 0.12, rows.flip(1), rows)
        patches = self._patches[picks, :, rows[:, :, None], columns[:, None]].permute(0, 3, 1, 2).contiguous().float()
        image, background, trust, alpha, mask, trimap, plain, pointed = patches.split([3, 3, 1, 1, 1, 1, 1, 1], 1)

        # Colour: swap channels, drain it, or change the exposure, the balance and the contrast.
        order = torch.where(uniform() < 0.35, uniform(3, 1, 1).argsort(1), steps[:3, None, None]).expand_as(image)
        grey = torch.where(uniform() < 0.06, 1, 0.5 * uniform() ** 3)
        gain, power = (uniform() - 0.6 + 0.3 * (uniform(3, 1, 1) - 0.5) * (1 - grey)).exp(), 0.85 + 0.3 * uniform()
        image, background = (
            (gain * torch.lerp(picture.gather(1, order), picture.mean(1, keepdim=True), grey) ** power).clamp(0, 16)
            for picture in (image, background)
        )
        trust = trust * (uniform() < 0.5)

        logits = torch.where(uniform() < 0.6, plain, pointed) * (0.75 + 0.6 * uniform()) + 1.8 * uniform() - 0.5
        # With a clean plate, a part that the mask missed or a gap that it filled can be told.
        faults = functional.interpolate(uniform(1, crop // 32, crop // 32) - 0.5, size=crop, mode="bicubic")
        logits = logits + 24 * faults * uniform() * (trust > 0.9) * (uniform() < 0.4)
        ramp = 2 * functional.avg_pool2d(mask, 5, 1, 2, count_include_pad=False) - 1
        logits = torch.where(uniform() < 0.08, ramp * (6 + 8 * uniform()), logits)  # a graph cut, or a stored mask
        coarse = functional.avg_pool2d(alpha, 2)
        coarse = torch.lerp(coarse, functional.avg_pool2d(coarse, 3, 1, 1), uniform())
        error = functional.interpolate(uniform(1, crop // 8, crop // 8) - 0.5, scale_factor=4.0, mode="bilinear")
        coarse = (1.02 * coarse - 0.01 + 2 * error * uniform() * coarse * (1 - coarse)).clamp(0, 1)
        kind = uniform()
        guide = logits / (logits.abs() + 3)
        for below, other in (
            (0.42, logits.sign()),
            (0.39, 2 * mask - 1),
            (0.17, 2 * trimap),
            (0.07, 2 * functional.interpolate(coarse, scale_factor=2.0, mode="bilinear") - 1),
        ):
            guide = torch.where(kind < below, other, guide)
        strokes = functional.interpolate(uniform(1, 8, 8), size=crop, mode="bilinear") * (uniform() < 0.1) > 0.7
        guide = torch.where(strokes & (trimap != 0), 2 * trimap, guide)
        return [image, torch.where(trust > 0, background, image), trust, guide, (kind < 0.07).float()], alpha
