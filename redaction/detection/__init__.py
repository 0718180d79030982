"""Find PHI: run several detectors on a note, and fuse their findings into decisions."""
