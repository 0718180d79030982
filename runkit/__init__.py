"""Utilities that every stage uses: errors, settings, output folders, progress and HTML reports.

A stage is one step of the pipeline, such as `corpus` or `pretrain`: a function from inputs and settings to an output
folder. Start with `runkit.stage`. This package is internal; the public API is `bingli`.
"""
