"""Analyse a de-identifier: what each of its parts contributes, and how much new notes differ from its training data."""
