"""Documents: reading, cleaning, deduplicating and inventing them. Internal: the public API is `bingli`."""
