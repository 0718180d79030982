"""Training the detectors, the fusion and the recall dial."""
