"""Generated rigs with exact mattes: the demo, and scenes for tests and benchmarks."""
