"""The steps of the `corpus` stage, in order: read, clean, earlier, exclude, decide, write.

A step is a function of a `Workspace` and a `rank`, the number of the shard to process. Steps pass their results
on through files in the workspace, so they can run in separate processes or on separate nodes.
"""
