"""Soft alpha mattes from several calibrated cameras."""
