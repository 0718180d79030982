"""The benchmark: a grid of cells, their workers, and the report."""
