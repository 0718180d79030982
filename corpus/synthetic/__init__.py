"""Synthetic notes with labelled PHI. Their wording is in the YAML files here.

- `notes` and `exports`: three made-up hospitals, each with its own style, for the demo and the tests.
- `generator`: notes in many styles, to train a de-identifier on.
- `restyling`: data augmentation, which rewrites real labelled notes in other styles.
"""
