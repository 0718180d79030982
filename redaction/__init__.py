"""The layer for finding PHI and rewriting notes; it has no modules yet. Internal: the public API is `bingli`."""
