"""The steps from plates to mattes: arrays and small frozen dataclasses in, arrays out, and no files."""
