"""Run one function on every shard of a data set, locally or on Slurm, with datatrove's executors.

Start with `runner.ShardRunner`.
"""
