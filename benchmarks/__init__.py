"""Measurements of rigmatte beside its peers. They need the benchmark data, which is not part of this project."""
