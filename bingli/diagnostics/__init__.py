"""Checks of whether this machine can run bingli."""
