"""Each method is a short driver over the shared stages."""
