"""Prepare a checkpoint for sharing: audit what it has memorised, and export it."""
