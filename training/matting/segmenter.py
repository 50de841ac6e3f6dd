"""Real SAM logits for the training scenes, so that the network learns the errors that it will meet."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from transformers import Sam2Config, Sam2Model

from training.matting.samples import PATCH, SAM_SIDES, Sample

_THICK = 7
"""An error this many logits wide is a wrong choice of parts. That is for the solver to mend, and seldom for matting."""


class Segmenter:
    def __init__(self, source: str, device: torch.device) -> None:
        self._models, self._device = {}, device
        for side in SAM_SIDES:
            config = Sam2Config.from_pretrained(source)
            config.prompt_encoder_config.image_size = side
            config.vision_config.backbone_feature_sizes = [[side // stride] * 2 for stride in (4, 8, 16)]
            self._models[side] = Sam2Model.from_pretrained(source, config=config).to(device).eval()

    @torch.no_grad()
    def logits(self, samples: list[Sample]) -> Tensor:
        """For the patches of samples of one size (n, 2, PATCH, PATCH): from a box, and from a box with points."""
        picture, box, points, inside, truth = (
            torch.from_numpy(np.stack([getattr(sample, name) for sample in samples])).to(self._device)
            for name in ("picture", "box", "points", "inside", "truth")
        )
        model, truth = self._models[picture.shape[1]], truth[:, None]
        picture = (picture / 255 - truth.new_tensor([0.485, 0.456, 0.406])) / truth.new_tensor([0.229, 0.224, 0.225])
        with torch.autocast(self._device.type, torch.bfloat16):
            embeddings = [each.float() for each in model.get_image_embeddings(picture.permute(0, 3, 1, 2))]
        given = {"image_embeddings": embeddings, "input_boxes": box[:, None]}
        plain = model(**given, multimask_output=False).pred_masks[:, 0]
        several = model(**given, input_points=points[:, None], input_labels=inside[:, None].int()).pred_masks[:, 0]
        best = several.take_along_dim(_iou(several, truth).argmax(1, keepdim=True), 1)
        logits = _mended(torch.cat([plain, best], 1), truth)
        return torch.cat([_in_patches(each, sample) for each, sample in zip(logits, samples, strict=True)])


def _iou(logits: Tensor, truth: Tensor) -> Tensor:
    ours, theirs = logits > 0, truth > 0.5
    return (ours & theirs).sum((2, 3), keepdim=True) / ((ours | theirs).sum((2, 3), keepdim=True) + 1)


def _mended(logits: Tensor, truth: Tensor) -> Tensor:
    """Most gross errors are replaced by the blurred truth."""
    blurred = 16 * (functional.avg_pool2d(truth, 3, 1, 1) - 0.5)
    right = (((logits > 0).float() - truth).abs() < 0.9).float()
    thick = functional.max_pool2d(1 - functional.max_pool2d(right, _THICK, 1, _THICK // 2), 2 * _THICK + 1, 1, _THICK)
    share = functional.avg_pool2d(thick, 5, 1, 2) * (torch.rand_like(logits[..., :1, :1]) < 0.85)
    return torch.lerp(logits, blurred, share.maximum((_iou(logits, truth) < 0.4).float()))


def _in_patches(logits: Tensor, sample: Sample) -> Tensor:
    places = (sample.corners[..., None] + np.arange(0.5, PATCH)) / np.array(sample.size)[:, None] * 2 - 1
    x, y = torch.from_numpy(np.float32(places)).to(logits.device).unbind(1)
    grid = torch.stack(torch.broadcast_tensors(x[:, None], y[..., None]), -1)
    return functional.grid_sample(logits.expand(len(grid), -1, -1, -1), grid, "bicubic", "reflection", False)
