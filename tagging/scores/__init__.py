"""Span scores, confidence intervals and significance tests."""
