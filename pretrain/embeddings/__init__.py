"""Embeddings learned from unlabelled notes."""
