"""SAM 2.1 Hiera-tiny (Ravi et al. 2024) on ONNX Runtime, with the publisher's weights."""

import json
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
from safetensors import SafetensorError, safe_open

from rigmatte.arrays import Array, Bytes, Floats
from rigmatte.errors import InputError
from rigmatte.models.runtime import provider, session

NAME, CHECKPOINT = "facebook/sam2.1-hiera-tiny", "model.safetensors"
REVISION = "de431c4043854a71d8101e17995dfe596bf101a5"
"""Pinned, so that a job's pixels stay the same and weights that have been downloaded need no network."""
OUTSIDE, INSIDE, TOP_LEFT, BOTTOM_RIGHT, PADDING = range(5)
"""The labels of a prompt's points."""
STRIDE, TOKEN = 4, 16
"""Pixels of the picture to one logit, and to one token."""
ANSWERS = 4
"""Masks for each prompt."""

_TRAINED_TOKENS = 64
"""The side of the pictures that SAM was trained on, in tokens."""
_REMEDY = f"Give --prior-model a folder with the {CHECKPOINT} of {NAME}."


class WeightsError(InputError):
    """The weights cannot be downloaded."""


@dataclass(frozen=True, eq=False)
class Embedding:
    """The encoder's features: `tokens` (1, rows, columns, 256) at a stride of 16 pixels, and under each token the
    `middle` (rows * columns, 4, 64) and `fine` (rows * columns, 4, 4, 32) ones in nested 2x2 blocks."""

    tokens: Floats
    middle: Floats
    fine: Floats


class Sam:
    """Safe to share between threads. On a CPU the encoder's linear layers are 8-bit unless `exact`."""

    def __init__(self, weights: Path, device: str = "cpu", exact: bool = False) -> None:
        folder = Path(__file__).parent
        needs = json.loads((folder / "sam_weights.json").read_bytes())
        quantised = provider(device)[0] == "CPUExecutionProvider" and not exact
        try:
            with safe_open(weights, "np") as file:
                parts = {
                    part: {name: file.get_tensor(name).astype(np.float32, copy=False) for name in names}
                    for part, names in needs.items()
                }
        except (SafetensorError, OSError, TypeError) as error:
            raise InputError(f"{weights} does not hold SAM 2.1 tiny: {error}. {_REMEDY}") from None
        encoder = folder / ("sam_encoder_int8.onnx" if quantised else "sam_encoder.onnx")
        self._encoder = session(encoder.read_bytes(), device, parts["encoder"])
        self._decoder = session((folder / "sam_decoder.onnx").read_bytes(), device, parts["decoder"])

    def encode(self, picture: Bytes) -> Embedding:
        """The features of an sRGB picture (height, width, 3) whose sides are multiples of 32."""
        return Embedding(*self._encoder.run(None, {"picture": picture}))

    def decode(self, embedding: Embedding, points: Array, labels: Array) -> tuple[Floats, Floats]:
        """Four masks for each prompt: logits (prompts, 4, height / 4, width / 4) and predicted IoU (prompts, 4).

        `points` (prompts, count, 2) are x and y from 0 to 1 across the picture, with `labels` (prompts, count). The
        first mask answers an unambiguous prompt; the others are guesses at a subpart, a part and the whole.
        """
        rows, columns = embedding.tokens.shape[1:3]
        positions = np.dstack(np.meshgrid((np.arange(columns) + 0.5) / columns, (np.arange(rows) + 0.5) / rows))
        # Tokens keep the spacing that they had in training, as if the picture were the middle of a larger one.
        # Stretched over the whole range, as transformers has them, points on a small picture select only parts.
        span = np.minimum(np.array([columns, rows]) / _TRAINED_TOKENS, 1)
        inputs = {
            "positions": ((positions.reshape(-1, 2) - 0.5) * span + 0.5).astype(np.float32),
            "points": np.pad((points - 0.5) * span + 0.5, ((0, 0), (0, 1), (0, 0))).astype(np.float32),
            "labels": np.pad(labels, ((0, 0), (0, 1)), constant_values=PADDING).astype(np.int64),
        }
        logits, quality = self._decoder.run(None, vars(embedding) | inputs)
        return logits, quality


def checkpoint(folder: Path | None) -> Path:
    """The weights in `folder`, or else in the hub's cache. The first use downloads them, with a progress bar."""
    if folder:
        if not (folder / CHECKPOINT).is_file():
            raise InputError(f"There is no model in {folder}. {_REMEDY}")
        return folder / CHECKPOINT
    from huggingface_hub import hf_hub_download  # slow to import

    try:
        return Path(hf_hub_download(NAME, CHECKPOINT, revision=REVISION))
    except Exception as error:  # the hub's errors and its HTTP library's have no type in common
        cause = str(error).partition("\n")[0].partition(". ")[0].rstrip(".")
        raise WeightsError(f"Cannot download {NAME}: {cause}. {_REMEDY}") from None


@lru_cache(maxsize=1)
def load(weights: Path, device: str) -> Sam:
    """The model, kept for the life of the process."""
    return Sam(weights, device)
