"""The network: `Context` sees a whole crop at a quarter of its size, and `Detail` draws alpha where that is soft."""

from itertools import pairwise
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

from training.matting import cues

HALO = 12
"""Pixels that `Detail` reads on each side of what it draws."""


def _conv(inputs: int, outputs: int, stride: int = 1, size: int = 3) -> nn.Sequential:
    return nn.Sequential(nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False), nn.BatchNorm2d(outputs))


def _channels_last(planes: Tensor) -> Tensor:
    """Convolutions train faster so, and the cues slower."""
    return planes if torch.jit.is_tracing() else planes.contiguous(memory_format=torch.channels_last)


def _trimmed(features: Tensor, by: int) -> Tensor:
    return features[:, :, by:-by, by:-by]


class _Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.first, self.second = _conv(width, width), _conv(width, width)

    def forward(self, features: Tensor) -> Tensor:
        return (features + self.second(self.first(features).relu())).relu()


class _Gated(nn.Module):
    """A product of features, with which comparing two colours takes one layer."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.gate, self.value, self.out = _conv(width, width), _conv(width, width, size=1), _conv(width, width, size=1)

    def forward(self, features: Tensor) -> Tensor:
        return (features + self.out(self.gate(features).relu() * self.value(features))).relu()


class Context(nn.Module):
    """A U-Net from a quarter to a 32nd of the size. Heights and widths are multiples of 32."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Sequential(nn.Conv2d(8, 16, 4, 2, 1), nn.ReLU(), _conv(16, 48, 2))
        self.colours = nn.Conv2d(15, 48, 1)
        widths = [48, 64, 96, 128]
        self.first = nn.Sequential(_Gated(48), _Residual(48))
        self.down = nn.ModuleList(
            nn.Sequential(_conv(narrow, wide, 2), nn.ReLU(), *(_Residual(wide) for _ in range(depth)))
            for narrow, wide, depth in zip(widths, widths[1:], (1, 2, 1), strict=False)
        )
        self.narrow = nn.ModuleList(_conv(wide, narrow, size=1) for narrow, wide in pairwise(widths))
        self.up = nn.ModuleList(
            [
                nn.Sequential(_Gated(48), _conv(48, 32), nn.ReLU()),
                nn.Sequential(_Gated(64), _Residual(64)),
                _Residual(96),
            ]
        )
        self.out = nn.Conv2d(32, 2, 1)

    def forward(
        self, image: Tensor, background: Tensor, trust: Tensor, guide: Tensor, enlarged: Tensor
    ) -> tuple[Tensor, ...]:
        """For `Detail`, `pixels` (n, 8, h, w) and, at a quarter of the size, `features` and `layers`; and `coarse`.

        `image` and `background` are linear, and equal where `trust` is 0. `guide` is from -1 to 1, or -2 and 2 where
        the user has decided. `enlarged` (n, 1, 1, 1) is 1 where the guide is alpha from a lower resolution.
        `coarse` has the log-odds of alpha's mean, and of alpha being anything but all 0 or all 1.
        """
        with torch.autocast(image.device.type, enabled=False):
            levels = (image + cues.TOE).log()
            pixels = torch.cat([0.6 * levels + 1, 1.5 * (levels - (background + cues.TOE).log()), trust, guide], 1)
            small, moments = functional.avg_pool2d(pixels, 4), functional.avg_pool2d(cues.monomials(pixels), 4)
            flag = enlarged.expand_as(small[:, :1])
            colours = torch.cat([cues.guide_cues(small, moments), flag, cues.pattern_cues(pixels, small)], 1)
        skips = [self.first((self.stem(_channels_last(pixels)) + self.colours(_channels_last(colours))).relu())]
        for down in self.down:
            skips.append(down(skips[-1]))
        features = skips.pop()
        for narrow, up in zip(self.narrow[::-1], self.up[::-1], strict=True):
            features = up((skips.pop() + cues.enlarged(narrow(features))).relu())
        coarse = self.out(features)
        with torch.autocast(image.device.type, enabled=False):
            layers = cues.layer_colours(small, moments, coarse[:, :1].detach().float().sigmoid())
        return pixels, features, layers, coarse


class Detail(nn.Module):
    """Filters of the pixels, at half the size, that the context's features steer. Nothing is padded."""

    def __init__(self) -> None:
        super().__init__()
        self.stem, self.again = nn.Conv2d(15, 32, 4, 2), nn.Conv2d(15, 32, 2, 2)
        self.gain, self.bias = nn.Conv2d(32, 32, 1), nn.Conv2d(32, 32, 1)
        self.layers = nn.ModuleList(nn.Conv2d(32, 32, 3) for _ in range(4))
        self.gate, self.mix, self.out = nn.Conv2d(32, 32, 1), nn.Conv2d(32, 32, 1), nn.Conv2d(32, 4, 3)

    def forward(self, pixels: Tensor, features: Tensor, layers: Tensor) -> Tensor:
        """The log-odds of alpha (n, 1, h - 2 HALO, w - 2 HALO)."""
        with torch.autocast(pixels.device.type, enabled=False):
            pixels = _channels_last(torch.cat([pixels, cues.mixture_cues(pixels, layers)], 1).to(features.dtype))
        gain, bias = (_trimmed(cues.enlarged(layer(features)), 1) for layer in (self.gain, self.bias))
        x = torch.addcmul(bias, self.stem(_trimmed(pixels, 1)), gain).relu()
        x = (_trimmed(x, 2) + self.layers[1](self.layers[0](x).relu())).relu()
        x = _trimmed(x, 2) + self.layers[3](self.layers[2](x).relu())
        x = self.mix(torch.addcmul(x, self.gate(x), self.again(_trimmed(pixels, 10)))).relu()
        return functional.pixel_shuffle(self.out(x), 2)


class Network(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.context, self.detail = Context(), Detail()
        nn.init.ones_(self.detail.gain.bias)

    def forward(self, *inputs: Tensor) -> tuple[Tensor, Tensor]:
        *given, coarse = self.context(*inputs)
        return self.detail(*given), coarse


def save(network: Network, path: Path) -> None:
    """Write a checkpoint, with its kernels in float16."""
    torch.save({name: each.half() if each.ndim == 4 else each for name, each in network.state_dict().items()}, path)
