"""Share a checkpoint safely: audit what it has memorised, and export it."""
