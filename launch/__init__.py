"""Run a bingli command on many processes or nodes, directly (`local`) or through Slurm (`slurm`).

This package is internal; the public API is `bingli`.
"""
