"""Find PHI with several detectors, fuse their votes, and rewrite notes. Internal: the public API is `bingli`."""
