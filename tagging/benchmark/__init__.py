"""The benchmark: train a grid of taggers, score them on every test set, and report which differences are real.

A *row* of the grid is one model with one head and at most one training method. A *cell* is one row trained with one
seed. Start reading at `run.py`.
"""
