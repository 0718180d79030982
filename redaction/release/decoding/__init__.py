"""Decode the text that is wrapped inside a value, so that detectors can read it."""
