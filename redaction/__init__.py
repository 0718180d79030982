"""Find PHI in notes, and release the notes without it. This package is internal: the public API is `bingli`."""
