"""The matting network: its synthetic data, its layers, and its training. See docs/training.md."""
