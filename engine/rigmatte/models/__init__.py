"""SAM 2.1 and the matting network, on ONNX Runtime."""
