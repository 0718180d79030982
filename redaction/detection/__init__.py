"""Find PHI: the detectors, and the fusion of their findings."""
