"""Write a checkpoint as the engine's ONNX files: `python -m training.matting.export CHECKPOINT FOLDER`."""

import sys
from pathlib import Path

import numpy as np
import onnx
import torch

from training.matting.network import Network


def export(network: Network, folder: Path) -> None:
    inputs = {"image": 3, "background": 3, "trust": 1, "guide": 1}
    given = {name: torch.rand(1, channels, 64, 64) for name, channels in inputs.items()}
    given["enlarged"] = torch.zeros(1, 1, 1, 1)
    *shared, _ = network.eval().context(*given.values())
    names = ["pixels", "features", "layers"]
    _write(network.context, given, [*names, "coarse"], folder / "matting_context.onnx")
    _write(network.detail, dict(zip(names, shared, strict=True)), ["alpha"], folder / "matting_detail.onnx")


def _write(module: torch.nn.Module, inputs: dict[str, torch.Tensor], outputs: list[str], path: Path) -> None:
    """Weights are stored as float16, and cast back when a session starts."""
    sizes = {name: {2: f"{name}_rows", 3: f"{name}_columns"} for name in [*inputs, *outputs] if name != "enlarged"}
    names = {"input_names": list(inputs), "output_names": outputs}
    torch.onnx.export(module, tuple(inputs.values()), path, dynamic_axes=sizes, opset_version=17, dynamo=False, **names)
    model = onnx.load(path)
    for tensor in model.graph.initializer:
        if len(tensor.dims) == 4:
            name, half = tensor.name, onnx.numpy_helper.to_array(tensor).astype(np.float16)
            tensor.CopyFrom(onnx.numpy_helper.from_array(half, f"{name}.half"))
            model.graph.node.insert(0, onnx.helper.make_node("Cast", [tensor.name], [name], to=onnx.TensorProto.FLOAT))
    onnx.save(model, path)


if __name__ == "__main__":
    trained = Network()
    trained.load_state_dict(torch.load(sys.argv[1], map_location="cpu"))
    export(trained, Path(sys.argv[2]))
