"""Measure whether continued pretraining improves a tagger: python -m perf.adaptation DATA --out DIR"""
