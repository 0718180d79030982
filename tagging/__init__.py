"""Tagger models, fine-tuning and scoring. Internal: the public API is `bingli`."""
