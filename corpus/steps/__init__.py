"""The steps of the `corpus` stage. Each runs by shard, and talks to the next through files."""
