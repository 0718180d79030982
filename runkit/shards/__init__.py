"""Run one function on every shard, here or on Slurm, through datatrove's executors."""
